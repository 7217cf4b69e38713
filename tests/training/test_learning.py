"""What training should achieve with the default settings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import embedder
from embedder.analysis.neighbours import neighbours
from embedder.base.progress import ignore_progress
from embedder.network.process import borrowed_worker
from embedder.settings import Settings
from embedder.stats.neighbours import shared_neighbours
from embedder.tables.roles import RoleChoices, assign_roles
from embedder.training.preparation import prepare
from embedder.training.table import TrainingTable
from sample_data import stores


def train(data, target, **options):
    return embedder.train(data, target, library=False, **options)


@pytest.fixture(scope="module")
def bikes_runs(bikes_run, samples):
    ignore = ["casual", "registered"]
    return [
        bikes_run,
        *(train(samples / "bikes.csv", "bikers", ignore=ignore, seed=n) for n in (1, 2)),
    ]


def test_saturday_and_sunday_are_each_others_nearest_under_three_seeds(bikes_runs):
    for run in bikes_runs:
        for day, nearest in (("Sat", "Sun"), ("Sun", "Sat")):
            assert neighbours(run.column("weekday"), "effect", day)["category"][0] == nearest


def test_the_stability_reported_is_what_a_retrain_shows(bikes_runs):
    first, *others = (run.vectors("hour").to_numpy() for run in bikes_runs)
    seen = np.mean([shared_neighbours(first, other, 7) for other in others])
    assert bikes_runs[0].summary()["columns"]["hour"]["stability"] == pytest.approx(seen, abs=0.15)


def test_each_task_beats_its_baseline_on_held_out_rows(bikes_run, binary_run, multiclass_run):
    runs = (bikes_run, binary_run, multiclass_run)
    assert [run.task for run in runs] == ["regression", "binary", "multiclass"]
    assert bikes_run.metrics["rmse"] < 0.3 * bikes_run.baseline["rmse"]
    assert binary_run.metrics["accuracy"] > binary_run.baseline["accuracy"] + 0.3
    assert multiclass_run.metrics["log_loss"] < 0.85 * multiclass_run.baseline["log_loss"]
    assert multiclass_run.metrics["accuracy"] > multiclass_run.baseline["accuracy"]


def test_planted_stores_are_found_and_chance_is_not(stores_run):
    vectors = stores_run.vectors("store")
    truth = stores.generate().truth.loc[vectors.index]
    assert shared_neighbours(vectors.to_numpy(), truth.to_numpy(), 10) >= 0.75
    columns = stores_run.summary()["columns"]
    assert columns.pop("lottery")["signal"] == "none"
    assert {column["signal"] for column in columns.values()} == {"strong"}
    assert columns["promotion"]["stability"] is None


def test_a_vector_is_exactly_its_row_of_the_trained_matrix(shops_run):
    """With one member. The row is the one that the network is fed for that label."""
    vectors = shops_run.vectors("store", "weights")
    rows = shops_run.read(pd.DataFrame({"store": vectors.index, "sky": "sun", "price": 1.0}))
    codes = shops_run.manifest.encoder.codes(rows)[:, 0]
    assert sorted(codes) == list(range(6))
    assert_array_equal(vectors, shops_run.weights.embeddings[0][0, codes])


def test_effect_distances_are_in_the_targets_units(shops_run):
    vectors = shops_run.vectors("store")
    assert np.linalg.norm(vectors.loc["7"] - vectors.loc["007"]) == pytest.approx(40, abs=2)
    assert np.abs(shops_run.vectors("store", "pattern").to_numpy()).max() < 2


def test_the_seed_alone_decides_the_vectors(shops_run, shops_csv, small):
    again, other = (
        train(shops_csv, "sales", target_scale="linear", seed=n, **small) for n in (0, 1)
    )
    for view in ("weights", "effect", "pattern"):
        assert_array_equal(again.vectors("store", view), shops_run.vectors("store", view))
    assert not np.allclose(other.vectors("store", "weights"), again.vectors("store", "weights"))


def test_training_stops_itself_and_keeps_its_best_epoch(bikes_run):
    network = bikes_run.manifest.network
    assert network.best_epoch == min(network.curve, key=lambda point: point[2])[0]
    assert network.best_epoch < network.curve[-1][0] < 200


@pytest.mark.parametrize(
    ("target", "preset"),
    [("sales", "balanced"), ("sales", "paper"), ("sky", "fast"), ("store", "fast")],
)
def test_numpy_predicts_what_tensorflow_does(shops, small, target, preset):
    table = embedder.read_table(shops)
    settings = Settings(**small | {"preset": preset, "loss": "squared"})
    roles = assign_roles(
        table, target, RoleChoices(categorical=[c for c in ("store", "sky") if c != target])
    )
    prepared = prepare(TrainingTable.in_memory(table), roles, settings, ignore_progress)
    problem, rows = prepared.problem, prepared.chunks[0]
    with borrowed_worker() as worker:
        worker.call("start", problem)
        worker.call("load", rows, len(rows))
        _, in_tensorflow = worker.call("train", 40, 40)
        worker.call("keep")
        weights = worker.call("weights")
    (held,) = problem.held_out
    outputs = weights.outputs(held.codes, held.numbers)
    in_numpy = problem.family.loss(outputs, held.target).mean()
    assert in_numpy == pytest.approx(in_tensorflow, rel=1e-4)


def test_the_paper_preset_is_the_papers_network(shops):
    run = train(shops, "sales", preset="paper", members=1, epochs=1, widths={"store": 3})
    network, target = run.manifest.network, run.manifest.encoder.target
    assert (network.layers, network.batch_size, network.sigmoid_output) == ((1000, 500), 128, True)
    assert (target.log, target.centre) == (True, 0)
    assert target.spread == pytest.approx(np.log(shops["sales"].max()), rel=0.01)
    assert run.vectors("store", "weights").shape == (6, 3)


def test_a_column_that_determines_another_is_named(shops, small):
    region = shops["store"].isin(["7", "8", "12"]).map({True: "north", False: "south"})
    columns = train(shops.assign(region=region), "sales", **small).summary()["columns"]
    assert (columns["store"]["determines"], columns["region"]["determines"]) == (["region"], [])
