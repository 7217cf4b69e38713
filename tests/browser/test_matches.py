"""The Matches page, with a list as people paste it."""

from tests.browser.driving import expect, painted, points, press, settle


def test_a_list_on_one_line_is_matched_and_the_map_keeps_its_zoom(page, server, run):
    page.goto(server.url("matches", run=run.id))
    points(page)
    settle(page)
    press(page, "Zoom out")
    zoom = painted(page, "drawing.state.zoom")
    page.get_by_label("Test categories").fill("007 8 99")
    press(page, "Find controls")
    expect(page.get_by_text('no such category: "99".')).to_be_visible()
    expect(page.locator(".legend .key").first).to_have_text("test")
    colours = {label: point["colour"] for label, point in points(page).items()}
    assert {label for label in colours if colours[label] == colours["007"]} == {"007", "8"}
    assert painted(page, "drawing.state.zoom") == zoom is not None
