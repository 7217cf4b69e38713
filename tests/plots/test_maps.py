from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from embedder.analysis.attributes import attribute_titles, category_table, usual_label
from embedder.analysis.comparison import changes
from embedder.analysis.groups import NO_GROUP, column_groups
from embedder.analysis.lookups import first_colouring
from embedder.analysis.neighbours import distance_table, neighbours, rarity_notes
from embedder.plots.axes import axis_titles, named_axes
from embedder.plots.pca import pca
from embedder.plots.projection import project
from embedder.plots.scene import aligned_scenes, build_scene, category_order, opening_chart
from embedder.plots.tsne import usable_perplexity
from embedder.runs.annotations import Annotations
from embedder.runs.map_state import MapState
from embedder.stats.neighbours import nearest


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
    assert [usable_perplexity(n) for n in (7, 24, 3000)] == [2, 7, 30]
    assert usable_perplexity(7, 50) == 5


def test_neighbours_come_from_the_vectors(stores_run):
    vectors = stores_run.vectors("store")[~stores_run.column("store").rare]
    distances = np.sqrt(((vectors - vectors.loc["S010"]) ** 2).sum(axis=1)).sort_values()[1:11]
    found = neighbours(stores_run.column("store"), "effect", "s010")
    assert found["category"].tolist() == distances.index.tolist()
    assert found["difference"][0] == f"{100 * np.expm1(distances.iloc[0]):.3g}%"


def test_the_heat_map_puts_the_weekend_together(bikes_run):
    order = list(distance_table(bikes_run.column("weekday"), "effect", np.arange(7)).index)
    assert {"Sat", "Sun"} in (set(order[:2]), set(order[-2:]))


def test_neighbours_leave_out_the_rare_and_say_so(stores_run):
    column = stores_run.column("store")
    rare = [column.labels[code] for code in np.flatnonzero(column.rare)]
    everyone = neighbours(column, "effect", "S010", k=1000)["category"]
    assert set(everyone) == set(column.labels) - {"S010", *rare} and rare
    assert rarity_notes(column, "S010")[0].endswith(f"too few to place: {len(rare)}.")
    assert "take this as a guess" in rarity_notes(column, rare[0])[0]


def test_auto_shows_the_groups_that_the_text_speaks_of(stores_run):
    column = stores_run.column("store")
    groups, picture = column_groups(column, "effect"), project(column, "effect")
    placed = groups != NO_GROUP
    beside = groups[placed][nearest(picture.points[placed], 5)]
    assert groups.max() == 3 and np.mean(beside == groups[placed, None]) > 0.95


def test_the_line_follows_the_natural_or_the_declared_order(bikes_run):
    seasons = ("winter", "spring", "summer", "autumn")
    run = replace(bikes_run, annotations=Annotations(orders={"season": seasons}))
    for name, order in (("season", seasons), ("hour", tuple(map(str, range(24))))):
        column = run.column(name)
        assert tuple(column.labels[code] for code in category_order(run, column)) == order


def test_axes_are_named_for_what_was_planted(stores_run):
    def names(name, view):
        scene = build_scene(stores_run, MapState(column=name, view=view, method="pca"))
        return axis_titles(
            named_axes(scene.column, view, scene.projection, scene.codes), scene.projection
        )

    assert names("store", "effect")[0] == "higher sales →"
    first, second = names("store", "pattern")
    assert {first.split()[2], second.split()[2]} == {"weekday", "promotion"}
    assert all("of the differences (PC" in name for name in names("store", "weights"))
    assert all("of the differences (PC" in name for name in names("lottery", "effect"))


def test_a_ranking_opens_where_a_map_would_say_nothing(shops_run, stores_run):
    def chart(run, name, **state):
        return opening_chart(run.column(name), MapState(column=name, **state))

    assert chart(shops_run, "store") == chart(shops_run, "sky") == "ranked"
    assert chart(stores_run, "lottery") == "ranked"
    assert chart(stores_run, "store") == chart(shops_run, "store", method="pca") == "map"


def test_compared_maps_face_the_same_way(bikes_run, binary_run):
    found = changes(bikes_run.column("hour"), binary_run.column("hour"), "effect")
    first, second = aligned_scenes((bikes_run, binary_run), "hour", "effect", found)
    assert np.corrcoef(first.projection.points[:, 0], second.projection.points[:, 0])[0, 1] > 0.8
    assert set(first.state.selection) == set(found.table.query("changed")["category"])


def test_a_look_up_gives_names_and_never_colours_by_a_constant(stores_run):
    labels = stores_run.column("store").labels
    lookup = {
        "country": dict.fromkeys(labels, "Spain"),
        "name": {label: f"Calle {label[1:]} de Mayo" for label in labels},
        "region": {label: "NSEW"[at % 4] for at, label in enumerate(labels)},
    }
    run = replace(stores_run, annotations=Annotations(lookups={"store": lookup}))
    assert first_colouring(run.column("store"), lookup) == "region"
    assert (
        first_colouring(run.column("store"), {"country": lookup["country"], "name": lookup["name"]})
        is None
    )
    assert usual_label(run, run.column("store")) == "lookup:name"


def test_a_status_for_a_few_is_a_colouring_and_no_two_colourings_share_a_title(stores_run):
    column = stores_run.column("store")
    lookup = {"group": dict(zip(column.labels, ["closed", "refit", "new"], strict=False))}
    run = replace(stores_run, annotations=Annotations(lookups={"store": lookup}))
    assert first_colouring(column, lookup) == "group" and run.column("store").names == column.labels
    titles = attribute_titles(run, column)
    assert (titles["group"], titles["lookup:group"]) == ("group", "group (look-up)")


def test_the_table_has_actual_beside_adjusted(shops, shops_run):
    table = category_table(shops_run, shops_run.column("store"), "effect").set_index("category")
    plain = shops.groupby("store")["sales"].mean()[table.index]
    np.testing.assert_allclose(table["mean sales"], plain, rtol=1e-5)
    np.testing.assert_allclose(table["adjusted sales"], plain, atol=2)
    assert table["adjusted sales"].between(table["adjusted, from"], table["adjusted, to"]).all()
