"""A page saves and hands over what it shows, and drops no work without a word."""

import pandas as pd

from embedder.runs.library import Library
from tests.browser.driving import (
    MAP,
    button,
    choose,
    downloaded,
    expect,
    fill,
    press,
    settle,
    switch,
)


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


def test_saving_over_newer_segments_asks_first(visitor, server, run):
    def stored():
        saved = Library(server.library).load(run.id).annotations.segmentations
        return {each.name: len(each.names) for each in saved}

    mine = open_segments(visitor(), server, run)
    cut(mine, 2)
    save(mine, "Tiers")
    theirs = open_segments(visitor(), server, run)
    cut(theirs, 3)
    save(theirs, "Tiers")
    for count, answer, expected in (
        (4, "Keep both", {"Tiers": 3, "Tiers 2": 4}),
        (5, "Replace it", {"Tiers": 5, "Tiers 2": 4}),
    ):
        cut(mine, count)
        button(mine, "Save").last.click()
        fill(mine, "Name these segments", "Tiers")
        expect(mine.get_by_text("Another version of Tiers")).to_contain_text("3 segments")
        assert stored()["Tiers"] == 3
        press(mine, answer)
        expect(button(mine, "Saved")).to_be_visible()
        settle(mine)
        assert stored() == expected
