"""What is on the screen reads right: figures in a grid, and headers on a phone."""

import pytest

from embedder.analysis.profiles import profile
from embedder.runs.library import Library
from tests.browser.driving import expect, points, settle, wait_until

PHONE = {"width": 390, "height": 800}
# A grid is a canvas, so its text is noted as it is drawn.
NOTE_DRAWN_TEXT = """
    window.drawn = new Set();
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
        drawn.add(text);
        fillText.call(this, text, ...place);
    };
"""


@pytest.mark.parametrize(
    ("name", "worded"),
    [("bikes_run", "{:.0f}".format), ("binary_run", lambda share: f"{round(100 * share, 2):g}%")],
)
def test_a_grid_rounds_its_figures(page, server, request, name, worded):
    Library(server.library).add(run := request.getfixturevalue(name))
    page.add_init_script(NOTE_DRAWN_TEXT)
    page.goto(server.url("maps", run=run.id, column="weekday"))
    page.get_by_test_id("stDataFrame").scroll_into_view_if_needed()
    wait_until(lambda: page.evaluate("drawn.has('Sat')"))
    means = profile(run.column("weekday")).actual
    assert {worded(float(mean)) for mean in means} <= set(page.evaluate("[...drawn]"))


def test_the_page_does_not_show_through_the_header_on_a_phone(page, server, bikes_run):
    page.set_viewport_size(PHONE)
    page.goto(server.url("maps", run=bikes_run.id, column="weekday"))
    points(page)
    settle(page)
    expect(page.get_by_test_id("stHeaderLogo")).to_be_visible()
    logo_and_arrows = {"x": 0, "y": 0, "width": 200, "height": 38}
    at_the_top = page.screenshot(clip=logo_and_arrows)
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 150)")
    assert page.screenshot(clip=logo_and_arrows) == at_the_top


def test_a_reports_header_breaks_no_name_on_a_phone(page, command, bikes_run, tmp_path):
    bikes_run.save(run_file := tmp_path / "bikes.embedder")
    command("report", run_file, "--out", path := tmp_path / "report.html")
    page.set_viewport_size(PHONE | {"width": 320})
    page.goto(path.as_uri())
    n_lines = "link => link.getClientRects().length"
    assert page.locator("header").get_by_role("link", name="weekday").evaluate(n_lines) == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
