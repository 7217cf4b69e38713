from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from embedder.analysis.flattening import fitting_perplexity, pca
from embedder.analysis.neighbours import distance_table, neighbours
from embedder.analysis.projection import project
from embedder.analysis.scene import build_scene
from embedder.figures.labels import place_labels
from embedder.figures.maps import map_figure
from embedder.run import VIEWS
from embedder.run.annotations import Annotations
from embedder.run.map_state import MapState


def shown_labels(figure):
    notes = figure.layout.annotations or figure.layout.scene.annotations
    return [note.text for note in notes] or list(figure.data[-1].text)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("method", ["pca", "tsne"])
@pytest.mark.parametrize("view", VIEWS)
def test_every_kind_of_map_labels_its_points(bikes_run, view, method, dims):
    for name in ("holiday", "weekday"):
        scene = build_scene(bikes_run, MapState(column=name, view=view, method=method, dims=dims))
        assert scene.points.shape == (len(scene.column), dims)
        assert sorted(shown_labels(map_figure(scene))) == sorted(scene.column.labels)


def test_pca_keeps_flat_distances_and_faces_one_way():
    rng = np.random.default_rng(0)
    flat = rng.normal(size=(30, 2)) * [3, 1]
    maps = [pca(flat @ np.linalg.qr(rng.normal(size=(5, 2)))[0].T, flat[:, 0], 2) for _ in range(4)]
    for points, shares in maps:
        np.testing.assert_allclose(pdist(points), pdist(flat))
        np.testing.assert_allclose(points, maps[0][0], atol=1e-9)
        assert shares.sum() == pytest.approx(1)


def test_auto_takes_the_more_faithful_picture(stores_run):
    for name in ("lottery", "month"):
        auto, *both = (
            project(stores_run.column(name), "effect", m) for m in ("auto", "pca", "tsne")
        )
        assert auto.faithfulness == pytest.approx(max(p.faithfulness for p in both), abs=0.005)


def test_perplexity_fits_the_count():
    assert [fitting_perplexity(n) for n in (7, 24, 3000)] == [2, 7, 30]
    assert fitting_perplexity(7, 50) == 5


def test_neighbours_come_from_the_vectors(stores_run):
    vectors = stores_run.vectors("store")
    distances = np.sqrt(((vectors - vectors.loc["S010"]) ** 2).sum(axis=1)).sort_values()[1:11]
    found = neighbours(stores_run.column("store"), "effect", "s010")
    assert found["category"].tolist() == distances.index.tolist()
    assert found["difference"][0] == f"{100 * np.expm1(distances.iloc[0]):.3g}%"


def test_the_heat_map_puts_the_weekend_together(bikes_run):
    order = list(distance_table(bikes_run.column("weekday"), "effect", np.arange(7)).index)
    assert {"Sat", "Sun"} in (set(order[:2]), set(order[-2:]))


def test_rare_categories_can_be_hidden(stores_run):
    scene = build_scene(stores_run, MapState(column="store", method="pca", hide_rare=True))
    counts = scene.column.counts
    assert counts.min() < 10 and list(scene.codes) == list(np.flatnonzero(counts >= 10))


def test_the_line_follows_the_natural_or_the_declared_order(bikes_run):
    seasons = ("winter", "spring", "summer", "autumn")
    run = replace(bikes_run, annotations=Annotations(orders={"season": seasons}))
    for name, order in (("season", seasons), ("hour", tuple(map(str, range(24))))):
        scene = build_scene(run, MapState(column=name, method="pca", line=True))
        assert tuple(scene.column.labels[code] for code in scene.path) == order


def test_a_crowded_map_labels_the_searched_and_the_most_frequent(stores_run):
    column = stores_run.column("store")
    rarest, commonest = (
        column.labels[at] for at in (column.counts.argmin(), column.counts.argmax())
    )
    scene = build_scene(stores_run, MapState(column="store", method="pca", focus=rarest))
    assert f"<b>{rarest}</b>" in shown_labels(map_figure(scene))
    shown = shown_labels(map_figure(scene.without_focus()))
    assert commonest in shown and len(shown) <= 60


def test_labels_do_not_pile_up_on_one_spot():
    sides = place_labels(np.zeros((50, 2)), ["label"] * 50, 1, 50)
    assert 1 < len(sides) == len(set(sides.values())) <= 8
