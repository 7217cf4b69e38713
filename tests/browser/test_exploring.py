import pandas as pd
import pytest

import embedder
from embedder.runs.library import Library
from tests.browser.driving import (
    MAP,
    choose,
    click_point,
    downloaded,
    expect,
    find,
    go,
    labels,
    lasso,
    open_list,
    painted,
    points,
    press,
    query,
    settle,
    switch,
    upload,
    wait_for_address,
)


@pytest.fixture
def weekdays(page, server, bikes_run):
    page.goto(server.url("maps", run=bikes_run.id, column="weekday"))
    expect(labels(page)).to_have_count(7)
    settle(page)
    return page


def test_a_lasso_fills_a_table_and_isolating_keeps_the_colours(weekdays):
    before = points(weekdays)
    lasso(weekdays, ["Sat", "Sun"])
    wait_for_address(weekdays, "selection")
    expect(weekdays.get_by_text("Lasso some points")).to_have_count(0)
    table = downloaded(weekdays, weekdays.get_by_role("button", name="Download as CSV").last)
    assert pd.read_csv(table.path())["category"].tolist() == ["Sat", "Sun"]
    press(weekdays, "Isolate")
    expect(labels(weekdays)).to_have_count(2)
    expect(weekdays.locator(".axis-name").first).to_have_text("100% of the differences (PC1)")
    assert all(point["colour"] == before[day]["colour"] for day, point in points(weekdays).items())
    find(weekdays, "Sat")
    expect(weekdays.locator(".neighbours tbody tr")).to_have_count(6)
    press(weekdays, "Show all")
    expect(labels(weekdays)).to_have_count(7)


def test_a_new_projection_shows_whole_and_the_card_and_a_zoom_outlast_the_page(weekdays):
    click_point(weekdays, "Sun")
    for _ in range(4):
        press(weekdays, "Zoom in")
    wait_for_address(weekdays, "zoom", "focus")
    switch(weekdays, "t-SNE")
    expect(weekdays.locator(".axis-name").first).to_have_text("t-SNE 1")
    expect(labels(weekdays)).to_have_count(7)
    switch(weekdays, "Learned pattern")
    expect(weekdays.locator(".caption")).to_contain_text("whatever their level")
    press(weekdays, "Zoom out")
    zoom = painted(weekdays, "drawing.state.zoom")
    wait_for_address(weekdays, "zoom", "focus")
    assert query(weekdays)["view"] == "pattern"
    for name in ("Overview", "Maps"):
        go(weekdays, name)
        expect(weekdays.locator(f"{MAP}.full")).to_have_count(int(name == "Maps"))
    expect(weekdays.get_by_text("Nearest to Sun")).to_be_visible()
    assert painted(weekdays, "drawing.state.zoom") == zoom


def test_a_search_outside_the_zoom_comes_into_view(weekdays):
    for _ in range(4):
        press(weekdays, "Zoom in")
    expect(labels(weekdays).filter(has_text="Sun")).to_have_count(0)
    find(weekdays, "Sun")
    expect(labels(weekdays).filter(has_text="Sun")).to_have_count(1)


def test_groups_are_named_and_any_figure_can_be_an_axis(weekdays, bikes_run):
    expect(weekdays.locator(".group-name")).to_have_text(["Mon to Fri", "Sat and Sun"])
    weekdays.get_by_text("Axes", exact=True).first.click()
    weekdays.get_by_label("Horizontal", exact=True).select_option("mean")
    expect(weekdays.locator(".axis-name").first).to_have_text("mean bikers")
    means = bikes_run.profile("weekday")["actual"].tolist()
    assert painted(weekdays, "[...drawing.arrangement.axes[0]]") == pytest.approx(means)
    assert weekdays.locator(f"{MAP} .xtick").count() >= 2


def test_a_chosen_pair_outlasts_a_search_and_another_tab(weekdays):
    weekdays.get_by_role("tab", name="Why do these differ?").click()
    for label, choice in (("First", "Sat"), ("Second", "Wed"), ("Across", "season")):
        settle(weekdays)
        choose(weekdays, label, choice)
    find(weekdays, "Tue")
    wait_for_address(weekdays, "focus")
    for tab in ("Groups", "Why do these differ?"):
        weekdays.get_by_role("tab", name=tab).click()
        settle(weekdays)
    for label, choice in (("First", "Sat"), ("Second", "Wed"), ("Across", "season")):
        expect(weekdays.get_by_role("combobox", name=label)).to_have_value(choice)


def test_two_categories_are_compared_by_hour(weekdays):
    weekdays.get_by_role("tab", name="Why do these differ?").click()
    for label, day in (("First", "Sat"), ("Second", "Mon")):
        settle(weekdays)
        choose(weekdays, label, day)
    expect(
        weekdays.get_by_text("Against Mon, Sat has relatively low bikers when hour is")
    ).to_be_visible()
    expect(weekdays.locator(".st-key-difference .legendtext")).to_have_text(
        [f"{day}, {kind}" for day in ("Sat", "Mon") for kind in ("adjusted", "actual")]
    )


def test_a_look_up_file_colours_the_map(weekdays, server, bikes_run, request):
    library = Library(server.library)
    request.addfinalizer(lambda: library.annotate(bikes_run.id, lambda _: bikes_run.annotations))
    weekdays.get_by_role("tab", name="Add a look-up").click()
    content = b"weekday,kind\nSat,rest\nSun,rest\nMon,work\n"
    file = {"name": "kinds.csv", "mimeType": "text/csv", "buffer": content}
    upload(weekdays, file)
    press(weekdays, "Add it to the map")
    expect(weekdays.locator(f"{MAP} .legend .key")).to_have_text(["rest", "work", "(none)"])


def test_japanese_and_chinese_labels_show_in_2d_and_3d(page, server, shops, small):
    cities = dict(
        zip(shops["store"][:6], ["東京", "大阪", "さっぽろ", "北京", "上海", "广州"], strict=True)
    )
    run = embedder.train(
        shops.assign(store=shops["store"].map(cities)), "sales", library=False, **small
    )
    Library(server.library).add(run)
    shown = labels(page)
    for dims in (2, 3):
        page.goto(server.url("maps", run=run.id, column="store", dims=dims))
        expect(shown).to_have_count(6)
        assert set(shown.all_text_contents()) == set(cities.values())


def test_a_list_stays_open_while_the_answer_to_the_last_choice_arrives(weekdays, server):
    weekdays.get_by_role("tab", name="Why do these differ?").click()
    choose(weekdays, "First", "Sat")
    choose(weekdays, "Second", "Mon")
    open_list(weekdays, second := weekdays.get_by_role("combobox", name="Second"))
    second.fill("Fri")
    with server.paused():
        weekdays.get_by_role("option", name="Fri", exact=True).click()
        (across := weekdays.get_by_role("combobox", name="Across")).click()
        expect(across).to_have_attribute("aria-expanded", "true")
    expect(weekdays.locator(".st-key-difference .legendtext").last).to_have_text("Fri, actual")
    settle(weekdays)
    expect(across).to_have_attribute("aria-expanded", "true")
