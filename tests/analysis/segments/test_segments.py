"""Segments find what was planted, agree with a plain group-by, and survive edits and later runs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import embedder
from embedder import EmbedderError
from embedder.analysis.segments import kmeans, saved
from embedder.analysis.segments.profiles import profile_table, segment_profiles
from embedder.analysis.segments.segmentation import curve, segment
from embedder.analysis.segments.space import ALIKE, space_of
from sample_data import stores
from tests.paths import FIXTURES

OLD_RUNS = sorted(FIXTURES.glob("runs/format-[12]-*.embedder"))


@pytest.fixture(scope="module")
def kinds(samples):
    return pd.read_csv(samples / "store-kinds.csv").set_index("store")["kind"]


@pytest.fixture(scope="module")
def by_pattern(stores_run):
    return segment(space_of(stores_run.column("store"), "pattern"))


def test_the_planted_kinds_are_suggested_found_and_named(by_pattern, kinds):
    table = by_pattern.table().set_index("category")
    assert adjusted_rand_score(kinds[table.index], table["segment"]) >= 0.95
    names = table["name"].groupby(kinds).agg(lambda own: own.mode()[0].lower())
    for kind, (weekend, promotion) in stores.KINDS.items():
        assert f"{'strong' if weekend > 0 else 'weak'} on sat and sun" in names[kind]
        assert f"{'strong' if promotion > 0.3 else 'weak'} on promotion" in names[kind]
    assert "natural groups." in by_pattern.borders()


def test_bands_of_a_continuum_are_unbroken_and_said_to_be_cuts(stores_run):
    found = segment(space_of(stores_run.column("store"), "actual"), 5, min_size=55)
    assert np.bincount(found.groups).min() >= 55
    assert (np.diff(found.groups[np.argsort(-found.column.means[:, 0])]) >= 0).all()
    assert "cuts through a continuum" in found.borders()
    assert found.names[0].endswith(f" to {found.column.means.max():,.0f}")


def test_profiles_agree_with_a_group_by(stores_run, by_pattern, kinds, samples):
    lookups = {"store": {"kind": kinds.to_dict(), "chain": dict.fromkeys(kinds.index, "ours")}}
    run = replace(
        stores_run, annotations=stores_run.annotations.model_copy(update={"lookups": lookups})
    )
    profiles = profile_table(segment_profiles(run, by_pattern)).set_index("name")
    names = by_pattern.table().set_index("category")["name"]
    rows = pd.read_csv(samples / "stores.csv")
    plain = (
        rows["sales"].groupby(rows["store"].map(names)).agg(["size", "mean"]).loc[profiles.index]
    )
    assert profiles["rows"].tolist() == plain["size"].tolist()
    np.testing.assert_allclose(profiles["actual"], plain["mean"], rtol=1e-5)
    for name, own in profiles.iterrows():
        typical = own["typical members"].split(", ")
        assert set(names[typical]) == {name}
        assert own["common in it"].startswith(f"kind {kinds[typical[0]]}: ")
        assert "chain" not in own["common in it"]


def test_sureness_is_about_as_often_right_as_it_says(stores_run):
    found = segment(space_of(stores_run.column("store"), "effect"), 24)
    truth = stores.generate().truth.loc[list(found.column.labels)].to_numpy()
    centres = kmeans.centres_of(truth, found.space.weights, found.groups)
    is_right = kmeans.squared_distances(truth, centres).argmin(axis=1) == found.groups
    assert abs(is_right.mean() - found.sureness.mean()) < 0.06
    assert is_right[found.places == "sure"].mean() > 0.95
    assert is_right[found.sureness < 0.9].mean() < 0.85


def test_rare_categories_are_guesses(shops, small):
    table = pd.concat([shops, shops.head(2).assign(store="new")])
    run = embedder.train(table, "sales", library=False, **small)
    found = run.segments("store", 3, details=True)
    assert found.loc[found["place"] == "guess", "category"].tolist() == ["new"]
    assert "1 category has under 10 rows" in found.attrs["notes"][-1]


def test_segments_of_noise_say_so_and_get_no_story(stores_run):
    with pytest.warns(UserWarning, match="No sign|no sign"):
        assert set(stores_run.segments("lottery", 2)["name"]) == {"Segment 1", "Segment 2"}


@pytest.mark.parametrize("n", [400, 4_000])
def test_cuts_are_as_good_as_k_means_with_many_starts(n):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(n, 3)) * [3, 1, 0.5] + 1e6, rng.lognormal(size=n)
    theirs = KMeans(8, n_init=10, random_state=0).fit(points, sample_weight=weights).inertia_
    assert kmeans.variance_left(points, weights, kmeans.cut(points, weights, 8)) < 1.03 * theirs


@pytest.mark.parametrize("min_size", [1, 3])
def test_equal_points_still_fill_every_segment(min_size):
    for count in range(1, 5):
        groups = kmeans.cut(np.zeros((12, 2)), np.ones(12), count, min_size)
        assert np.bincount(groups, minlength=count).min() >= min_size


@pytest.mark.parametrize("view", ALIKE)
def test_every_kind_of_run_and_count_works(view, binary_run, multiclass_run):
    # An older run has no profile.
    for run in (binary_run, multiclass_run, *map(embedder.load, OLD_RUNS * (view != "profile"))):
        column = min(run.embedded.values(), key=lambda own: abs(len(own) - 7))
        space = space_of(column, view)
        assert curve(space).kept[0] == pytest.approx(0, abs=1e-9) or not space.variance
        for count in (1, 2, min(50, len(column))):
            found = segment(space, count)
            assert len(set(found.names)) == len(segment_profiles(run, found)) == count
            assert np.isnan(found.sureness).all() == (space.variances is None)


def test_edits_change_what_they_should_and_show_their_cost(by_pattern):
    named = by_pattern.renamed(2, " Our  best ")
    merged = named.merged([0, 2])
    assert merged.names == ("Our best", named.names[1], named.names[3])
    assert merged.kept < named.kept - 0.05
    again = merged.split(0)
    assert adjusted_rand_score(again.groups, named.groups) > 0.99
    assert "Our best" in again.names

    code = named.members(0)[named.sureness[named.members(0)].argmax()]
    moved = named.moved([code], 2)
    assert moved.table()["name"][code] == "Our best"
    assert moved.kept < named.kept
    assert moved.sureness[code] < 0.01
    assert named.moved(named.members(0), 1).names == named.names[1:]
    assert named.moved([code], 4).members(4).tolist() == [code]
    with pytest.raises(EmbedderError, match="Another segment is called"):
        named.renamed(0, "Our best")


def test_saved_segments_open_unchanged_on_their_own_run(by_pattern):
    edited = by_pattern.merged([0, 3]).moved(np.arange(20), 1)
    applied = saved.apply(saved.to_saved(edited, "plan"), edited.column)
    assert applied.segmentation.table().equals(edited.table())
    assert applied.moves.empty


def test_a_later_run_keeps_the_names_and_lists_who_moved(shops, shops_run, small):
    earlier = segment(space_of(shops_run.column("store"), "effect"), 2).renamed(0, "Big")
    table = shops.replace({"store": {"NA": "9"}})
    table.loc[table["store"] == "7", "sales"] += 50
    later = embedder.train(table, "sales", target_scale="linear", library=False, **small)
    applied = saved.apply(saved.to_saved(earlier, "plan"), later.column("store"))
    assert applied.segmentation.names == earlier.names
    moves = applied.moves.set_index("category")
    assert moves["change"].to_dict() == {"NA": "gone", "7": "moved", "9": "new"}
    assert moves.loc["7", ["before", "after"]].tolist() == [earlier.names[1], "Big"]


def test_saved_segments_travel_and_are_merged_on_import(shops_run_file, library):
    mine, theirs = embedder.load(shops_run_file), embedder.load(shops_run_file)
    theirs.segments("store", 3, save="plan")
    mine.segments("store", 2, save="plan")
    library.add(mine)
    library.add(embedder.Run.from_file(theirs.to_bytes()))
    kept = library.load(mine.id).annotations.segmentations
    assert {own.name: len(own.names) for own in kept} == {"plan": 2, "plan (2)": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 7}, "make 1 to 6 segments"),
        ({"count": 3, "min_size": 3}, "1 to 2 segments of 3 or more"),
        ({"view": "weights"}, "effect, pattern, profile, actual"),
        ({"use": "plan"}, "no saved segments"),
    ],
)
def test_impossible_requests_are_refused(shops_run, options, message):
    with pytest.raises(EmbedderError, match=message):
        shops_run.segments("store", **options)
