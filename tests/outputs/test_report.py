from dataclasses import replace

import pytest

from embedder import EmbedderError
from embedder.outputs.report import report_html
from embedder.run.annotations import Annotations, SavedView
from embedder.run.map_state import MapState


def test_the_bike_report_has_every_map_in_under_6_mb(bikes_run):
    html = report_html(bikes_run, title="Hires <2011>", notes="A & B")
    assert len(html.encode()) < 6_000_000
    assert html.count("<section id=") == 6
    for text in ("<h1>Hires &lt;2011&gt;</h1>", "A &amp; B", "Sat and Sun stand apart", "RMSLE"):
        assert text in html


def test_small_categories_are_named_nowhere(stores_run):
    column = stores_run.column("store")
    rarest = column.labels[column.counts.argmin()]
    state = MapState(column="store", method="pca", focus=rarest, selection=(rarest,))
    run = replace(stores_run, annotations=Annotations(views=(SavedView(name="Mine", state=state),)))
    html = report_html(run, columns=["store", "weekday"], min_rows=150)
    assert "<h2>Mine</h2>" in html
    named = [f'"{label}"' in html or f">{label}<" in html for label in column.labels]
    assert named == list(column.counts >= 150)


def test_a_count_that_leaves_nothing_is_refused(shops_run):
    with pytest.raises(EmbedderError, match="Choose a lower count"):
        report_html(shops_run, min_rows=10_000)
