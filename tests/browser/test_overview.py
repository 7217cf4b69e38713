"""The first screen of an ordinary export, and the ways on from it."""

import pytest

import embedder
from benchmarks import planted
from embedder.runs.library import Library
from tests.browser.driving import MAP, button, expect, find, points, query, settle, wait_until


@pytest.fixture(scope="module")
def orders(server):
    run = embedder.train(planted.order_lines(), "Sales", preset="fast", library=False)
    Library(server.library).add(run)
    yield run
    Library(server.library).delete(run.id)


def test_the_summary_and_the_first_map_fit_a_laptop_and_open_their_evidence(page, server, orders):
    page.goto(server.url("overview", run=orders.id))
    expect(first := page.locator(".embedder-map").first).to_be_visible()
    settle(page)
    assert first.bounding_box()["y"] < 700
    assert page.locator(".embedder-map").count() <= 6
    assert len(page.get_by_test_id("stMain").inner_text().split()) <= 400
    page.get_by_text("By Group, average Sales").click()
    rows = (planted.order_lines()["Group"] == "Group L").sum()
    expect(page.get_by_role("row").filter(has_text="Group L").first).to_contain_text(str(rows))


def test_a_click_goes_down_into_a_parents_children(page, server, orders):
    page.goto(server.url("maps", run=orders.id))
    expect(page.locator(f"{MAP} .finding").first).to_be_visible()
    settle(page)
    assert query(page)["colour"] == "column:Category"
    find(page, "Group B")
    button(page, "Look inside Group B").click()
    wait_until(lambda: set(points(page)) == {f"PRD-{number:04d}" for number in range(10, 20)})
