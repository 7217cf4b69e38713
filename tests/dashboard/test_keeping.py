"""Library, Share, Predict and Evaluate: they do what they show, and lose nothing."""

import io
from dataclasses import replace

import pandas as pd
import pytest
import streamlit as st

import embedder
from embedder.errors import Cancelled
from embedder.runs.annotations import Annotations, SavedView
from embedder.runs.map_state import MapState
from tests.dashboard.acting import buttons, press, text, upload, visit, widget


def view(name, column="store", **state):
    return SavedView(name=name, state=MapState(column=column, **state))


def annotated(run, **annotations):
    return replace(run, annotations=Annotations(**annotations))


@pytest.fixture
def made(monkeypatch):
    """The contents of the last file that a page handed over."""
    files = []
    monkeypatch.setattr(st, "download_button", lambda _, data, *a, **k: files.append(data))
    return lambda: files[-1].decode()


def test_importing_a_run_that_is_there_says_what_was_merged(open_page, library, shops_run):
    library.add(annotated(shops_run, name="Mine", notes="Spring.\nMine.", views=(view("A"),)))
    theirs = annotated(
        shops_run, name="Theirs", notes="Spring.\nTheirs.", views=(view("A", "sky"), view("B"))
    )
    page = open_page("library")
    for outcome in ("It gained notes and 2 saved views", "The file has nothing to add"):
        page.file_uploader[0].upload("theirs.embedder", theirs.to_bytes()).run()
        assert text(page, "success") == f"That run is here already, as “Mine”. {outcome}."
    kept = library.load(shops_run.id).annotations
    assert kept.notes == "Spring.\nMine.\n\nTheirs."
    assert [saved.name for saved in kept.views] == ["A", "A (2)", "B"]


def test_emptied_notes_stay_out_of_the_report(open_page, shops_run, made):
    page = open_page("share", annotated(shops_run, notes="Not for the board"))
    press(page, "Download the report")
    assert "Not for the board" in made()
    page.text_area[0].input("")
    press(page, "Download the report")
    assert "Not for the board" not in made()


def test_one_column_brings_only_its_own_saved_views(open_page, shops_run, made):
    views = (view("Of the stores"), view("Of the sky", "sky"))
    page = open_page("share", annotated(shops_run, views=views))
    page.multiselect("share-columns").select("sky").run()
    assert widget(page, "share-views").value == ["Of the sky"]
    press(page, "Download the report")
    assert "Of the sky" in made() and "Of the stores" not in made()


def test_a_view_of_small_categories_only_is_left_out_with_a_note(open_page, bikes_run, made):
    weather = bikes_run.column("weather")
    rarest = weather.labels[weather.counts.argmin()]
    page = open_page(
        "share", annotated(bikes_run, views=(view("Storms", "weather", isolated=(rarest,)),))
    )
    page.multiselect("share-columns").select("weather")
    page.number_input("share-min_rows").set_value(int(weather.counts.min()) + 1)
    press(page, "Download the report")
    assert "Storms" not in made()
    assert 'are left out too: "Storms".' in text(page, "caption")


def test_the_choices_on_share_outlast_a_reload(open_page, shops_run):
    page = open_page("share", shops_run)
    page.text_input("share-title").input("Spring").run()
    page.number_input("share-min_rows").set_value(20).run()
    again = open_page("share", shops_run, beside=page)
    assert again.text_input("share-title").value == "Spring"
    assert again.number_input("share-min_rows").value == 20


def test_a_replaced_file_of_new_rows_can_be_had_back(open_page, shops_run):
    page = open_page("predict", shops_run)
    page.file_uploader[0].upload("good.csv", b"price,sky,store\n5,rain,007\n").run()
    assert page.file_uploader[0].upload("bad.csv", b"a,b\n1,2\n").run().error
    assert "good.csv has 1 row." in text(press(page, "Undo"))


def test_predictions_of_a_log_target_can_be_had_as_averages(open_page, shops_csv, small, made):
    run = embedder.train(
        shops_csv, "sales", target_scale="log", loss="squared", library=False, **small
    )
    page = open_page("predict", run)
    page.file_uploader[0].upload("new.csv", shops_csv.read_bytes()).run()
    assert "typical" in text(page, "caption") and "“Averages”" in text(page, "caption")
    typical = page.dataframe[0].value["prediction"]
    means = page.toggle("predict-mean").set_value(True).run().dataframe[0].value["prediction"]
    expected = run.predict(shops_csv, mean=True)["prediction"]
    assert means.tolist() == pytest.approx(expected[:200].tolist(), rel=1e-5)
    assert not means.equals(typical)
    press(page, "Download as CSV")
    saved = pd.read_csv(io.StringIO(made()))["prediction"]
    assert saved[:200].tolist() == pytest.approx(means.tolist(), rel=1e-5)


def test_a_cancelled_evaluation_leaves_the_finished_one(
    open_page, shops_csv, jobs_at_once, monkeypatch
):
    page = visit(upload(open_page("data"), shops_csv.read_bytes()), "tag")
    for key, value in (("epochs", 2), ("members", 1)):
        page.number_input(key).set_value(value).run()
    visit(page, "evaluate").number_input("n_folds").set_value(2).run()
    grid = press(page, "Compare").dataframe[0].value

    def cancelled(*arguments, **options):
        raise Cancelled

    monkeypatch.setattr("embedder.analysis.evaluation.evaluate", cancelled)
    assert "Cancelled." in text(press(page, "Compare again"), "info")
    assert page.dataframe[0].value.equals(grid)
    assert visit(visit(page, "tag"), "evaluate").number_input("n_folds").value == 2
    assert not page.warning
    visit(upload(page, shops_csv.read_bytes(), "other.csv"), "evaluate")
    assert "This result is for sales in mine.csv" in text(page, "warning")


def test_a_read_only_server_says_why_it_cannot_train(open_page, monkeypatch):
    monkeypatch.setenv("EMBEDDER_READ_ONLY", "1")
    page = open_page("train")
    assert page.title[0].value == "This server is read-only" and not buttons(page)
    assert page.get("page_link")[0].label == "Go to the library"
