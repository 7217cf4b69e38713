"""The suggestions act where doing nothing would be wrong, and each can be undone alone."""

import numpy as np
import pandas as pd
import pytest

from embedder.errors import EmbedderError
from embedder.network.encoding.encoder import categorical_inputs
from embedder.tables.reading import read_table
from embedder.tables.roles import RoleChoices, assign_roles, input_questions
from tests.paths import FIXTURES

N = 2_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shops(rng):
    return pd.DataFrame({"shop": rng.choice(list("ABCDEFGH"), N)})


def roles_for(data, target, where=(), **choices):
    data = FIXTURES / "inputs" / f"{data}.csv" if isinstance(data, str) else data
    return assign_roles(read_table(data), target, RoleChoices(**choices), where)


def outcomes(roles):
    return {decision.column for decision in roles.decisions if decision.kind == "outcome"}


@pytest.mark.parametrize(
    ("file", "target", "expected", "left_out"),
    [
        ("status-gives-target", "Termd", {"categorical": ("Department",)}, {"StatusID"}),
        ("clicks-and-rate", "Clicks", {"exposure": "Impressions", "numeric": ()}, {"CTR"}),
        ("clicks-and-rate", "CTR", {"weight": "Impressions", "numeric": ()}, {"Clicks"}),
        ("passed-of-pupils", "passed", {"exposure": "pupils"}, set()),
        ("two-claims", "claims", {"exposure": "exposure", "task": "regression"}, set()),
        ("blank-means-none", "Results", {"exposure": "Impressions", "blank_target": "zero"}, set()),
        ("cancelled-or-not", "booking_status", {"positive": "Canceled"}, set()),
        ("order-lines-one-day", "Quantity", {"labels": (("Description", "StockCode"),)}, set()),
        ("upper-case-names", "SALES", {"categorical": ("PRODUCTLINE",), "numeric": ()}, set()),
    ],
)
def test_files(file, target, expected, left_out):
    roles = roles_for(file, target)
    assert {field: getattr(roles, field) for field in expected} == expected
    assert outcomes(roles) == left_out


def test_a_status_and_its_date_are_left_out(rng, shops):
    status = rng.choice(["done", "done", "called off", "no show"], N)
    days = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 700, N), "D")
    bookings = shops.assign(status=status, status_date=days, lost=(status != "done").astype(int))
    assert outcomes(roles_for(bookings, "lost")) == {"status", "status_date"}
    assert roles_for(bookings, "lost", keep=["status"]).categorical == ("shop", "status")


def shop_days(rng, shops):
    is_open, customers = rng.random(N) > 0.17, rng.lognormal(6, 0.4, N).round()
    sales = (customers * rng.lognormal(2, 0.1, N)).round()
    return shops.assign(Open=is_open * 1, Customers=customers * is_open, Sales=sales * is_open)


def test_undoing_one_suggestion_leaves_the_others(rng, shops):
    days = shop_days(rng, shops)
    for where in ((), "", "Open = 1"):
        assert outcomes(roles_for(days, "Sales", where)) == {"Customers"}
    kept = roles_for(days, "Sales", keep=["Customers"])
    assert (kept.numeric, kept.where_phrase) == (("Customers",), "Open = 1")
    for undone in ({"keep": ["Impressions"]}, {"exposure": ""}):
        assert roles_for("clicks-and-rate", "Clicks", **undone).numeric == ("Impressions",)
    assert roles_for("clicks-and-rate", "Clicks", keep=["CTR"]).exposure == "Impressions"
    assert roles_for("two-claims", "claims", keep=["exposure"]).task == "regression"
    assert roles_for("blank-means-none", "Results", blank_target="skip").exposure == "Impressions"


def test_a_flag_of_the_targets_own_events_goes_and_its_rows_stay(rng, shops):
    years = rng.random(N)
    claimed = rng.random(N) < 0.2 * years
    paid = claimed * rng.lognormal(7, 0.5, N)
    roles = roles_for(shops.assign(Exposure=years, Occ=claimed * 1, paid=paid), "paid")
    assert (outcomes(roles), roles.where, roles.exposure) == ({"Occ"}, (), "Exposure")


def test_a_total_goes_and_a_strong_cause_stays(rng, shops):
    fare = rng.lognormal(2.5, 0.5, N).round(2)
    tip = (fare * rng.uniform(0, 0.4, N)).round(2)
    rides = shops.assign(fare=fare, tip=tip, total=fare + tip + rng.choice([0.8, 1.3], N))
    assert outcomes(roles_for(rides, "tip")) == {"total"}
    tolls = rng.choice([0, 0, 5.76, 11.52], N)
    with_tolls = rides.assign(tolls=tolls, total=(fare + tip + tolls + 0.8).round(2))
    assert outcomes(roles_for(with_tolls, "tip")) == {"total"}
    stones = read_table(shops.assign(carat=fare, price=fare**1.7 * rng.lognormal(0, 0.1, N)))
    roles = assign_roles(stones, "price")
    assert [asked.columns for asked in input_questions(stones, roles)] == [("carat",)]


def test_the_target_on_another_scale_goes_and_a_series_that_grows_with_it_stays(rng, shops):
    wages = [np.cumsum(rng.lognormal(0, 1, N)).round(2) + 100 for _ in range(2)]
    table = shops.assign(wage=wages[0], wage_mining=wages[1], lw=np.log(wages[0]).round(4))
    assert outcomes(roles_for(table, "wage")) == {"lw"}


def test_bands_of_the_target_go_and_a_cause_that_separates_it_stays(rng, shops):
    is_fast = rng.random(N) < 0.5
    speed = np.where(is_fast, 3_000, 500) + rng.uniform(-99, 99, N)
    disks = shops.assign(kind=is_fast, speed=speed, band=pd.qcut(speed, 3, labels=list("abc")))
    assert outcomes(roles_for(disks, "speed")) == {"band"}


def test_round_amounts_are_no_weight(rng, shops):
    campaigns = shops.assign(cap=rng.integers(1, 50, N) * 10_000, roi=rng.random(N).round(4))
    assert roles_for(campaigns, "roi").weighing == ()


@pytest.mark.parametrize(("span", "target"), [("time", "climb"), ("mileage", "age")])
def test_a_measure_that_grows_with_a_span_has_no_exposure(rng, shops, span, target):
    spans = rng.integers(20, 200, N)
    assert (
        roles_for(shops.assign(**{span: spans, target: rng.poisson(spans)}), target).weighing == ()
    )


def test_the_other_steps_of_a_funnel_are_left_out(rng, shops):
    sent = rng.integers(100, 9_000, N)
    opened = rng.binomial(sent, rng.uniform(0.1, 0.4, N))
    table = read_table(shops.assign(sent=sent, opened=opened, clicks=rng.binomial(opened, 0.1)))
    roles = assign_roles(table, "opened")
    assert (roles.exposure, outcomes(roles), input_questions(table, roles)) == (
        "sent",
        {"clicks"},
        [],
    )


def test_the_count_of_a_frequency_table_is_its_weight(rng):
    cells = pd.MultiIndex.from_product([["in", "out"], ["f", "m"], list("ABCDEF")])
    table = cells.to_frame(index=False, name=["result", "sex", "subject"])
    assert roles_for(table.assign(Freq=rng.integers(5, 500, 24)), "result").weight == "Freq"


def test_late_flights_are_of_flights(rng, shops):
    flights = rng.integers(5, 400, N)
    table = shops.assign(sorties=flights, late_sorties=rng.binomial(flights, 0.2))
    assert roles_for(table, "late_sorties").exposure == "sorties"


@pytest.mark.parametrize("name", ["rating", "children"])
def test_blanks_in_an_answer_are_not_zeros(rng, shops, name):
    answers = np.where(rng.random(N) < 0.3, np.nan, rng.integers(1, 9, N))
    assert roles_for(shops.assign(**{name: answers}), name).blank_target == "skip"


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        (["Attrited", "Existing", "Existing"], "Attrited"),
        (["No", "Yes", "Yes"], None),
        (["Churned", "Churned", "Stayed"], "Churned"),
        ([0, 1, 1], None),
        (["left", "right"], "right"),
    ],
)
def test_the_event(rng, shops, classes, positive):
    assert roles_for(shops.assign(y=rng.choice(classes, N)), "y").positive == positive


@pytest.mark.parametrize(
    ("file", "target", "choices", "message"),
    [
        (
            "cancelled-or-not",
            "booking_status",
            {"positive": "x"},
            'no class "x". It has "Canceled"',
        ),
        ("cancelled-or-not", "booking_status", {"blank_target": "zero"}, "target of numbers"),
        ("passed-of-pupils", "passed", {"positive": "1"}, "the task is regression"),
        ("passed-of-pupils", "passed", {"keep": ["passed"]}, "it is the target"),
    ],
)
def test_a_choice_that_cannot_apply_is_refused(file, target, choices, message):
    with pytest.raises(EmbedderError, match=message):
        roles_for(file, target, **choices)


def test_parts_of_dates(rng, shops):
    def parts(frame, **choices):
        table = read_table(frame)
        roles = assign_roles(table, "y", RoleChoices(**choices))
        return [part for _, part in categorical_inputs(table, roles).values() if part]

    days = pd.Timestamp("2021") + pd.to_timedelta(rng.integers(0, 1_000, N), "D")
    table = shops.assign(y=rng.normal(size=N))
    assert parts(table.assign(Date=days)) == ["weekday", "month", "year"]
    with_weekday = table.assign(Date=days, DayOfWeek=days.day_of_week + 1)
    assert parts(with_weekday) == ["month", "year"]
    assert parts(with_weekday, keep=["Date"]) == ["weekday", "month", "day", "year"]
    assert parts(table.assign(hired=days)) == ["year"]
    assert parts(table.assign(born=days, y=table.y + (days.month < 4))) == ["month", "year"]


def test_names_in_capitals(rng, shops):
    table = shops.assign(
        MATERIAL=rng.integers(100, 160, N) ** 2,
        CONTACTFIRSTNAME=rng.choice(list("klmnop"), N),
        last_name=rng.choice(list("qrstuv"), N),
        y=rng.normal(size=N),
    )
    roles = roles_for(table, "y")
    assert (roles.categorical, roles.numeric) == (("shop", "MATERIAL"), ())
