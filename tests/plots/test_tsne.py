import sys

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_info

from embedder.base.progress import ignore_progress
from embedder.plots.pca import pca
from embedder.plots.tsne import tsne, usable_perplexity
from embedder.stats.neighbours import n_neighbours, shared_neighbours


def vectors_of(n_points, seed):
    return np.random.default_rng(seed).normal(size=(n_points, 4)) * [1, 0.3, 0.1, 0.05]


def picture(vectors, perplexity=None, dims=2, listener=ignore_progress):
    start, _ = pca(vectors, vectors[:, 0], dims)
    perplexity = usable_perplexity(len(vectors), perplexity)
    return tsne(vectors, np.ones(len(vectors)), start, perplexity, listener)


def check(vectors, perplexity, dims=2):
    points = picture(vectors, perplexity, dims)
    distances, k = pdist(points), n_neighbours(len(vectors))
    assert distances.max() > 0.5, f"one spot at perplexity {perplexity}"
    assert np.median(distances) > 0.2 * distances.max()
    # A perplexity of 1 or 2 heeds only the nearest one or two, so only those are asked for.
    k = min(k, int(usable_perplexity(len(vectors), perplexity)))
    assert shared_neighbours(vectors, points, k) >= 0.6, f"unfaithful at perplexity {perplexity}"


@pytest.mark.parametrize("seed", range(6))
def test_seven_points_spread_out(seed):
    for perplexity in (None, 5):
        check(vectors_of(7, seed), perplexity)


@pytest.mark.parametrize("n_points", [3, 4, 5, 7, 12, 24])
def test_every_perplexity_offered_gives_a_faithful_picture(n_points):
    for perplexity in range(1, int(usable_perplexity(n_points, 100)) + 1):
        check(vectors_of(n_points, perplexity), perplexity)


@pytest.mark.parametrize("n_points", [60, 200, 201])
def test_larger_columns_are_faithful_across_the_range(n_points):
    for perplexity in (1, 5, None, 100):
        check(vectors_of(n_points, 0), perplexity)


def test_three_dimensions_and_equal_vectors():
    check(vectors_of(12, 0), None, dims=3)
    points = picture(np.repeat(vectors_of(3, 0), 4, axis=0)).reshape(3, 4, 2)
    assert points.std(axis=1).max() < 0.2 * pdist(points.mean(axis=1)).min()


def test_it_reports_progress_and_keeps_to_one_thread():
    seen = []

    def listener(progress):
        if 0 < progress.fraction < 0.1:
            assert {pool["num_threads"] for pool in threadpool_info()} == {1}
        seen.append(progress.fraction)

    picture(vectors_of(12, 0), listener=listener)
    assert seen == sorted(seen) and seen[0] == 0 and 0 < seen[1] < 0.1 and seen[-1] == 1


@pytest.mark.parametrize("n_points", [3, 7, 24, 201])
def test_it_needs_no_opentsne_which_has_no_wheel_on_arm(n_points, monkeypatch):
    monkeypatch.setitem(sys.modules, "openTSNE", None)
    for perplexity in (1, None, 100):
        check(vectors_of(n_points, 0), perplexity)
