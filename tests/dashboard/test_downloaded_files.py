"""What the files that pages hand over contain.

tests/browser/test_downloads.py checks that each one arrives, and matches the screen.
"""

import io

import numpy as np
import pandas as pd
import pytest
import streamlit as st

import embedder
from benchmarks import leavers
from embedder.dashboard.maps.links import to_query
from embedder.runs.map_state import MapState
from tests.dashboard.acting import press, text, upload, visit


@pytest.fixture
def download(monkeypatch):
    """Press a page's button, with a panel open if one is named, and return the file."""
    files = []
    monkeypatch.setattr(st, "download_button", lambda _, data, *a, **k: files.append(data))

    def pressed(page, label="Download as CSV", panel=None):
        if panel:
            page.session_state["panel"] = panel
        press(page, label)
        return io.BytesIO(files[-1])

    return pressed


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def test_a_shuffled_part_of_the_training_table_is_cross_fitted(
    open_page, shops_run, shops, download
):
    part, page = shops.sample(100, random_state=0), open_page("predict", shops_run)
    page.file_uploader[0].upload("part.csv", part.to_csv(index=False).encode()).run()
    labelled(page.radio, "Add to the rows").set_value(True).run()
    assert "have not seen the targets of those rows" in text(page)
    written, expected = pd.read_csv(download(page)), shops_run.transform(shops).loc[part.index]
    np.testing.assert_allclose(written[list(expected)], expected, atol=1e-5)


def test_the_response_table_has_the_selected_categories_and_the_chosen_figures(
    open_page, library, shops_run, download
):
    library.add(shops_run)
    state = MapState(column="store", selection=("007", "12"))
    page = open_page("maps", **to_query(shops_run, state))
    page.session_state["panel"] = "Response table"
    assert labelled(page.run().selectbox, "Across").value == "sky"
    labelled(page.button_group, "Figures").set_value("Adjusted")
    file = download(page, panel="Response table")
    table = pd.read_csv(file, dtype={"category": str}).set_index("category")
    assert (sorted(table.index), list(table)) == (["007", "12"], ["rows", "all", "rain", "sun"])
    adjusted = shops_run.profile("store", "sky").pivot(index="category", columns="level")
    assert table["sun"].tolist() == pytest.approx(adjusted["adjusted"]["sun"][table.index].tolist())


def test_the_response_table_of_segments_names_them(open_page, shops_run, download):
    page = open_page("segments", shops_run)
    page.session_state["panel"] = "Response table"
    assert "Click a heading to sort" in text(page.run())
    table = pd.read_csv(download(page, panel="Response table"))
    assert set(table["segment"]) == set(shops_run.segments("store")["name"])


def test_compare_goes_from_the_earlier_run_to_the_later(
    open_page, library, shops_run, shops, small, download
):
    def check_change(direction, order, start, end):
        row = pd.read_csv(download(page), dtype=str).set_index("category").loc["007"]
        word, size = row["how"].split()
        assert (word, float(size)) == (direction, pytest.approx(20, abs=1))
        assert row["from"].startswith(start.name) and row["to"].startswith(end.name)
        assert f"From **{row['from']}** to **{row['to']}**: {order}." in text(page)

    fallen = shops.assign(sales=shops["sales"] - 20 * (shops["store"] == "007"))
    later = embedder.train(fallen, "sales", target_scale="linear", library=False, **small)
    library.add(shops_run)
    for shown, other in ((later, shops_run), (shops_run, later)):
        page = open_page("compare", shown, column="store", **{"with": other.id})
        check_change("down", "the earlier run to the later", shops_run, later)
    page = open_page("compare", **press(page, "Swap").query_params)
    check_change("up", "the later run to the earlier", later, shops_run)


def test_the_library_downloads_the_whole_run_and_marks_a_copy(
    open_page, library, shops_run, download
):
    library.add(shops_run)
    page = open_page("library")
    labelled(page.text_input, "Search").input(shops_run.id).run()
    whole = shops_run.from_file(download(page, "Download").read())
    assert whole.id == shops_run.id
    assert whole.vectors("store").equals(shops_run.vectors("store"))
    library.add(copy := shops_run.share())
    assert text(open_page("library")).count("Copy to share, not the whole run") == 1
    page = open_page("compare", copy, **{"with": shops_run.id})
    [direction] = [line for line in text(page).splitlines() if "earlier run to the later" in line]
    assert "Copy of sales" in direction
    chooser = labelled(page.selectbox, "Run")
    assert chooser.options[chooser.index].startswith("Copy of sales")


def test_a_payroll_goes_from_upload_to_a_report_that_shows_nobody(
    open_page, jobs_at_once, download
):
    def marked():
        return labelled(page.multiselect, "Columns that name people")

    table = leavers.payroll(0, n_months=6).to_csv(index=False).encode()
    page = visit(upload(open_page("data"), table, "payroll.csv"), "tag")
    assert marked().value == ["employee"]
    labelled(page.selectbox, "Target: what should be explained?").select("pay").run()
    for key, value in (("epochs", 5), ("members", 2)):
        page.number_input(key).set_value(value).run()
    assert "Always guessing" in text(press(page, "Train"))
    visit(page, "share")
    assert marked().value == ["employee"]
    [notice] = [line for line in text(page).splitlines() if "of under 5 people" in line]
    assert "240 of employee" in notice
    report = download(page, "Download the report").read().decode()
    assert "Support" in report and "Legal" not in report and "E0020" not in report
    assert "of under 5 rows" in text(marked().set_value([]).run())
    assert b"Legal" in download(page, "Download the report").read()
