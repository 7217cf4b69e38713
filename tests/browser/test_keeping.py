"""A page saves and hands over what it shows, and drops no work without a word."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from embedder.dashboard.maps.links import to_query
from embedder.runs.library import Library
from embedder.runs.map_state import MapState
from tests.browser.driving import MAP, button, choose, downloaded, fill, press, settle, switch


def legend(page):
    return page.locator(f"{MAP} .legend .key")


def open_segments(page, server, run):
    page.goto(server.url("segments", run=run.id))
    expect(legend(page).first).to_be_visible()
    settle(page)
    return page


def cut(page, count):
    fill(page, "Segments", str(count))
    expect(legend(page)).to_have_count(count)
    settle(page)


def rename(page, name):
    fill(page, "Its name", name)
    expect(legend(page).first).to_have_text(name)
    settle(page)


def save(page, name):
    button(page, "Save").last.click()
    fill(page, "Name these segments", name)
    expect(button(page, "Saved")).to_be_visible()
    settle(page)


def test_the_sql_has_the_name_that_was_typed_just_before_the_click(page, server, run):
    button(open_segments(page, server, run), "Export").click()
    switch(page, "SQL")
    expect(page.get_by_label("Table to create")).to_have_value("store_segments")
    settle(page)
    page.get_by_label("Table to create").fill("tiers")
    script = downloaded(page, button(page, re.compile(r"Download .*\.sql"))).path().read_text()
    assert "tiers" in script and "store_segments" not in script


def test_the_response_table_downloads_as_it_is_shown(page, server, run):
    state = MapState(column="store", selection=("007", "12"))
    page.goto(server.url("maps", **to_query(run, state)))
    page.get_by_role("tab", name="Response table").click()
    expect(page.get_by_role("combobox", name="Across")).to_have_value("sky")
    settle(page)
    switch(page, "Adjusted")
    settle(page)
    file = downloaded(page, button(page, "Download as CSV").last)
    table = pd.read_csv(file.path(), dtype={"category": str}).set_index("category")
    assert (sorted(table.index), list(table)) == (["007", "12"], ["rows", "all", "rain", "sun"])
    adjusted = run.profile("store", "sky").pivot(index="category", columns="level")["adjusted"]
    assert table["sun"].tolist() == pytest.approx(adjusted["sun"][table.index].tolist())

    open_segments(page, server, run).get_by_role("tab", name="Response table").click()
    expect(page.get_by_text("Click a heading to sort")).to_be_visible()
    table = pd.read_csv(downloaded(page, button(page, "Download as CSV").last).path())
    assert set(table["segment"]) == set(legend(page).all_text_contents())


def test_a_second_look_up_of_one_name_is_asked_about_and_can_be_undone(page, server, run):
    def upload(rows):
        file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"store,Region\n" + rows}
        page.locator("input[type=file]").set_input_files(file)

    def stored():
        settle(page)
        return Library(server.library).load(run.id).annotations.lookups["store"]

    page.goto(server.url("maps", run=run.id, column="store"))
    page.get_by_role("tab", name="Add a look-up").click()
    upload(b"8,North\n12,North\n007,South\n")
    press(page, "Add it to the map")
    expect(legend(page)).to_contain_text(["North"])
    first = stored()
    old, new = first["Region"], {"8": "East", "=1+1": "East"}
    answers = {
        "Replace": {"Region": new},
        "Fill in": {"Region": new | old},
        "Keep both": {"Region": old, "Region 2": new},
    }
    for answer, expected in answers.items():
        upload(b"8,East\n=1+1,East\n")
        expect(page.get_by_text("already has Region")).to_be_visible()
        assert stored() == first
        press(page, answer)
        expect(page.get_by_text("already has Region")).to_be_hidden()
        assert stored() == expected
        button(page, "Undo").click()
        expect(page.get_by_text("Added Region to store.")).to_be_visible()
        assert stored() == first


def test_a_new_cut_asks_before_it_takes_the_place_of_unsaved_edits(page, server, run):
    cut(open_segments(page, server, run), 3)
    rename(page, "Mine")
    question = page.get_by_text("Your edits are not saved")
    for change in (
        lambda: fill(page, "Segments", "2"),
        lambda: choose(page, "Column", "sky"),
        lambda: switch(page, "Pattern"),
    ):
        change()
        expect(question).to_be_visible()
        press(page, "Keep my edits")
        expect(question).to_be_hidden()
        settle(page)
        expect(legend(page).first).to_have_text("Mine")
        expect(page.get_by_label("Segments", exact=True)).to_have_value("3")
    fill(page, "Segments", "2")
    press(page, "Replace them")
    expect(legend(page)).to_have_count(2)


def test_a_visitor_with_no_work_in_hand_gets_the_segments_that_were_saved_last(
    visitor, server, run
):
    """As everyone is after a restart."""
    page = open_segments(visitor(), server, run)
    for count, name in ((2, "Tiers"), (3, "Others"), (5, "Tiers")):
        cut(page, count)
        save(page, name)
    later = open_segments(visitor(), server, run)
    expect(legend(later)).to_have_text(legend(page).all_text_contents())
    expect(button(later, "Saved")).to_be_visible()


def test_each_tab_saves_and_exports_its_own_segments(page, server, run):
    tabs = {2: page, 5: page.context.new_page()}
    for count, tab in tabs.items():
        cut(open_segments(tab, server, run), count)
    for count, tab in tabs.items():
        tab.bring_to_front()
        save(tab, f"In {count}")
        saved = Library(server.library).load(run.id).annotations.segmentations[-1]
        assert len(saved.names) == count
        button(tab, "Export").click()
        book = downloaded(tab, button(tab, f"Download In-{count}.xlsx")).path()
        assert pd.read_excel(book, engine="calamine")["segment"].max() == count
