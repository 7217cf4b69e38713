"""The pages, for a table and a run with no target."""

import pytest

from embedder.tables.roles import CooccurrenceRoles
from tests.dashboard.acting import buttons, edit_cell, press, shown, text, upload, visit, widget


def test_tag_suggests_the_basket_and_trains_what_it_shows(open_page, samples, orders):
    page = visit(upload(open_page("data"), (samples / "baskets.csv").read_bytes()), "tag")
    widget(page, "no-target").check().run()
    assert shown(page, "role") == {"order": "basket", "product": "categorical"}
    press(page, "Train")
    assert orders[-1].roles == CooccurrenceRoles(("product",), (), (), "order", people=())
    edit_cell(visit(page, "tag"), "role", "order", "ignore")
    assert "at least one more input" in text(page, "error") and buttons(page)["Train"].disabled
    edit_cell(page, "role", "order", "target")
    assert not widget(page, "no-target").value and widget(page, "target").value == "order"


def test_the_overview_says_what_close_means(open_page, baskets_run, survey_run):
    assert "found with the same other items" in text(open_page("overview", baskets_run))
    said = text(open_page("overview", survey_run))
    assert "look alike in age and travel" in said and "Nothing clear to add from coin" in said


@pytest.mark.parametrize("name", ["compare", "model"])
def test_a_page_that_needs_a_target_says_so_with_a_way_on(open_page, baskets_run, name):
    page = open_page(name, baskets_run)
    assert "needs a target" in text(page, "info")
    assert [link.label for link in page.get("page_link")] == [
        "See this run's maps",
        "Choose a target",
    ]


def test_predict_gives_vectors(open_page, survey_run):
    page = open_page("predict", survey_run)
    page.file_uploader[0].upload("new.csv", b"job,travel,age,coin\nA1,bus,30,p\n").run()
    expected = survey_run.vectors("job").loc["A1", "v1"]
    assert page.dataframe[0].value["job_v1"].tolist() == pytest.approx([expected], abs=1e-6)


def test_segments_are_named_and_a_link_to_another_view_still_opens(open_page, survey_run):
    page = open_page("segments", survey_run)
    assert "3 segments keep" in text(page) and "Travel bike" in str(page.table[-1].value.to_numpy())
    page = open_page("maps", survey_run, column="job", view="pattern")
    assert "differ most in age and travel" in text(page)
    assert page.query_params["view"] in ("profile", ["profile"])


def test_tag_says_that_products_are_too_rare_and_names_their_groups(open_page):
    lines = "".join(f"o{n // 3},p{n * 7 % 300},g{n * 7 % 300 // 25}\n" for n in range(900))
    page = visit(upload(open_page("data"), f"order,product,group\n{lines}".encode()), "tag")
    widget(page, "no-target").check().run()
    assert 'Only 0 of the 300 categories of "product"' in text(page, "warning")
    assert 'The coarser column "group"' in text(page, "warning")


def test_a_bad_seed_can_be_corrected_with_no_target(open_page, samples):
    page = visit(upload(open_page("data"), (samples / "baskets.csv").read_bytes()), "tag")
    widget(page, "seed").set_value(-1).run()
    widget(page, "no-target").check().run()
    assert buttons(page)["Train"].disabled
    widget(page, "seed").set_value(1).run()
    assert not buttons(page)["Train"].disabled
