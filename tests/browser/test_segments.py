"""From a run to named, edited and exported segments, and to controls."""

import re
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from embedder.runs.library import Library
from tests.browser.driving import (
    button,
    choose,
    downloaded,
    expect,
    fill,
    go,
    held_back,
    lasso,
    points,
    press,
    settle,
    switch,
    wait_until,
)


@pytest.fixture
def run_id(server, stores_run):
    library = Library(server.library)
    library.add(stores_run)
    yield stores_run.id
    library.delete(stores_run.id)


def legend(page):
    return page.locator(".embedder-map .legend .key")


def test_from_a_run_to_named_edited_and_exported_segments(page, server, run_id, stores_run):
    first = stores_run.segments("store", view="pattern").set_index("category")
    names = first.groupby("segment")["name"].first().tolist()
    page.goto(server.url("overview", run=run_id))
    expect(page.get_by_text("store matters most").first).to_be_visible()
    go(page, "Segments")
    expect(page.get_by_text("cut through")).to_be_visible()
    switch(page, "Pattern")
    expect(page.get_by_text("Clear gaps divide these segments")).to_be_visible()
    settle(page)
    expect(page.get_by_label("Its name")).to_have_count(1)
    expect(page.get_by_label("Its name")).to_have_value(names[0])

    fill(page, "Its name", "O'Neil's <b>best</b>")
    expect(legend(page).first).to_have_text("O'Neil's <b>best</b>")
    settle(page)
    button(page, "Merge with").click()
    page.get_by_role("menuitem", name=names[1]).click()
    expect(legend(page)).to_have_count(3)
    expect(page.get_by_text("The merge cost")).to_be_visible()
    button(page, "Undo").click()
    expect(legend(page)).to_have_count(4)

    settle(page)
    last = {label: p for label, p in points(page).items() if first["segment"][label] == 4}
    lasso(page, [outlier := min(last, key=lambda label: last[label]["left"])])
    page.get_by_role("button", name=re.compile(r"Move \d\d? to")).click()
    page.get_by_role("menuitem", name="O'Neil's <b>best</b>").click()
    expect(page.get_by_text("The move cost")).to_be_visible()

    page.reload()
    button(page, "Save").last.click()
    fill(page, "Name these segments", "Store kinds")
    expect(button(page, "Saved")).to_be_visible()

    settle(page)
    button(page, "Export").click()
    book = downloaded(page, button(page, "Download Store-kinds.xlsx")).path()
    members = pd.read_excel(book, "members", engine="calamine").set_index("category")
    moved = members.index[members["segment"] != first["segment"]]
    assert outlier in moved and len(moved) < 40
    assert set(members.loc[moved, "name"]) == {"O'Neil's <b>best</b>"}
    page.keyboard.press("Escape")
    expect(page.get_by_role("radio", name="SQL")).to_be_hidden()
    settle(page)
    button(page, "Export").click()
    switch(page, "SQL")
    choose(page, "Database", "SQLite")
    settle(page)
    script = downloaded(page, button(page, "Download Store-kinds.sql")).path().read_text("utf-8")
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(script)
        loaded = database.execute("SELECT category, name FROM store_segments").fetchall()
    assert dict(loaded) == members["name"].to_dict()

    page.goto(server.url("maps", run=run_id, column="store", colour="segments:Store kinds"))
    expect(legend(page).first).to_have_text("O'Neil's <b>best</b>")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pasted_and_lassoed_categories_get_their_controls(page, server, run_id, stores_run):
    page.goto(server.url("matches", run=run_id))
    box = page.get_by_label("Test categories")
    box.fill("s001, S002\nS999")
    press(page, "Find controls")
    expect(page.get_by_text('no such category: "S999"')).to_be_visible()
    settle(page)
    shown = points(page)
    lasso(page, [outlier := max(shown, key=lambda label: shown[label]["left"])])
    page.get_by_role("button", name=re.compile(r"Add \d+ lassoed")).click()
    wait_until(lambda: box.count() == 1 and outlier in box.first.input_value())
    tests = box.input_value().split()
    found = pd.read_csv(downloaded(page, button(page, "Download the CSV")).path())
    assert found["match"].tolist() == stores_run.match("store", tests)["match"].tolist()
    assert set(found["category"]) >= {"S001", "S002", outlier}


def test_a_box_that_loads_late_shows_the_count_and_cuts_nothing(page, server, run_id, stores_run):
    cut = stores_run.segments("store")
    with held_back(page, "**/NumberInput.*.js"):
        page.goto(server.url("segments", run=run_id))
        button(page, "Save").last.click()
        expect(page.get_by_label("Name these segments")).to_be_visible()
        settle(page)
    expect(page.get_by_label("Segments", exact=True)).to_have_value(str(cut["segment"].max()))
    fill(page, "Name these segments", "Store kinds")
    expect(button(page, "Saved")).to_be_visible()
    [kept] = Library(server.library).load(run_id).annotations.segmentations
    assert kept.segments == dict(zip(cut["category"], cut["segment"], strict=True))


def test_a_map_that_loads_late_shows_the_latest_cut(page, server, run_id, stores_run):
    count = stores_run.segments("store", view="pattern")["segment"].nunique()
    with held_back(page, "**/js/dashboard.js"):
        page.goto(server.url("segments", run=run_id))
        expect(page.get_by_text("cut through")).to_be_visible()
        settle(page)
        switch(page, "Pattern")
        expect(page.get_by_text("Clear gaps divide these segments")).to_be_visible()
        settle(page)
    assert len({point["colour"] for point in points(page).values()}) == count
    expect(legend(page)).to_have_count(count)
