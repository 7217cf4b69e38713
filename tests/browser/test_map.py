"""The map itself. Every test runs on the Maps page and in a report that is opened from disk."""

import csv
import json
from dataclasses import replace
from functools import partial
from itertools import combinations, cycle

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.analysis import figure_text
from embedder.analysis.neighbours import neighbours
from embedder.analysis.profiles import profile
from embedder.dashboard.maps.links import to_query
from embedder.exports.report import map_html
from embedder.exports.shared_copy import shared_copy
from embedder.runs.annotations import Annotations
from embedder.runs.library import Library
from embedder.runs.map_state import MapState
from sample_data import stores
from tests.browser.driving import (
    MAP,
    click_point,
    downloaded,
    expect,
    find,
    labels,
    lasso,
    lit,
    painted,
    points,
    press,
    query,
    settle,
    wait_until,
)
from tests.paths import FIXTURES

with (FIXTURES / "inputs/awkward-labels.csv").open() as file:
    AWKWARD = [row[0] for row in csv.reader(file)][1:]
MARKUP = "a[href='x'], svg a, img[src$='x.png'], .katex"


def wait_until_painted(page):
    painted(page, "true")


@pytest.fixture(params=["page", "report"])
def open_map(request, page, server, tmp_path):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))

    def opened(run, **fields):
        state = MapState(**fields)
        if request.param == "report":
            (path := tmp_path / f"{state.column[:3]}{state.dims}.html").write_text(
                map_html(run, state)
            )
            page.goto(path.as_uri())
        else:
            Library(server.library).add(run)
            page.goto(server.url("maps", **to_query(run, state)))
        page.locator(f"{MAP} .stage").scroll_into_view_if_needed()
        wait_until_painted(page)
        if request.param == "page":
            settle(page)
        return page

    yield opened
    assert not errors


@pytest.fixture(scope="module")
def crowd():
    """Enough stores for WebGL, each with a name from a look-up."""
    table = stores.generate(n_rows=60_000, n_stores=1_800).table
    run = embedder.train(table, "sales", preset="fast", epochs=3, library=False)
    names = {label: f"Café número {label[1:]}" for label in run.column("store").labels}
    return replace(run, annotations=Annotations(lookups={"store": {"name": names}}))


def is_report(page):
    return page.url.startswith("file:")


def shown_run(page, run):
    """A report shows the copy to share, whose figures are rounded."""
    return shared_copy(run) if is_report(page) else run


def listed(page):
    return page.locator(".neighbours tbody button")


def shown_labels(page):
    # As one text, since Playwright takes seconds to hand over thousands of values.
    script = "JSON.stringify(drawing.arrangement.shown.map(code => drawing.data.labels[code]))"
    return set(json.loads(painted(page, script)))


def saved(page, kind):
    button = page.get_by_role("button", name=f"Save as {kind}")
    if page.context.browser.browser_type.name != "firefox":
        return downloaded(page, button).path().read_bytes()
    # Firefox's driver tells of no download, so the file is read as the browser is handed it.
    page.evaluate("""() => {
        const original = (window.original ??= URL.createObjectURL);
        window.file = null;
        URL.createObjectURL = blob => original((window.file = blob));
    }""")
    button.click()
    page.wait_for_function("!!window.file")
    return bytes.fromhex(page.evaluate("async () => (await file.bytes()).toHex()"))


def check_labels_are_whole_and_apart(page):
    wait_until_painted(page)
    script = """all => all.map(label => {
        const { x, y, width, height } = label.getBBox();
        return { left: x, top: y, right: x + width, bottom: y + height };
    })"""
    boxes, stage = labels(page).evaluate_all(script), page.locator(".stage").bounding_box()
    for box in boxes:
        assert box["left"] >= -1 and box["right"] <= stage["width"] + 1
        assert box["top"] >= -1 and box["bottom"] <= stage["height"] + 1
    for one, other in combinations(boxes, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        # Browsers round a line's box outwards, by up to a pixel on each side.
        assert min(across, down) <= 2


def test_a_category_is_found_by_keys_or_a_click_and_gets_its_card(open_map, bikes_run, samples):
    page = open_map(bikes_run, column="weekday")
    column = shown_run(page, bikes_run).column("weekday")
    find(page, "sat")
    near = neighbours(column, "effect", "Sat")
    expect(listed(page)).to_have_text(near["category"].tolist())
    expect(page.locator(".neighbours td:nth-child(2)")).to_have_text(near["difference"].tolist())
    assert lit(page) == {"Sat", *near["category"][:2]}

    rows = pd.read_csv(samples / "bikes.csv").query("weekday == 'Sat'")["bikers"]
    overall = pd.read_csv(samples / "bikes.csv")["bikers"].mean()
    found, code, mean = profile(column), column.code("Sat"), rows.mean()
    if is_report(page):
        mean = found.actual[code]
    adjusted, low, high = (
        figure_text.figure(column.target, part[code], found.margin[code])
        for part in (found.adjusted, found.low, found.high)
    )
    # The copy's mean can end in a half, which a browser rounds up.
    figures = [f"{len(rows):,}", str(int(mean + 0.5)), f"{adjusted} ({low} to {high})"]
    ratios = (part[code] / overall for part in (found.adjusted, found.low, found.high))
    figures.append("×{:.2f} ({:.2f} to {:.2f})".format(*ratios))
    expect(page.locator(".card dd")).to_have_text(figures)
    expect(page.locator(".response figcaption").first).to_have_text("By hour")

    for key in ("Tab", "Tab", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Nearest to Sun")).to_be_visible()
    expect(listed(page).first).to_be_focused()
    click_point(page, "Fri")
    expect(page.get_by_text("Nearest to Fri")).to_be_visible()


def test_zoom_and_tool_outlast_a_lasso_and_a_new_colouring(open_map, bikes_run):
    page = open_map(bikes_run, column="weekday")
    whole = points(page)
    press(page, "Zoom out")
    zoomed = points(page)
    assert zoomed["Sun"]["left"] < whole["Sun"]["left"] - 20
    lasso(page, ["Sat", "Sun"])
    expect(page.get_by_text("2 selected")).to_be_visible()
    page.get_by_label("Colour by").select_option("group")
    expect(page.locator(".legend .key")).to_have_text(["Mon to Fri", "Sat and Sun"])
    now = points(page)
    assert now["Sat"]["colour"] == now["Sun"]["colour"] != now["Mon"]["colour"]
    assert now["Sun"]["left"] == pytest.approx(zoomed["Sun"]["left"], abs=0.1)
    assert lit(page) == {"Sat", "Sun"} and painted(page, "drawing.state.tool") == "lasso"
    drawn = page.locator(".scatterlayer .point").evaluate_all("all => all.map(e => e.style.fill)")
    assert sorted(map(drawn.count, set(drawn))) == [2, 5]


def places(page):
    """Where the points are on the stage, in pixels."""
    return np.array(painted(page, "[...pixels.x, ...pixels.y]"), float)


def drag(page, across, down):
    box = page.locator(".stage").bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 60)
    page.mouse.down()
    page.mouse.move(box["x"] + 200 + across, box["y"] + 60 + down, steps=4)
    page.mouse.up()


def roll_the_wheel(page):
    page.locator(".stage").hover()
    page.mouse.wheel(0, 100)


def swipe(page):
    box, screen = page.locator(".stage").bounding_box(), page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", "touchMove", "touchMove", "touchMove", "touchEnd"]):
        fingers = (
            [] if kind == "touchEnd" else [{"x": box["x"] + 200 + 20 * step, "y": box["y"] + 99}]
        )
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})


def camera(page):
    return painted(page, "drawing.state.camera")


def camera_in_address(page):
    return [float(number) for number in query(page).get("camera", "0").split("_")]


def turn(page, gesture):
    """Gives the points' places once the map has taken note of the gesture."""
    before, noted = places(page), camera(page)
    # Plotly's camera heeds nothing while it glides, as it does after every drawing.
    glides_until = "document.querySelector('.plot')._fullLayout.scene._scene.camera.view.lastT()"
    page.wait_for_function(f"{glides_until} < performance.now()")
    gesture()
    wait_until(lambda: camera(page) != noted)
    assert not np.allclose(places(page), before, atol=2, equal_nan=True)
    return places(page)


@pytest.fixture
def in_space(open_map, bikes_run, page):
    if page.evaluate("!document.createElement('canvas').getContext('webgl')"):
        assert page.context.browser.browser_type.name == "firefox"
        pytest.skip("Firefox has no WebGL without a screen, and 3D needs it.")
    return open_map(bikes_run, column="weekday", method="pca", dims=3)


def test_the_camera_outlasts_a_click_and_a_new_colouring_however_it_was_moved(in_space):
    page = in_space
    gestures = [
        lambda: drag(page, 50, 20),
        lambda: roll_the_wheel(page),
        # This one is let go above the map.
        lambda: drag(page, 60, -90),
        *[lambda: swipe(page)] * (page.context.browser.browser_type.name == "chromium"),
    ]
    for gesture, colour in zip(gestures, cycle(["rows", "group"])):
        turned = turn(page, gesture)
        page.get_by_label("Colour by").select_option(colour)
        np.testing.assert_allclose(places(page), turned, atol=1)
    click_point(page, "Fri")
    expect(page.get_by_text("Nearest to Fri")).to_be_visible()
    np.testing.assert_allclose(places(page), turned, atol=1)


@pytest.mark.parametrize("open_map", ["page"], indirect=True)
def test_a_link_keeps_the_angle(in_space):
    page = in_space
    # The first drag is let go above the map, and the second ends looking straight down.
    for down in (-90, 340):
        turned = turn(page, partial(drag, page, 120, down))
        wait_until(lambda: camera(page) == camera_in_address(page))
    settle(page)
    page.get_by_role("button", name="Link").click()
    expect(link := page.locator("code")).to_contain_text(query(page)["camera"])
    page.goto(link.inner_text())
    # From straight above, the stored camera stands a hair aside.
    np.testing.assert_allclose(places(page), turned, atol=5)


def test_a_crowd_has_names_and_more_labels_as_one_zooms(open_map, crowd):
    page = open_map(crowd, column="store", method="pca")
    column = shown_run(page, crowd).column("store")
    assert len(shown_labels(page)) == len(column) > 1_500
    first = set(labels(page).all_text_contents())
    assert f"Café número {column.labels[column.counts.argmax()][1:]}" in first
    check_labels_are_whole_and_apart(page)
    for _ in range(4):
        press(page, "Zoom in")
    check_labels_are_whole_and_apart(page)
    assert len(set(labels(page).all_text_contents()) - first) > 10

    label = column.labels[100]
    for typed in (label.lower(), f"cafe numero {label[1:]}"):
        page.get_by_role("combobox", name="Find a category").fill("")
        assert not lit(page)
        find(page, typed)
        assert lit(page) == {label, *neighbours(column, "effect", label)["category"]}
    page.get_by_text("Style", exact=True).click()
    page.get_by_label("Hide categories with too few rows").check()
    assert shown_labels(page) == {label, *np.array(column.labels)[~column.rare]}


def test_levels_open_ranked_and_two_categories_as_bars(open_map, shops_run, shops):
    def means(name):
        if not is_report(page):
            return shops.groupby(name)["sales"].mean()
        column = shared_copy(shops_run).column(name)
        return pd.Series(profile(column).actual, column.labels)

    page = open_map(shops_run, column="store")
    ranking = means("store").sort_values()
    expect(labels(page)).to_have_text(ranking.index.tolist())
    traces = page.locator(".plot").evaluate("plot => plot.data")
    actual = next(trace["x"] for trace in traces if trace.get("name") == "actual")
    assert actual == pytest.approx(ranking.tolist(), rel=1e-5)
    press(page, "Map")
    expect(page.locator(".axis-name").first).to_have_text("higher sales →")

    page = open_map(shops_run, column="sky")
    expect(page.locator(".barlayer .point")).to_have_count(4)
    expect(page.locator(".sentence")).to_contain_text(f"{means('sky')['sun']:.1f}")


def test_awkward_labels_stay_text_and_whole_on_a_phone(open_map, awkward_run, page):
    page.set_viewport_size({"width": 390, "height": 800})
    open_map(awkward_run, column="item (kind)", method="pca")
    expect(labels(page)).to_have_count(6)
    for shown in labels(page).all_text_contents():
        assert any(label.startswith(shown.rstrip("…")) for label in AWKWARD)
    check_labels_are_whole_and_apart(page)
    for label in AWKWARD:
        find(page, label)
        expect(page.get_by_text(f"Nearest to {label}", exact=True)).to_be_attached()
        expect(page.locator(MARKUP)).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_saved_picture_carries_its_verdict_and_warning(open_map, stores_run):
    page = open_map(stores_run, column="lottery", method="pca")
    expect(page.locator(".overlay .warning")).to_contain_text("Do not read this")
    page.get_by_label("Save the picture").click()
    png, svg = (saved(page, kind) for kind in ("PNG", "SVG"))
    assert png.startswith(b"\x89PNG") and len(png) > 20_000
    for text in ("Lottery makes little or no difference", "Do not read this", "mean sales"):
        assert text.encode() in svg


def test_a_notebooks_cell_shows_the_same_map(page, bikes_run, tmp_path):
    cell = embedder.plot(bikes_run, "Weekday", view="pattern")._repr_html_()
    (path := tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{cell}", "utf-8")
    page.goto(path.as_uri())
    frame = page.frame_locator("iframe")
    expect(labels(frame)).to_have_count(7)
    find(frame, "sat")
    expect(listed(frame).first).to_have_text("Sun")
    with pytest.raises(embedder.EmbedderError, match="method must be one of 'auto', 'pca', 'tsne'"):
        embedder.plot(bikes_run, "weekday", method="umap")
