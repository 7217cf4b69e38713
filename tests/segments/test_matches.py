"""Controls are truly alike, meet their conditions, and are called poor when they are."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from embedder import EmbedderError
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
