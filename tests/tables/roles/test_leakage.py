import numpy as np
import pandas as pd
import pytest

from embedder.base import limits
from embedder.tables.reading import read_table
from embedder.tables.roles import (
    RoleChoices,
    assign_roles,
    input_questions,
    warnings_about,
)

N = 3_000
rng = np.random.default_rng(0)
INPUTS = pd.DataFrame(
    {
        "shop": rng.choice(list("ABCDEFGH"), N),
        "customer": [f"c{n}" for n in rng.integers(0, N, N)],
        "casual": rng.poisson(20, N),
        "registered": rng.poisson(150, N),
        "carat": rng.lognormal(size=N),
        "price": rng.lognormal(3, 0.7, N),
        "quantity": rng.integers(1, 12, N),
    }
)
SHOP_LEVEL = INPUTS.shop.map(dict(zip("ABCDEFGH", np.geomspace(1, 4, 8), strict=True)))
NOISE = rng.lognormal(0, 0.1, N)


def role_warnings(table, roles):
    return [warning.for_the_run for warning in warnings_about(table, roles)]


def with_every_column(frame):
    """As when the user brings back the columns that were left out as outcomes."""
    numeric = [name for name in frame.select_dtypes("number") if name != "y"]
    others = [name for name in frame if name not in (*numeric, "y")]
    return tagged(frame, numeric=numeric, categorical=others)


def tagged(frame, where=(), **roles):
    table = read_table(frame)
    return table, assign_roles(table, "y", RoleChoices(**roles), where)


@pytest.mark.parametrize(
    ("target", "columns", "words"),
    [
        (INPUTS.casual + INPUTS.registered, "casual registered", '"casual" + "registered"'),
        (2 * INPUTS.carat - INPUTS.casual + 5, "casual carat", "a weighted sum"),
        (INPUTS.carat, "carat", 'gives the target "y" away'),
        (-np.log(INPUTS.carat), "carat", 'gives the target "y" away'),
        (INPUTS.carat**1.7 * NOISE**3, "carat", 'nearly fixes the target "y"'),
        (INPUTS.price * INPUTS.quantity * NOISE, "price quantity", '"price" × "quantity"'),
        (INPUTS.price / INPUTS.carat * NOISE, "carat price", '"price" ÷ "carat"'),
        (INPUTS.price * INPUTS.quantity / INPUTS.carat, "carat price quantity", "away"),
        (INPUTS.casual * SHOP_LEVEL * NOISE**0.5, "casual", 'for each "shop"'),
        (INPUTS.registered > 160, "registered", "follows from the value"),
        (INPUTS.price > 20 * INPUTS.carat, "carat price", "÷"),
        (pd.cut(INPUTS.carat, [0, 1, 2, 999], labels=list("SML")), "carat", "away"),
        (INPUTS.shop.isin(["A", "E"]), "shop", 'always has the same "y"'),
    ],
)
def test_inputs_that_fix_the_target_are_asked_about(target, columns, words):
    (asked,) = input_questions(*with_every_column(INPUTS.assign(y=target)))
    assert asked.columns == tuple(columns.split())
    assert words in asked.fact
    for sentence in (asked.question, asked.if_kept, asked.if_left_out):
        assert all(f'"{name}"' in sentence for name in (*asked.columns, "y"))


def test_bands_of_the_target_and_a_telling_blank():
    bands = pd.qcut(NOISE, 4, labels=list("abcd")).astype(str)
    (asked,) = input_questions(*with_every_column(INPUTS.assign(band=bands, y=NOISE)))
    assert (asked.columns, asked.relation.kind) == (("band",), "bands")
    refunds = INPUTS.assign(refund=INPUTS.price.where(NOISE > 1.1), y=NOISE > 1.1)
    (asked,) = input_questions(*with_every_column(refunds))
    assert (asked.columns, asked.relation.kind) == (("refund",), "blank")


def test_measures_of_one_quantity_share_a_question():
    stones = INPUTS.assign(length=INPUTS.carat ** (1 / 3), y=INPUTS.carat * NOISE)
    assert [asked.columns for asked in input_questions(*tagged(stones))] == [("carat", "length")]


def test_a_wild_target_or_blanks_do_not_hide_a_total():
    bills = INPUTS.assign(y=(INPUTS.casual + INPUTS.registered).astype(float))
    bills.loc[7, "y"], bills.loc[::10, "carat"] = 999_999, np.nan
    (asked,) = input_questions(*with_every_column(bills))
    assert asked.columns == ("casual", "registered")


@pytest.mark.parametrize(
    "target",
    [
        INPUTS.carat * NOISE**6,
        SHOP_LEVEL * NOISE,
        INPUTS.registered + rng.normal(0, 3, N) > 150,
        np.arange(N) < 2,
        rng.normal(size=N),
    ],
)
def test_ordinary_tables_raise_no_question(target):
    assert role_warnings(*tagged(INPUTS.assign(y=target))) == []


def test_small_wide_tables_of_noise_raise_no_question():
    for seed in range(10):
        noise = pd.DataFrame(np.random.default_rng(seed).lognormal(size=(30, 40))).add_prefix("m")
        assert role_warnings(*tagged(noise.assign(shop=list("ab") * 15, y=NOISE[:30]))) == []


SUNDAY = np.arange(N) % 7 == 6
OPEN = ~SUNDAY & (rng.random(N) > 0.05)
DAYS = pd.DataFrame(
    {
        "shop": INPUTS.shop,
        "day": np.where(SUNDAY, "Sun", "other"),
        "Open": OPEN.astype(int),
        "y": np.where(OPEN, 900 * NOISE, 123.25),
    }
)


@pytest.mark.parametrize("roles", [{}, {"categorical": ["shop"]}, {"ignore": ["Open"]}])
def test_closed_days_are_left_out(roles):
    _, assigned = tagged(DAYS, **roles)
    (decision,) = (each for each in assigned.decisions if not each.is_routine)
    assert assigned.where_phrase == "Open = 1"
    assert decision.fact.startswith(f"The {(~OPEN).sum()} rows where Open = 0 are left out")
    assert '"y" is always 123.25 there' in decision.fact
    assert "123" not in decision.for_others and "= 0" not in decision.for_others


@pytest.mark.parametrize(
    ("choices", "where"),
    [
        ({"where": ""}, ""),
        ({"keep": ["Open"]}, ""),
        ({"categorical": ["shop", "Open"]}, ""),
        ({"where": "Open = 1"}, "Open = 1"),
        ({"where": "shop != A"}, "shop != A and Open = 1"),
        ({"where": ["shop != A", ""]}, "shop != A"),
    ],
)
def test_the_users_choice_of_rows_comes_first(choices, where):
    assert tagged(DAYS, **choices)[1].where_phrase == where


def test_no_filter_for_a_price_list_or_a_target_that_is_mostly_zero():
    assert tagged(INPUTS.assign(y=SHOP_LEVEL))[1].where == ()
    claims = np.where(NOISE > 1.3, INPUTS.price, 0)
    assert tagged(INPUTS.assign(y=claims))[1].where == ()


def test_too_many_categories(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 1_000)
    (warning,) = role_warnings(*tagged(INPUTS.assign(y=NOISE)))
    assert f'"customer" has {INPUTS.customer.nunique():,} categories' in warning
