"""Controls are truly alike, meet their conditions, and are called poor when they are."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import embedder
from embedder import EmbedderError
from embedder.analysis.segments import matching
from embedder.analysis.segments.labels import pasted_labels
from embedder.analysis.segments.space import TargetSpace
from sample_data import stores

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TESTS = [f"S{number:03d}" for number in range(1, 21)]


def with_lookup(run, **lookup):
    return replace(
        run, annotations=run.annotations.model_copy(update={"lookups": {"store": lookup}})
    )


def test_controls_are_truly_near_and_their_distances_cautious(stores_run):
    found, truth = stores_run.match("store", TESTS), stores.generate().truth
    assert found.groupby("category")["rank"].agg(list).tolist() == [[1, 2, 3, 4, 5]] * 20
    assert found.groupby("category")["distance"].is_monotonic_increasing.all()
    assert not found["match"].isin(TESTS).any()
    true = np.linalg.norm(truth.loc[found["category"]].values - truth.loc[found["match"]], axis=1)
    assert true.mean() < 0.08
    assert true.mean() < found["distance"].mean() < 2 * true.mean()


def test_each_control_once_has_the_least_total_distance(shops_run):
    tests = ["7", "8"]
    every = shops_run.match("store", tests, 4).set_index(["category", "match"])["distance"]
    found = shops_run.match("store", tests, 2, once=True)
    least = min(
        sum(every[tests[at // 2], control] for at, control in enumerate(order))
        for order in permutations(["007", "12", "NA", "=1+1"])
    )
    assert found["match"].is_unique
    assert found["distance"].sum() == pytest.approx(least)


def test_scarce_controls_are_shared_out_and_the_shortage_named(shops_run):
    with pytest.warns(UserWarning, match='Fewer than 3 controls .* "7", "=1\\+1"'):
        found = shops_run.match("store", ["7", "=1+1"], 3, once=True, exclude="12")
    assert sorted(found["category"].value_counts()) == [1, 2]
    assert sorted(found["match"]) == ["007", "8", "NA"]


@pytest.mark.parametrize("once", [False, True])
def test_controls_share_the_required_value(stores_run, once):
    regions = pd.Series({f"S{n:03d}": f"R{n % 3}" for n in range(2, 301)})
    run = with_lookup(stores_run, region=regions.to_dict())
    with pytest.warns(UserWarning, match='No control meets the conditions for "S001"'):
        found = run.match("store", TESTS, same="Region", once=once)
    assert len(found) == 19 * 5
    assert found["category"].map(regions).equals(found["match"].map(regions))


def test_a_category_like_no_other_has_no_good_match(bikes_run):
    with pytest.warns(UserWarning, match='No good match exists for "Sat", "Sun"\\.'):
        found = bikes_run.match("weekday", ["Sat", "Sun", "Tue"], 1, details=True)
    assert found["quality"].tolist() == ["poor", "poor", "good"]


def test_unknown_labels_are_listed(shops_run):
    with pytest.warns(UserWarning, match='Not matched, .*: "07", "x"'):
        assert set(shops_run.match("store", [7, "07", "x"])["category"]) == {"7"}
    with pytest.raises(EmbedderError, match='no category "x"'):
        shops_run.match("store", "x")
    with pytest.raises(EmbedderError, match='No column or look-up "region"'):
        shops_run.match("store", "7", same="region")


def scattered(n_points):
    return TargetSpace(
        None, "effect", np.random.default_rng(0).normal(size=(n_points, 3)), None, None
    )


@pytest.mark.parametrize("n_controls", [200, 60, 59, 58])
def test_many_controls_each_once_have_the_least_total_distance(n_controls):
    space, tests, others = scattered(3 + n_controls), [0, 1, 2], 3 + np.arange(n_controls)
    found = matching._controls_without_replacement(space, tests, others, 20)
    distances = np.linalg.norm(space.points[:3, None] - space.points, axis=2)
    assert len(set(np.concatenate(found))) == min(60, n_controls)
    assert {len(own) for own in found} <= {19, 20}
    places = np.repeat(distances[:, others], 20, axis=0)
    places[19::20] += 1_000
    least = places[linear_sum_assignment(places)].sum() % 1_000
    total = sum(distances[test, own].sum() for test, own in enumerate(found))
    assert total == pytest.approx(least)


def test_a_few_categories_can_share_out_thousands_of_controls():
    found = matching._controls_without_replacement(
        scattered(6_003), [0, 1, 2], np.arange(3, 6_003), 1_500
    )
    assert [len(own) for own in found] == [1_500] * 3
    assert len(set(np.concatenate(found))) == 4_500


def test_balancing_weighs_controls_in_proportion_to_the_count():
    weighed = []

    class Counted(np.ndarray):
        def argmin(self):
            weighed.append(len(self))
            return np.asarray(self).argmin()

    space, others = scattered(6_000), np.arange(1, 6_000)
    counting, work = replace(space, points=space.points.view(Counted)), {}
    for count in (200, 800):
        weighed.clear()
        controls = matching._balanced_controls(counting, 0, others, count)
        work[count] = sum(weighed)
        gaps = space.points - space.points[0]
        nearest = np.argsort(np.linalg.norm(gaps, axis=1))[1 : count + 1]
        assert len(set(controls)) == count and controls[0] == nearest[0]
        bias, plain_bias = (np.linalg.norm(gaps[own].mean(axis=0)) for own in (controls, nearest))
        assert bias < plain_bias / 2
    assert work[800] / work[200] == pytest.approx(4, rel=0.1)


@pytest.fixture(scope="module")
def towns(small):
    names = ["York", "New York", "Newark", "Salt Lake City", "Lake", "Paris, Texas"]
    table = pd.DataFrame({"town": names * 20, "sales": list(range(6)) * 20})
    return embedder.train(table, "sales", task="regression", library=False, **small).column("town")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("York Newark", ("York", "Newark")),
        ("New York York  salt lake city Lake", ("New York", "York", "salt lake city", "Lake")),
        ("York San Jose Newark", ("York", "San Jose", "Newark")),
        ("York Newark; New York\nParis, Texas", ("York", "Newark", "New York", "Paris, Texas")),
        # One unknown name, which must not pass for the label inside it.
        ("Lake Placid", ("Lake Placid",)),
    ],
)
def test_a_pasted_list_is_split_between_names_and_never_inside_one(towns, text, labels):
    assert pasted_labels(towns, text) == labels
    assert pasted_labels(towns, "\n".join(labels)) == labels


def test_where_no_label_has_a_space_every_space_divides(shops_run):
    assert pasted_labels(shops_run.column("store"), "007\u00a098 99") == ("007", "98", "99")
