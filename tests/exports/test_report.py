import re
from dataclasses import replace

import pytest

from embedder import EmbedderError
from embedder.exports.report import report_html
from embedder.exports.shared_copy import what_is_left_out
from embedder.runs.annotations import Annotations, SavedView
from embedder.runs.map_state import MapState


def test_the_bike_report_has_every_map_in_under_6_mb(bikes_run):
    html = report_html(bikes_run, title="Hires <2011>", notes="A & B")
    assert len(html.encode()) < 6_000_000
    assert html.count("<section id=") == 7 and "<h2>All columns together</h2>" in html
    for text in ("<h1>Hires &lt;2011&gt;</h1>", "A &amp; B", "Sat and Sun stand apart", "RMSLE"):
        assert text in html


def test_small_categories_are_named_nowhere(stores_run):
    column = stores_run.column("store")
    rarest, largest = (column.labels[at] for at in (column.counts.argmin(), column.counts.argmax()))
    state = MapState(column="store", method="pca", selection=(rarest, largest))
    run = replace(stores_run, annotations=Annotations(views=(SavedView(name="Mine", state=state),)))
    html = report_html(run, columns=["store", "weekday"], min_rows=150)
    assert "<h2>Mine</h2>" in html
    named = [f'"{label}"' in html or f">{label}<" in html for label in column.labels]
    assert named == list(column.counts >= 150)


def test_a_count_that_leaves_nothing_is_refused(shops_run):
    with pytest.raises(EmbedderError, match="choose a lower count"):
        report_html(shops_run, min_rows=10_000)


def annotated(run, *views, notes=""):
    saved = tuple(SavedView(name=name, state=MapState(**state)) for name, state in views)
    return replace(run, annotations=Annotations(views=saved, notes=notes))


def test_empty_notes_are_no_notes_and_the_default_is_the_runs(shops_run):
    run = annotated(shops_run, notes="Not for the board")
    assert "Not for the board" in report_html(run)
    assert "Not for the board" not in report_html(run, notes="")


def test_only_the_chosen_columns_bring_their_saved_views(shops_run):
    run = annotated(shops_run, ("Stores", {"column": "store"}), ("Skies", {"column": "sky"}))
    html = report_html(run, columns=["sky"], views=["Stores", "Skies"])
    assert re.findall("<h2>(.*?)</h2>", html) == ["Skies", "sky", "Score and settings"]


def test_a_view_of_small_categories_only_is_left_out_and_its_owner_is_told(stores_run):
    column = stores_run.column("store")
    rare = tuple(column.labels[code] for code in column.counts.argsort()[:2])
    run = annotated(stores_run, ("The two smallest", {"column": "store", "isolated": rare}))
    html = report_html(run, columns=["store"], min_rows=150)
    assert "The two smallest" not in html
    assert 'are left out too: "The two smallest".' in what_is_left_out(run, 150, ["store"])[-1]
