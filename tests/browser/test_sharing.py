import csv

import pytest

from embedder.exports.report import report_html
from embedder.runs.library import Library
from tests.browser.driving import (
    MAP,
    click_point,
    expect,
    labels,
    lasso,
    lit,
    points,
    press,
    query,
    settle,
    switch,
    upload,
    wait_for_address,
    wait_until,
)
from tests.paths import FIXTURES

with (FIXTURES / "inputs/awkward-labels.csv").open() as file:
    AWKWARD = [row[0] for row in csv.reader(file)][1:]
MARKUP = "a[href='x'], svg a, img[src$='x.png'], .katex"


def test_a_report_works_from_disk_with_no_network(visitor, server, bikes_run, tmp_path):
    author = visitor()
    author.goto(server.url("maps", run=bikes_run.id, column="weekday", view="pattern"))
    expect(labels(author)).to_have_count(7)
    author.get_by_role("button", name="Link").first.click()
    author.get_by_label("Name this view").fill("The weekend")
    press(author, "Save the view")
    expect(author.get_by_text("Saved. It is on the Share page")).to_be_visible()
    author.goto(server.url("share", run=bikes_run.id))
    with author.expect_download() as download:
        author.get_by_role("button", name="Download the report").click()
    download.value.save_as(path := tmp_path / "report.html")

    reader, requests = visitor(offline=True), []
    reader.on("request", lambda request: requests.append(request.url))
    reader.goto(path.as_uri())
    section = reader.locator("#map-1")
    expect(section.locator("h2")).to_have_text("The weekend")
    expect(labels(reader, "#map-1")).to_have_count(7)
    section.locator(".stage").scroll_into_view_if_needed()
    click_point(reader, "Fri", f"#map-1 {MAP}")
    expect(section.get_by_text("Nearest to Fri")).to_be_visible()
    assert requests == [path.as_uri()]


def test_a_link_shows_the_same_picture_after_a_restart(visitor, own_server, bikes_run):
    mine = visitor()
    mine.goto(own_server.url("maps", run=bikes_run.id, column="weekday", colour="group"))
    for name, part in (("Learned pattern", "pattern"), ("t-SNE", "tsne")):
        expect(labels(mine)).to_have_count(7)
        switch(mine, name)
        wait_until(lambda part=part: mine.wait_for_timeout(1) or part in query(mine).values())
    expect(mine.locator(f"{MAP} .caption")).to_contain_text("This t-SNE picture")
    settle(mine)
    lasso(mine, ["Sat", "Sun"])
    press(mine, "Zoom out")
    wait_for_address(mine, "selection", "zoom", "tool")
    link, picture = mine.url, points(mine)
    mine.close()
    own_server.stop()
    own_server.start()

    theirs = visitor()
    theirs.goto(link)
    expect(labels(theirs)).to_have_count(7)
    expect(theirs.locator(f"{MAP} .legend .key")).to_have_text(["Mon to Fri", "Sat and Sun"])
    for label, point in points(theirs).items():
        for part in ("x", "y", "left", "top"):
            assert point[part] == pytest.approx(picture[label][part], abs=0.1)
    assert lit(theirs) == {"Sat", "Sun"}
    expect(theirs.get_by_role("button", name="Lasso")).to_have_attribute("aria-pressed", "true")


def test_awkward_labels_are_no_markup_in_the_overview(page, server, awkward_run):
    page.goto(server.url("overview", run=awkward_run.id))
    expect(labels(page).first).to_be_attached()
    settle(page)
    expect(page.locator(MARKUP)).to_have_count(0)


def test_awkward_labels_show_as_typed_in_the_report(page, awkward_run, tmp_path):
    html = report_html(awkward_run, columns=["item (kind)"], title=AWKWARD[3], notes=AWKWARD[1])
    (path := tmp_path / "report.html").write_text(html)
    page.goto(path.as_uri())
    expect(page.locator("h1")).to_have_text(AWKWARD[3])
    assert sorted(page.locator(".categories td:first-child").all_text_contents()) == sorted(AWKWARD)
    expect(page.locator(MARKUP)).to_have_count(0)


def test_a_run_is_renamed_and_then_deleted_after_confirming(page, server, shops_run):
    library = Library(server.library)
    library.add(shops_run)
    page.goto(server.url("library"))
    page.locator(f".st-key-rename-{shops_run.id} button").click()
    page.get_by_role("textbox", name="Name").fill(AWKWARD[2])
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_text(AWKWARD[2], exact=True)).to_be_visible()
    page.locator(f".st-key-delete-{shops_run.id} button").click()
    expect(page.get_by_text("will go for good")).to_be_visible()
    assert shops_run.id in library
    press(page, "Delete for good")
    expect(page.get_by_text(AWKWARD[2], exact=True)).to_have_count(0)
    assert shops_run.id not in library


def test_the_evaluation_runs_in_the_background(page, server, shops_csv):
    page.goto(server.url())
    upload(page, shops_csv)
    expect(page.get_by_text("600 rows, 4 columns")).to_be_visible()
    page.goto(server.url("evaluate"))
    press(page, "Compare")
    expect(page.get_by_text("Fold 1")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("Cancelled.")).to_be_visible()
