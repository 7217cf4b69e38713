import pandas as pd
import pytest
from playwright.sync_api import expect

import embedder
from embedder.library import Library
from tests.browser.driving import (
    MAP,
    choose,
    click_point,
    labels,
    lasso,
    lit,
    points,
    press,
    settle,
    switch,
    wait_until,
)


@pytest.fixture
def weekdays(page, server, bikes_run):
    page.goto(server.url("maps", run=bikes_run.id, column="weekday"))
    expect(labels(page)).to_have_count(7)
    settle(page)
    return page


def downloaded(page, trigger):
    with page.expect_download() as download:
        trigger.click()
    return download.value


def test_search_lists_the_neighbours_and_dims_the_rest(weekdays):
    choose(weekdays, "Find a category", "Sat")
    expect(weekdays.get_by_text("Nearest to Sat")).to_be_visible()
    expect(weekdays.get_by_test_id("glide-cell-0-0").first).to_have_text("Sun")
    wait_until(lambda: len(lit(weekdays)) == 3)
    assert {"Sat", "Sun"} < lit(weekdays) and len(points(weekdays)) == 7


def test_a_click_does_the_same(weekdays):
    click_point(weekdays, "Sun")
    expect(weekdays.get_by_text("Nearest to Sun")).to_be_visible()
    expect(weekdays.get_by_test_id("glide-cell-0-0").first).to_have_text("Sat")


def test_a_lasso_fills_a_table_and_can_be_isolated(weekdays):
    lasso(weekdays, ["Sat", "Sun"])
    expect(weekdays.get_by_text("2 selected")).to_be_visible()
    settle(weekdays)
    table = downloaded(weekdays, weekdays.get_by_test_id("stDownloadButton").get_by_role("button"))
    assert pd.read_csv(table.path())["category"].tolist() == ["Sat", "Sun"]
    press(weekdays, "Isolate")
    expect(labels(weekdays)).to_have_count(2)
    expect(weekdays.locator(f"{MAP} .xtitle")).to_have_text(["PC1 (100% of variance)"])


def test_two_categories_are_compared_by_hour(weekdays):
    weekdays.get_by_role("tab", name="Why do these differ?").click()
    for label, day in (("First", "Sat"), ("Second", "Mon")):
        settle(weekdays)
        choose(weekdays, label, day)
    expect(weekdays.get_by_text("Against Mon, Sat stands highest when hour is")).to_be_visible()
    expect(weekdays.locator(".st-key-difference .legendtext")).to_have_text(["Sat", "Mon"])


def test_a_look_up_file_colours_the_map(weekdays):
    weekdays.get_by_role("tab", name="Add a look-up").click()
    content = b"weekday,kind\nSat,rest\nSun,rest\nMon,work\n"
    file = {"name": "kinds.csv", "mimeType": "text/csv", "buffer": content}
    weekdays.locator("input[type=file]").set_input_files(file)
    press(weekdays, "Add it, and colour the map by it")
    expect(weekdays.locator(f"{MAP} .legendtext")).to_have_text(["rest", "work", "(none)"])


def test_a_saved_picture_carries_its_verdict(weekdays):
    weekdays.get_by_role("button", name="Picture").first.click()
    camera = weekdays.locator(".st-key-picture .modebar-btn")
    assert downloaded(weekdays, camera).path().read_bytes().startswith(b"\x89PNG")
    switch(weekdays, "SVG")
    weekdays.wait_for_function(
        "document.querySelector('.st-key-picture .js-plotly-plot')"
        "?._context?.toImageButtonOptions.format == 'svg'"
    )
    assert "weekday matters" in downloaded(weekdays, camera).path().read_text()


def test_japanese_and_chinese_labels_show_in_2d_and_3d(page, server, shops, small):
    cities = dict(
        zip(shops["store"][:6], ["東京", "大阪", "さっぽろ", "北京", "上海", "广州"], strict=True)
    )
    run = embedder.train(
        shops.assign(store=shops["store"].map(cities)), "sales", library=False, **small
    )
    Library(server.library).add(run)
    for dims, shown in ((2, labels(page)), (3, page.locator(f"{MAP} .annotation-text"))):
        page.goto(server.url("maps", run=run.id, column="store", dims=dims))
        expect(shown).to_have_count(6)
        assert set(shown.all_text_contents()) == set(cities.values())
