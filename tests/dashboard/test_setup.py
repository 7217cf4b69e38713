"""From Data to Train: what is trained is what is shown, and no work is dropped."""

import io
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.dashboard.setup import training
from embedder.training import pipeline
from embedder.training.workflow import Trained
from tests.dashboard.acting import (
    buttons,
    edit_cell,
    plain,
    press,
    shown,
    text,
    upload,
    visit,
    widget,
)
from tests.paths import FIXTURES

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def table(seed, n_rows=140, **more):
    rng = np.random.default_rng(seed)
    return csv(
        shop=rng.choice(list("ABCDE"), n_rows),
        weekday=np.resize(DAYS, n_rows),
        **more,
        price=rng.uniform(1, 9, n_rows).round(2),
        sales=rng.normal(50, 5, n_rows).round(2),
    )


def till(n_rows=600):
    """Closed days sell nothing, and customers nearly fix the sales."""
    rng = np.random.default_rng(0)
    is_open = (rng.random(n_rows) < 0.8).astype(int)
    customers = rng.integers(200, 900, n_rows) * is_open
    sales = (customers * rng.normal(9, 0.3, n_rows)).round(2)
    return csv(
        shop=rng.choice(list("ABCDE"), n_rows), open=is_open, customers=customers, sales=sales
    )


@pytest.fixture
def tagging(open_page):
    return lambda content, name="mine.csv": visit(upload(open_page("data"), content, name), "tag")


@pytest.fixture
def trained(open_page, tagging, shops_csv, shops_run, jobs_at_once, monkeypatch):
    """The Train page, with the result for shops.csv."""

    def save(source, roles, settings, listener, library, scheduler):
        library.add(shops_run)
        return Trained(shops_run)

    monkeypatch.setattr(training, "train_and_save", save)
    page = visit(press(tagging(shops_csv.read_bytes(), "shops.csv"), "Train"), "train")
    assert page.success
    return page


def test_a_press_of_train_on_an_outdated_tab_starts_nothing(open_page, tagging, orders):
    first = tagging(table(0), "first.csv")
    upload(open_page("data", beside=first), table(1), "second.csv")
    press(first, "Train")
    assert not orders and "Another tab has changed" in text(first, "warning")
    assert "second.csv, 140 rows" in text(first)
    press(first, "Train")
    assert [order.table.name for order in orders] == ["second.csv"]


def test_an_edit_on_an_outdated_tab_reaches_no_other_table(open_page, tagging):
    first = tagging(table(0), "first.csv")
    second = upload(open_page("data", beside=first), table(1), "second.csv")
    edit_cell(first, "role", "shop", "ignore")
    assert shown(visit(second, "tag"), "role")["shop"] == "categorical"


def test_edits_from_two_tabs_both_count(open_page, tagging):
    first = tagging(table(0))
    second = open_page("tag", beside=first)
    edit_cell(first, "role", "shop", "ignore")
    second.number_input("epochs").set_value(7).run()
    assert shown(second, "role")["shop"] == "ignore"
    assert widget(first.run(), "epochs").value == 7


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.7\n\x00\x01", "PDF"),
        (table(1, 6), "bad.csv has only 6 rows. Training needs at least 10"),
        (b"shop,sales\n", "bad.csv has a header but no rows"),
    ],
    ids=["no table", "six rows", "a header"],
)
def test_a_refused_file_is_told_on_data_and_costs_nothing(tagging, content, message):
    page = upload(edit_cell(tagging(table(0)), "role", "shop", "ignore"), content, "bad.csv")
    assert message in text(page, "error") and "Your table is still **mine.csv**" in text(page)
    assert "Next: tag the columns" not in buttons(page)
    assert shown(visit(page, "tag"), "role")["shop"] == "ignore"
    assert "mine.csv, 140 rows" in text(page)


def test_a_damaged_workbook_is_named(open_page):
    pd.DataFrame({"shop": range(500)}).to_excel(workbook := io.BytesIO(), index=False)
    whole = workbook.getvalue()
    for content in (whole[:-100], whole[:2000] + bytes(900) + whole[2900:]):
        page = upload(open_page("data"), content, "spring.xlsx")
        assert len(page.error) == 1 and "spring.xlsx" in text(page, "error")


def test_a_replaced_table_comes_back_with_its_tags(open_page, tagging):
    page = upload(edit_cell(tagging(table(0)), "role", "shop", "ignore"), table(1), "other.csv")
    upload(page, table(2), "third.csv")
    page = press(open_page("data", beside=page), "Back to mine.csv as you had it")
    assert shown(visit(page, "tag"), "role")["shop"] == "ignore"


def test_the_tags_of_a_table_long_gone_come_back_with_its_file(tagging):
    page = edit_cell(tagging(table(0)), "role", "shop", "ignore")
    for name in ("second.csv", "third.csv"):
        page = edit_cell(visit(upload(page, table(1), name), "tag"), "role", "shop", "ignore")
    page = visit(upload(page, table(0), "mine.csv"), "tag")
    assert shown(page, "role")["shop"] == "categorical"
    assert shown(press(page, "Tag it as you had it before"), "role")["shop"] == "ignore"


def test_tags_outlast_a_wrong_separator(tagging):
    page = visit(edit_cell(tagging(table(0)), "role", "shop", "ignore"), "data")
    page.selectbox("read-separator").select("|").run()
    assert "has only one column" in text(page, "error")
    page.selectbox("read-separator").select(None).run()
    assert shown(visit(page, "tag"), "role")["shop"] == "ignore"


def test_a_width_outlasts_changes_of_role(tagging, orders):
    page = edit_cell(tagging(table(0)), "width", "shop", 9)
    assert shown(edit_cell(page, "role", "weekday", "ignore"), "width") == {"shop": 9}
    edit_cell(edit_cell(page, "role", "weekday", "categorical"), "role", "shop", "ignore")
    press(page, "Train")
    edit_cell(visit(page, "tag"), "role", "shop", "categorical")
    press(page, "Train")
    assert [order.settings.widths for order in orders] == [{}, {"shop": 9}]


@pytest.mark.parametrize(
    ("kind", "key", "value", "message"),
    [
        ("number_input", "members", 99, "'members' cannot be 99"),
        ("text_input", "layers", "big", "Layers are whole numbers"),
    ],
)
def test_a_bad_setting_stays_in_view_and_stops_the_training(tagging, kind, key, value, message):
    page = tagging(table(0))
    getattr(page, kind)(key).set_value(value).run()
    visit(visit(page, "data"), "tag")
    assert getattr(page, kind)(key).value == value and message in text(page, "error")
    assert buttons(page)["Train"].disabled


def test_a_remedy_names_a_control_and_no_flag(tagging):
    days = [f"0{n % 9 + 1}/02/2024" for n in range(140)]
    message = text(tagging(table(0, day=days)), "error")
    assert "“Date order”, under “Change how the file is read”" in message
    assert "--" not in message and "date_order" not in message


def test_a_stray_cell_is_mended_by_the_control_that_its_error_names(tagging, orders):
    page = tagging(table(0, weight=["heavy", "-999", *(f"{n}.5" for n in range(138))]))
    assert "“Cells that are no number or date”" in text(page, "error")
    visit(page, "data").selectbox("read-bad_cells").select("blank").run()
    page.multiselect("read-missing").set_value(["-999"]).run()
    press(visit(page, "tag"), "Train")
    assert np.isnan(orders[0].table.numbers("weight")).nonzero()[0].tolist() == [0, 1]


def test_the_reasons_come_before_the_examples(tagging):
    names = list(tagging(table(0)).dataframe[0].value)
    assert names[:3] == ["column", "role", "suggested"] and names[-1] == "examples"


def test_train_shows_no_result_of_a_deleted_run(trained, library, shops_run):
    library.delete(shops_run.id)
    assert not trained.run().success and "Nothing is training" in text(trained, "info")
    assert [link.label for link in trained.get("page_link")] == ["Tag the columns"]


def test_train_shows_no_result_of_another_table(trained):
    page = visit(upload(trained, table(0)), "train")
    assert not page.success and "Check the roles in mine.csv" in text(page, "info")


def test_train_again_asks_first_and_drops_nothing(tagging, library, shops_run):
    library.add(shops_run)
    page = visit(edit_cell(tagging(table(0)), "role", "shop", "ignore"), "library")
    assert "You are working on **mine.csv**" in text(press(page, "Train again"))
    assert shown(visit(page, "tag"), "role")["shop"] == "ignore"


def test_each_suggestion_is_undone_by_one_click_and_the_others_stay(tagging, orders):
    page, n_open = tagging(till()), till().count(b",1,")
    assert f"{n_open} of its 600 rows" in text(page)
    assert "of its" not in text(press(page, "Use all rows"))
    assert shown(page, "role")["customers"] == "ignore"
    assert f"{n_open} of its 600 rows" in text(press(page, "Use only rows where open = 1"))
    assert "of its" not in text(press(page, "open = 1"))
    press(press(press(page, "Undo"), "Use customers as an input"), "Train")
    assert (orders[0].roles.where_phrase, orders[0].roles.numeric) == ("open = 1", ("customers",))


def test_the_event_and_the_meaning_of_blanks_can_be_changed(tagging, orders):
    page = tagging((FIXTURES / "inputs" / "cancelled-or-not.csv").read_bytes())
    assert widget(page, "event").value == "Canceled"
    assert widget(press(page, "Use Not_Canceled"), "event").value == "Not_Canceled"
    page = tagging((FIXTURES / "inputs" / "blank-means-none.csv").read_bytes())
    assert widget(page, "blanks").value == "zero"
    press(press(page, "Leave those rows out"), "Train")
    assert (orders[0].roles.blank_target, orders[0].roles.exposure) == ("skip", "Impressions")


def test_a_filter_is_typed_and_one_that_leaves_no_row_is_refused(tagging, orders):
    page = tagging(table(0))
    page.multiselect("filter-values-shop").set_value(["A", "B"])
    press(page, "Add the filter").selectbox("filter-column").select("price").run()
    page.selectbox("filter-operator").select(">").run().text_input("filter-value-price").input("99")
    assert "No row has price > 99" in text(press(page, "Add the filter"), "error")
    page.text_input("filter-value-price").input("2")
    press(press(page, "Add the filter"), "Train")
    assert orders[0].roles.where_phrase == "shop in A, B and price > 2"


@pytest.mark.parametrize(("answer", "numeric"), [("Keep", ("customers",)), ("Leave out", ())])
def test_an_input_that_may_be_a_result_is_asked_about(tagging, orders, answer, numeric):
    page = edit_cell(tagging(till()), "role", "customers", "numeric")
    assert "customers" in text(page, "warning") and "?" in text(page, "warning")
    assert not press(page, f"{answer} customers").warning
    press(page, "Train")
    assert orders[0].roles.numeric == numeric


def test_a_wild_target_is_shown_with_its_row_and_value(tagging):
    frame = pd.read_csv(io.BytesIO(table(0, 700)))
    frame.loc[41, "sales"] = 999_999
    page = tagging(frame.to_csv(index=False).encode())
    page.multiselect("filter-values-shop").set_value([frame["shop"][41]])
    before, after = text(page, "warning"), text(press(page, "Add the filter"), "warning")
    for warning in (before, after):
        assert "42" in warning and "999,999" in warning


def test_with_no_likely_target_none_is_chosen(tagging):
    page = tagging(csv(shop=np.resize(list("ABCDE"), 70), weekday=np.resize(DAYS, 70)))
    assert page.selectbox("target").value is None and buttons(page)["Train"].disabled
    assert "Choose a target" in text(page, "info") and not page.error


@pytest.fixture(scope="module")
def filtered_run(shops_csv, small):
    return embedder.train(shops_csv, "sales", where=["price > 2"], library=False, **small)


@pytest.mark.parametrize("has_table", [True, False])
def test_a_run_is_trained_again_without_a_column(
    open_page, tagging, orders, filtered_run, shops_csv, has_table
):
    mine = tagging(shops_csv.read_bytes() if has_table else table(0), "shops.csv")
    page = open_page("model", filtered_run, beside=mine)
    assert "Only rows where price > 2 were used" in text(page)
    page.menu_button[0].click("price").run()
    if not has_table:
        assert not orders and "upload shops.csv again" in text(visit(page, "data"), "info")
        assert "Next: tag the columns" not in buttons(page)
        press(visit(upload(page, shops_csv.read_bytes(), "shops.csv"), "tag"), "Train")
    (order,) = orders
    assert order.roles == replace(filtered_run.manifest.roles, numeric=())
    assert order.settings == filtered_run.manifest.settings and len(order.table) == 600
    assert "Back to shops.csv as you had it" in buttons(visit(page, "data"))


def test_new_rows_outside_a_runs_filter_are_counted(open_page, filtered_run):
    page = open_page("predict", filtered_run)
    page.file_uploader[0].upload("new.csv", b"price,sky,store\n2,sun,7\n5,sun,7\n").run()
    assert "1 row has a value that training left out, as it kept to price > 2" in text(page)


SETTINGS = {
    "preset": ["fast", "balanced"],
    "loss": ["absolute", None],
    "split_by": ["weekday", None],
    "epochs": [3, 0, None],
    "members": [2, None],
}
FILES = {
    "first.csv": table(0),
    "second.csv": table(1, 210, sky=np.resize(["sun", "rain", "fog"], 210)),
    "short.csv": table(2, 6),
}


def on_screen(page):
    settings = {key: widget(page, key).value for key in SETTINGS}
    widths = shown(page, "width") if len(page.dataframe) > 1 else {}
    return {
        "table": plain(page.caption[0].value).split(",")[0],
        "tags": shown(page, "role"),
        "task": widget(page, "task").value,
        "widths": {name: width for name, width in widths.items() if width},
        **settings,
    }


def handed_over(order):
    roles = order.roles
    tags = dict.fromkeys(order.table.columns, "ignore") | {roles.target: "target"}
    tags |= dict.fromkeys(roles.categorical, "categorical") | dict.fromkeys(
        roles.numeric, "numeric"
    )
    return {
        "table": order.table.name,
        "tags": tags | dict.fromkeys(roles.dates, "date"),
        "task": roles.task,
        "widths": order.settings.widths,
        **{key: getattr(order.settings, key) for key in SETTINGS},
        "loss": None if order.settings.loss == "auto" else order.settings.loss,
    }


def take_a_step(rng, page, open_page):
    """Each step checks that it shows, or that it has changed nothing."""
    before = on_screen(page)
    step = rng.choice(["role", "role", "role", "setting", "setting", "width", "upload", "away"])
    if buttons(page)["Train"].disabled and rng.random() < 0.4:
        step = "upload"
    if step == "role":
        name = rng.choice(list(before["tags"]))
        usual = "numeric" if name in ("price", "sales") else "categorical"
        tag = rng.choice([usual, usual, "ignore", "target", "target", "date"])
        assert shown(edit_cell(page, "role", name, tag), "role")[name] == tag
    elif step == "setting":
        key = rng.choice(list(SETTINGS))
        box, value = widget(page, key), rng.choice(SETTINGS[key])
        if (not box.disabled and value != widget(page, "target").value) or value is None:
            assert on_screen(box.set_value(value).run()) == before | {key: value}
    elif step == "width" and len(page.dataframe) > 1:
        name, width = rng.choice(list(shown(page, "width"))), rng.choice([2, 5, None])
        assert shown(edit_cell(page, "width", name, width), "width")[name] == width
    elif step == "upload":
        name = rng.choice(list(FILES))
        visit(upload(page, FILES[name], name), "tag")
        assert on_screen(page) == before if name == "short.csv" else name in text(page)
    else:
        other = rng.choice(["data", "train", "evaluate", "library", None])
        page = visit(visit(page, other), "tag") if other else open_page("tag", beside=page)
        assert on_screen(page) == before
    return page


@pytest.mark.parametrize("seed", range(3))
def test_after_any_steps_what_is_trained_is_what_is_shown(open_page, tagging, orders, seed):
    rng, page = random.Random(seed), tagging(FILES["first.csv"], "first.csv")
    for _ in range(25):
        page = take_a_step(rng, page, open_page)
        if buttons(page)["Train"].disabled:
            assert page.error or "Choose a target" in text(page, "info")
            continue
        expected, n_before = on_screen(page), len(orders)
        visit(press(page, "Train"), "tag")
        assert [handed_over(order) for order in orders[n_before:]] == [expected]
    assert len(orders) >= 5


def test_a_draft_is_precompiled_once_however_often_its_page_is_drawn(tagging, monkeypatch):
    rehearsed = []
    monkeypatch.setattr(training, "MAX_PRECOMPILED_CELLS", 10_000)
    monkeypatch.setattr(
        pipeline, "precompile", lambda _, roles, __: rehearsed.append(roles.numeric)
    )

    def settled(page):
        training._background.submit(lambda: None).result()
        return page

    page = settled(settled(tagging(table(0))).run())
    assert rehearsed == [("price",)]
    settled(edit_cell(page, "role", "price", "ignore"))
    assert rehearsed == [("price",), ()]
