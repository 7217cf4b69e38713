import pytest
from playwright.sync_api import expect

import embedder
from embedder.analysis.neighbours import neighbours
from embedder.library import Library
from sample_data import stores
from tests.browser.driving import MAP, click_point, lasso, lit, points, settle, wait_until


@pytest.fixture(scope="module")
def run(server):
    table = stores.generate(n_rows=20_000, n_stores=700).table
    run = embedder.train(table, "sales", preset="fast", library=False)
    Library(server.library).add(run)
    return run


@pytest.fixture
def crowd(page, server, run):
    page.goto(server.url("maps", run=run.id, column="store", method="pca"))
    assert len(points(page)) == len(run.column("store")) > 600
    settle(page)
    return page


def rightmost(page):
    return max(points(page).items(), key=lambda pair: pair[1]["x"])[0]


def with_neighbours(run, label):
    return {label, *neighbours(run.column("store"), "effect", label)["category"]}


def test_a_click_lights_the_neighbours(crowd, run):
    click_point(crowd, label := rightmost(crowd))
    expect(crowd.get_by_text(f"Nearest to {label}")).to_be_visible()
    wait_until(lambda: lit(crowd) == with_neighbours(run, label))


def test_a_typed_search_keeps_the_zoom(crowd, run):
    def shown_range():
        return crowd.locator(MAP).evaluate("plot => plot._fullLayout.xaxis.range")

    whole, label = shown_range(), rightmost(crowd)
    crowd.locator(f"{MAP} [data-title='Zoom in']").click()
    zoomed = wait_until(lambda: shown_range() != whole and shown_range())
    box = crowd.get_by_role("textbox", name="Find a category")
    box.fill(label.lower())
    box.press("Enter")
    wait_until(lambda: lit(crowd) == with_neighbours(run, label))
    assert shown_range() == pytest.approx(zoomed)


def test_a_lasso_selects(crowd):
    lasso(crowd, [label := rightmost(crowd)])
    wait_until(lambda: len(lit(crowd)) < 50)
    assert label in lit(crowd)
    expect(crowd.get_by_text(f"{len(lit(crowd))} selected")).to_be_visible()
