"""Every download of every page: change each input, click at once, and compare file and screen.

A map's own camera, which saves pictures without the server, is in test_map.py.
"""

import ast
import io
import re
import zipfile
from collections import Counter

import pandas as pd
import pytest

import embedder
from embedder.base.paths import APP_FOLDER
from embedder.exports.vectors import export_files
from embedder.runs.annotations import Annotations, SavedView
from embedder.runs.library import Library
from embedder.runs.map_state import MapState
from tests.browser.driving import (
    MAP,
    button,
    choose,
    downloaded,
    expect,
    fill,
    labels,
    lasso,
    open_list,
    points,
    press,
    settle,
    switch,
    unfold,
    upload,
    wait_until,
)

OFFERING = {"download_button", "offer_download", "offer_table", "show_table"}
OFFERING |= {"offer_copy", "offer_whole_run"}
# The calls inside these helpers are no further downloads: the calls of the helpers are.
HELPERS = {"hand_over_download", *OFFERING}
TEXT = {"dtype": str, "keep_default_na": False}
CHECKS = {}


def covers(*places):
    """Each place is a call that offers a download, named by its module and its function."""

    def note(check):
        CHECKS[check] = places
        return check

    return note


def offered_in_the_source():
    paths = [*APP_FOLDER.glob("pages/*.py"), *APP_FOLDER.glob("embedder/dashboard/**/*.py")]
    for path in paths:
        for statement in ast.parse(path.read_bytes()).body:
            name = getattr(statement, "name", "page")
            for node in ast.walk(statement) if name not in HELPERS else ():
                if getattr(node, "id", getattr(node, "attr", None)) in OFFERING:
                    yield f"{path.stem}.{name}"


def file_of(page, label):
    return downloaded(page, button(page, label).last).path()


def table_of(page, label="Download as CSV"):
    """Without the apostrophe that keeps a spreadsheet from running a label."""
    return pd.read_csv(file_of(page, label), **TEXT).replace("'=1+1", "=1+1")


def is_same(shown, saved):
    try:
        return float(shown.replace(",", "")) == pytest.approx(float(saved), rel=1e-5, abs=1e-6)
    except ValueError:
        return shown == (saved.lower() if saved in ("True", "False") else saved)


def on_screen(page, at=-1):
    """The cells in view of a grid, from the copy that it keeps for screen readers."""
    grid = page.get_by_test_id("stDataFrame").filter(visible=True).nth(at)
    grid.scroll_into_view_if_needed()
    script = "rows => rows.map(row => [...row.children].map(cell => cell.textContent))"
    header, *rows = wait_until(lambda: grid.locator("tr").evaluate_all(script))
    return pd.DataFrame(rows, columns=header)


def expect_on_screen(page, table, *, is_whole=True):
    def is_shown():
        shown = on_screen(page)
        if not (len(shown) and set(shown) <= set(table)) or (is_whole and len(shown) != len(table)):
            return False
        return all(all(map(is_same, shown[name], table[name])) for name in shown)

    settle(page)
    try:
        wait_until(is_shown)
    except AssertionError:
        pytest.fail(f"The page shows\n{on_screen(page)}\nand the file has\n{table}")


def expect_both_files_on_screen(page, label="Download as CSV"):
    expect_on_screen(page, table := table_of(page, label))
    book = pd.read_excel(file_of(page, "As a workbook"), engine="calamine", **TEXT)
    assert list(book) == list(table) and book.shape == table.shape
    expect_on_screen(page, book)
    return table


def visit(page, server, name, run, **query):
    page.goto(server.url(name, run=run.id, **query))
    expect(page.get_by_role("combobox", name="Run", exact=True)).to_be_visible()
    settle(page)


def pick(page, label, option):
    choose(page, label, option)
    page.keyboard.press("Escape")


@pytest.fixture(scope="module")
def grown_run(shops, small):
    grown = shops.assign(sales=shops["sales"] + 50 * (shops["store"] == "7"))
    return embedder.train(
        grown, "sales", target_scale="log", loss="squared", library=False, **small
    )


@pytest.fixture
def later(server, grown_run):
    """A second run in the library, of a log target, in which store 7 has grown."""
    Library(server.library).add(grown_run)
    yield grown_run
    Library(server.library).delete(grown_run.id)


@covers("panels.table_panel", "panels.response_table", "additions.link_menu")
def maps(page, server, run, **_):
    visit(page, server, "maps", run, column="sky", method="pca")
    choose(page, "Column", "store")
    assert len(expect_both_files_on_screen(page)) == 6
    switch(page, "Learned pattern")
    expect_on_screen(page, table_of(page))
    expect(page.locator(f"{MAP} .caption")).to_contain_text("they respond alike")
    switch(page, "Learned embedding")
    expect(page.locator(f"{MAP} .caption")).to_contain_text("swapping one for the other")
    page.locator(MAP).scroll_into_view_if_needed()
    lasso(page, ["007"])
    assert table_of(page)["category"].tolist() == ["007"]

    page.get_by_role("tab", name="Response table").click()
    expect(page.get_by_role("combobox", name="Across")).to_have_value("sky")
    actual = expect_both_files_on_screen(page)
    switch(page, "Adjusted")
    expect_on_screen(page, adjusted := table_of(page))
    assert list(adjusted)[-2:] == ["rain", "sun"] and not adjusted.equals(actual)

    switch(page, "Learned weights")
    button(page, "Link").first.click()
    downloaded(page, button(page, "Save as a web page")).save_as(path := server.folder / "map.html")
    expect(page.locator(f"{MAP} .caption")).to_contain_text("network")
    places = [(point["x"], point["y"]) for point in points(page).values()]
    page.goto(path.as_uri())
    expect(labels(page)).to_have_count(6)
    assert [(point["x"], point["y"]) for point in points(page).values()] == places


@covers("compare.page")
def compare(page, server, run, later, **_):
    visit(page, server, "compare", run, column="sky", **{"with": later.id})
    choose(page, "Column", "store")
    effect = expect_both_files_on_screen(page)
    switch(page, "Pattern")
    expect_on_screen(page, pattern := table_of(page))
    assert len(effect) == 6 and not pattern.equals(effect)


@covers("panels._export_form", "panels.saved_panel")
def segments(page, server, run, later, **_):
    def exported(*steps):
        button(page, "Export").click()
        for step in steps:
            step()
        path = downloaded(page, page.locator(".st-key-download-segments button")).path()
        page.keyboard.press("Escape")
        expect(page.get_by_role("radio", name="SQL")).to_be_hidden()
        return path

    def expect_names(table, count):
        names = table.sort_values("segment")["name"].unique().tolist()
        expect(page.locator(f"{MAP} .legend .key")).to_have_text(names)
        assert len(names) == count
        return names

    visit(page, server, "segments", run)
    choose(page, "Column", "sky")
    table = pd.read_csv(exported(lambda: switch(page, "CSV")), **TEXT)
    assert sorted(table["category"]) == ["rain", "sun"]
    choose(page, "Column", "store")
    settle(page)
    switch(page, "Actual")
    book = pd.read_excel(exported(lambda: switch(page, "Excel")), None, engine="calamine")
    assert "plain mean" in book["notes"]["notes"][2]
    for label, typed, count in (("Segments", 4, 4), ("Smallest size", 3, 2), ("Its name", "A", 2)):
        page.get_by_label(label, exact=True).fill(str(typed))
        names = expect_names(pd.read_excel(exported(), engine="calamine"), count)
    assert names[0] == "A"
    script = exported(
        lambda: switch(page, "SQL"),
        lambda: choose(page, "Database", "BigQuery"),
        lambda: expect(page.get_by_label("Table to create")).to_have_value("store_segments"),
        lambda: settle(page),
        lambda: page.get_by_label("Table to create").fill("shop.tiers"),
    ).read_text()
    assert script.startswith("CREATE TABLE `shop`.`tiers`") and "'A'" in script
    assert "store_segments" not in script

    button(page, "Save").last.click()
    fill(page, "Name these segments", "Tiers")
    expect(button(page, "Saved")).to_be_visible()
    visit(page, server, "segments", later)
    page.get_by_role("tab", name="Saved segments").click()
    titles = {entry.id: entry.title for entry in Library(server.library).listing().entries}
    settle(page)
    choose(page, "Segments saved in", titles[run.id])
    press(page, "Apply to this run")
    assert "7" in expect_both_files_on_screen(page, "Download who moved")["category"].tolist()


@covers("matches.page", "matches.page")
def matches(page, server, run, **_):
    def shown_controls():
        return {
            test: own for test, own in on_screen(page, 0)[["category", "controls"]].values if own
        }

    def controls(table):
        found = table.groupby("category", sort=False)["match"].agg(", ".join).to_dict()
        settle(page)
        wait_until(lambda: shown_controls() == found)
        return found

    def workbook():
        return pd.read_excel(file_of(page, "Download the workbook"), engine="calamine", **TEXT)

    visit(page, server, "matches", run)
    page.get_by_label("Test categories").fill("8")
    press(page, "Find controls")
    expect(button(page, "Download the CSV")).to_be_visible()
    page.get_by_label("Test categories").fill("8, 12")
    assert list(controls(table_of(page, "Download the CSV"))) == ["8", "12"]
    page.get_by_label("Controls for each").fill("2")
    assert len(table := workbook()) == 4 and controls(table)
    page.get_by_text("Use each control once").click()
    assert (table := workbook())["match"].is_unique and controls(table)
    switch(page, "Actual")
    assert not (actual := workbook()).equals(table) and controls(actual)
    button(page, "Exclude").click()
    page.get_by_label("Never use as controls").fill("007")
    assert "007" not in (table := workbook())["match"].tolist() and controls(table)
    choose(page, "Controls must share", "sky")
    controls(workbook())


@covers(
    "share.report_form",
    "share.export_form",
    "share.page",
    "share.page",
    "library.show_entry",
    "library.show_entry",
)
def share_and_library(page, server, run, **_):
    def report():
        return file_of(page, "Download the report").read_text()

    def copy():
        return embedder.load(file_of(page, "Download the copy"))

    def exported():
        with zipfile.ZipFile(file_of(page, "Download the export")) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    views = (SavedView(name="Close up", state=MapState(column="store")),)
    private = Annotations(notes="Not for the board", views=views)
    Library(server.library).annotate(run.id, lambda _: private)
    visit(page, server, "share", run)
    assert all(part in report() for part in ("Not for the board", "=1+1", "<h2>sky", "Close up"))
    page.get_by_label("Title").fill("Spring")
    assert "<h1>Spring</h1>" in report()
    page.get_by_label("Your notes").fill("")
    assert "Not for the board" not in report()
    page.get_by_role("combobox", name="Saved views").press("Backspace")
    page.keyboard.press("Escape")
    assert "Close up" not in report()
    pick(page, re.compile("Columns$"), "sky")
    assert "<h2>sky" in (text := report()) and "<h2>store" not in text

    page.get_by_text("TensorBoard Projector").click()
    assert exported() == export_files(run, "projector", "effect")
    choose(page, "Vectors", "Weights")
    assert exported() == export_files(run, "projector", "weights")

    assert copy().columns == ["sky"]
    page.get_by_role("spinbutton", name="Leave out groups of").fill("101")
    assert copy().manifest.left_out.min_rows == 101
    page.get_by_role("combobox", name=re.compile("Columns$")).press("Backspace")
    page.keyboard.press("Escape")
    assert "=1+1" not in (text := report()) and "<h2>sky" in text
    press(page, "Remove")
    whole = embedder.load(file_of(page, "Download the whole run"))
    assert whole.columns == run.columns and not whole.annotations.views
    page.goto(server.url("library"))
    page.locator(f".st-key-rename-{run.id} button").click()
    page.get_by_role("textbox", name="Name").fill("Renamed")
    press(page, "Save")
    file = downloaded(page, page.locator(f".st-key-download-whole-{run.id} button:visible"))
    assert embedder.load(file.path()).name == "Renamed"
    assert file.suggested_filename == "Renamed (whole, private).embedder"


@covers("predict.show_output")
def predict(page, server, later, **_):
    visit(page, server, "predict", later)
    rows = b"price;sky;store\n5;rain;007\n-1;sun;8\n"
    upload(page, {"name": "new.csv", "mimeType": "text/csv", "buffer": rows})
    typical = expect_both_files_on_screen(page)
    page.get_by_text("Averages", exact=True).click()
    expect_on_screen(page, means := table_of(page))
    assert not means.equals(typical)
    unfold(page, "Change how the file is read")
    page.get_by_text("Merge labels that differ").hover()
    open_list(page, box := page.get_by_role("combobox", name="Texts that mean blank"))
    box.press_sequentially("-1")
    page.get_by_role("option", name="-1").click()
    page.keyboard.press("Escape")
    expect_on_screen(page, blanked := table_of(page))
    assert blanked["prediction"][1] != means["prediction"][1]
    page.get_by_text("Features for another model").click()
    expect_on_screen(page, features := table_of(page))
    choose(page, "Vectors", "Pattern")
    pattern = pd.read_parquet(io.BytesIO(file_of(page, "As Parquet").read_bytes()))
    expect_on_screen(page, pattern := pattern.astype(str).fillna(""))
    assert "prediction" not in features and not pattern.equals(features)


@covers("evaluate.show_result", "train.show_result")
def evaluate_and_train(page, server, shops_csv, **_):
    page.goto(server.url())
    upload(page, shops_csv)
    press(page, "Next: tag the columns")
    unfold(page, "Expert settings")
    page.get_by_label("Members", exact=True).fill("1")
    page.get_by_label("Epochs", exact=True).fill("2")
    moved = server.library.rename(server.folder / "moved")
    server.library.write_text("A file is in the way, which stops even the superuser.")
    try:
        press(page, "Train")
        expect(page.get_by_text("The run is finished, but not saved.")).to_be_visible()
        unsaved = embedder.load(file_of(page, "Download the whole run"))
    finally:
        server.library.unlink()
        moved.rename(server.library)
    assert (unsaved.columns, unsaved.manifest.settings.epochs) == (["store", "sky"], 2)

    page.goto(server.url("evaluate"))
    unfold(page, "Expert settings")
    page.get_by_label("Folds", exact=True).fill("2")
    page.get_by_label("Most rows to use", exact=True).fill("300")
    press(page, "Compare")
    table = table_of(page, "Download the predictions")
    expect(page.get_by_text(re.compile(f"shops.csv: {len(table)} rows, scored on"))).to_be_visible()
    book = pd.read_excel(file_of(page, "As a workbook"), engine="calamine")
    assert (len(table), table["fold"].nunique()) == (300, 2) and book.shape == table.shape


def test_every_download_in_the_source_is_covered():
    assert Counter(offered_in_the_source()) == Counter(p for own in CHECKS.values() for p in own)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_a_download_has_what_is_on_screen(check, page, server, run, later, shops_csv):
    check(page, server, run=run, later=later, shops_csv=shops_csv)
