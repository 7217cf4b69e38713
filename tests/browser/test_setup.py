"""Slips and second thoughts that only a browser can make: grids, tabs, history and quick clicks."""

import re
from contextlib import suppress

import pytest
from playwright.sync_api import Error

from embedder.runs.annotations import SavedView
from embedder.runs.library import Library
from embedder.runs.map_state import MapState
from tests.browser.driving import (
    button,
    choose,
    expect,
    go,
    press,
    settle,
    unfold,
    upload,
    wait_until,
)

FIRST_CELL = {"x": 20, "y": 50}
OWN_IMAGE = re.compile("^data:image")


def tag(page, server, path):
    page.goto(server.url())
    upload(page, path)
    expect(page.get_by_test_id("stMarkdown").filter(has_text=path.name).first).to_be_visible()
    settle(page)
    press(page, "Next: tag the columns")
    expect(page.get_by_role("button", name="Train", exact=True)).to_be_visible()
    settle(page)


def set_role(page, row, role):
    grid = page.get_by_test_id("stDataFrame").first
    cell = grid.get_by_test_id(f"glide-cell-1-{row}")
    expect(cell).to_be_attached()
    settle(page)
    selected = grid.locator("td[aria-selected=true]")

    # The canvas can miss a scripted click, so the click only has to select some cell.
    def has_selection():
        grid.hover(position=FIRST_CELL)
        page.wait_for_timeout(100)
        grid.click(position=FIRST_CELL, delay=50)
        with suppress(Error):
            selected.wait_for(state="attached", timeout=2000)
        return selected.count()

    if not selected.count():
        wait_until(has_selection)
    while (place := selected.get_attribute("id")) != f"glide-cell-1-{row}":
        across, down = map(int, place.split("-")[2:])
        page.keyboard.press("ArrowDown" if down < row else "ArrowUp" if across else "ArrowRight")
        expect(selected).not_to_have_id(place)
    page.keyboard.press("Enter")
    page.get_by_role("option", name=role, exact=True).click()
    expect(cell).to_have_text(role)


def test_a_role_that_is_changed_back_is_trained(page, server, shops_csv):
    tag(page, server, shops_csv)
    train = page.get_by_role("button", name="Train", exact=True)
    set_role(page, 1, "date")
    expect(train).to_be_disabled()
    set_role(page, 1, "categorical")
    expect(train).to_be_enabled()
    unfold(page, "Expert settings")
    widths = page.get_by_test_id("stDataFrame").nth(1).get_by_test_id("glide-cell-0-0")
    for role, first_embedded in (("ignore", "sky"), ("categorical", "store")):
        set_role(page, 0, role)
        expect(widths).to_have_text(first_embedded)
    page.get_by_label("Epochs", exact=True).fill("2")
    train.click()
    expect(page.get_by_role("button", name="Overview of all columns")).to_be_visible()
    library = Library(server.library)
    run = library.load(library.listing().entries[0].id)
    library.delete(run.id)
    assert (run.columns, run.manifest.settings.epochs) == (["store", "sky"], 2)


def test_train_in_one_tab_notices_an_upload_in_another(page, server, shops_csv, samples):
    tag(page, server, shops_csv)
    tag(page.context.new_page(), server, samples / "bikes.csv")
    press(page, "Train")
    expect(page.get_by_text("Another tab has changed your table")).to_be_visible()
    expect(page.get_by_text("bikes.csv, 8,645 rows")).to_be_visible()
    go(page, "Train")
    expect(page.get_by_text("Nothing is training")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "form", "choices", "numbers"),
    [
        (
            "Tag",
            "Expert settings",
            {"Validate by time or group": "sky", "Loss": "absolute"},
            {"Epochs": "7", "Members": "2"},
        ),
        (
            "Data",
            "Change how the file is read",
            {"Separator": "comma", "Date order": "day first"},
            {"Header row": "1"},
        ),
    ],
    ids=["settings", "reading"],
)
def test_a_choice_is_kept_and_can_go_back_to_automatic(
    page, server, shops_csv, name, form, choices, numbers
):
    def come_back():
        go(page, "Train")
        go(page, name)
        unfold(page, form)

    def box(label):
        return page.locator(f"input[aria-label$='{label}']")

    tag(page, server, shops_csv)
    come_back()
    for label, option in choices.items():
        choose(page, label, option)
        settle(page)
    for label, number in numbers.items():
        box(label).fill(number)
        box(label).press("Enter")
        settle(page)
    come_back()
    for label, value in (choices | numbers).items():
        expect(box(label)).to_have_value(value)
        widget = page.get_by_test_id("stElementContainer").filter(has=box(label))
        widget.get_by_role("button", name="Clear value").click()
        settle(page)
    come_back()
    for label in choices | numbers:
        expect(box(label)).to_have_value("")


def test_back_from_the_first_page_leaves_and_nothing_comes_from_outside(page, server):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(server.url())
    expect(page.get_by_role("button", name="Use bikes")).to_be_visible()
    expect(page.locator("link[rel~=icon]")).to_have_attribute("href", OWN_IMAGE)
    page.go_back()
    assert page.url == "about:blank"
    page.go_forward()
    for name in ("Tag", "Overview", "Model", "Share", "Library"):
        go(page, name)
        expect(page.locator("link[rel~=icon]")).to_have_attribute("href", OWN_IMAGE)
    page.get_by_role("button", name="Navigate to home page").click()
    expect(page.get_by_role("button", name="Use bikes")).to_be_visible()
    settle(page)
    page.go_back()
    expect(page.get_by_role("heading", name="Library")).to_be_visible()
    assert all(url.startswith((server.url(), "data:", "blob:")) for url in requests)


@pytest.fixture
def sharing(page, server, shops_run):
    library = Library(server.library)
    library.add(shops_run)
    views = tuple(SavedView(name=name, state=MapState(column="store")) for name in "ABC")
    private = {"views": views, "notes": "Not for the board"}
    library.annotate(shops_run.id, lambda now: now.model_copy(update=private))
    page.goto(server.url("share", run=shops_run.id))
    expect(page.get_by_role("button", name="Remove", exact=True)).to_have_count(3)
    settle(page)
    yield lambda: [view.name for view in library.load(shops_run.id).annotations.views]
    library.delete(shops_run.id)


def test_a_double_click_removes_one_view_and_it_can_be_restored(page, sharing):
    page.get_by_role("button", name="Remove", exact=True).first.hover()
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        expect(page.get_by_role("button", name="Undo")).to_be_visible()
        settle(page)
    assert sharing() == ["B", "C"]
    button(page, "Undo").click()
    expect(page.get_by_role("button", name="Remove", exact=True)).to_have_count(3)
    assert sharing() == ["A", "B", "C"]


def test_a_title_outlasts_a_visit_to_the_maps(page, sharing):
    page.get_by_label("Title").fill("Shops in spring")
    go(page, "Maps")
    go(page, "Share")
    expect(page.get_by_label("Title")).to_have_value("Shops in spring")
