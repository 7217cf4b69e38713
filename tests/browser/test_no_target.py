"""From order lines with no target to an item's card, its segments and a report."""

from embedder.runs.library import Library
from sample_data.baskets import KINDS
from tests.browser.driving import downloaded, expect, find, go, press, settle


def test_from_the_baskets_sample_to_a_card_and_a_report(page, server, tmp_path):
    page.goto(server.url("data"))
    press(page, "Use baskets")
    expect(page.get_by_role("checkbox", name="No target")).to_be_checked()
    settle(page)
    press(page, "Train")
    press(page, "See the product map")
    expect(page.get_by_text("Some items clearly go together")).to_be_visible()
    find(page, "penne")
    alike, together = (
        page.locator(f".card .{part} td:first-child") for part in ("neighbours", "partners")
    )
    expect(together).to_have_count(5)
    assert set(together.all_inner_texts()) < set(KINDS["sauce"].split())
    assert set(alike.all_inner_texts()[:7]) < set(KINDS["pasta"].split())
    expect(page.get_by_role("button", name="Ranked")).to_have_count(0)
    go(page, "Segments")
    expect(page.get_by_text("Clear gaps divide these segments")).to_be_visible()
    go(page, "Share")
    report = downloaded(page, page.get_by_role("button", name="Download the report"))
    report.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    find(page, "penne")
    expect(together).to_have_count(5)
    library = Library(server.library)
    library.delete(library.listing().entries[0].id)
