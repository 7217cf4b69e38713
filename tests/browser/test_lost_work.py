"""Compare says which way it goes, and no click loses a run or a colleague's segments."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import embedder
from embedder.runs.library import Library
from tests.browser.driving import button, downloaded, fill, press, query, settle, wait_until
from tests.browser.test_keeping import cut, open_segments, save


@pytest.fixture
def later(server, run, shops, small):
    fallen = shops.assign(sales=shops["sales"] - 20 * (shops["store"] == "007"))
    later = embedder.train(fallen, "sales", target_scale="linear", library=False, **small)
    Library(server.library).add(later)
    yield later
    Library(server.library).delete(later.id)


def test_compare_goes_from_the_earlier_run_to_the_later(page, server, run, later):
    def expect_change(direction, order, start, end):
        settle(page)
        row = pd.read_csv(downloaded(page, button(page, "Download as CSV")).path(), dtype=str)
        row = row.set_index("category").loc["007"]
        word, size = row["how"].split()
        assert (word, float(size)) == (direction, pytest.approx(20, abs=1))
        assert row["from"].startswith(start.name) and row["to"].startswith(end.name)
        expect(page.get_by_text(order)).to_have_text(f"From {row['from']} to {row['to']}: {order}.")

    for shown, other in ((later, run), (run, later)):
        page.goto(server.url("compare", run=shown.id, column="store", **{"with": other.id}))
        expect(button(page, "Download as CSV")).to_be_visible()
        expect_change("down", "the earlier run to the later", run, later)
    button(page, "Swap").click()
    wait_until(lambda: page.wait_for_timeout(1) or "swap" in query(page))
    page.reload()
    expect(page.get_by_text("the later run to the earlier")).to_be_visible()
    expect_change("up", "the later run to the earlier", later, run)


def test_the_library_downloads_the_whole_run_and_marks_a_copy(page, server, run):
    library, copy = Library(server.library), run.share()
    page.goto(server.url("library"))
    page.get_by_label("Search").fill(run.id)
    page.get_by_label("Search").press("Enter")
    whole = embedder.load(downloaded(page, button(page, "Download")).path())
    assert whole.id == run.id and whole.vectors("store").equals(run.vectors("store"))
    library.add(copy)
    try:
        page.goto(server.url("library"))
        expect(page.get_by_text("Copy to share, not the whole run")).to_have_count(1)
        page.goto(server.url("compare", run=copy.id, **{"with": run.id}))
        expect(page.get_by_text("the earlier run to the later")).to_contain_text("Copy of sales")
        assert page.get_by_label("Run", exact=True).input_value().startswith("Copy of sales")
    finally:
        library.delete(copy.id)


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
