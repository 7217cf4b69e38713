import sys
import warnings

import numpy as np
import pandas as pd
import pytest

from embedder import EmbedderError, read_table
from embedder.analysis.evaluation import EvaluationPlan, evaluate, fold
from embedder.analysis.evaluation.encodings import ENCODINGS, label_ranks
from embedder.analysis.evaluation.models import FOREST, MODELS, classical_estimates
from embedder.analysis.evaluation.plan import make_folds
from embedder.base.progress import ignore_progress
from embedder.network.encoding.categories import Categories
from embedder.settings import Settings
from embedder.tables.roles import RoleChoices, assign_roles
from embedder.training.table import TrainingTable


def evaluated(frame, settings, categorical, **plan):
    table = read_table(frame)
    roles = assign_roles(table, "y", RoleChoices(categorical=categorical))
    return evaluate(
        TrainingTable.in_memory(table),
        roles,
        Settings(**settings),
        EvaluationPlan(n_folds=2, **plan),
    )


def test_the_command_scores_all_sixteen_cells(shops_evaluation):
    summary, _ = shops_evaluation
    cells = {(cell["model"], cell["encoding"]): cell for cell in summary["cells"]}
    assert list(cells) == [(model, encoding) for model in MODELS for encoding in ENCODINGS]
    assert (summary["metric"], summary["rows"]) == ("rmse", 600)
    for cell in cells.values():
        # The stores' codes are in no order of sales, which a network this small cannot undo.
        scrambled = (cell["model"], cell["encoding"]) == ("network", "integer codes")
        assert cell["score"] < summary["baseline"]["score"] * (0.8 if scrambled else 0.4)
        assert cell["spread"] == pytest.approx(np.std(cell["folds"], ddof=1))
        assert cell["seconds"] > 0
    assert [cells["KNN", encoding]["features"] for encoding in ENCODINGS[:3]] == [3, 9, 3]


def test_the_predictions_line_up_with_the_rows_and_give_the_scores(shops_evaluation, shops):
    summary, predictions = shops_evaluation
    assert predictions["row"].tolist() == list(range(1, 601))
    assert predictions["actual"].tolist() == shops["sales"].tolist()
    for cell in summary["cells"]:
        misses = predictions[f"{cell['model']} with {cell['encoding']}"] - predictions["actual"]
        by_fold = (misses**2).groupby(predictions["fold"]).mean() ** 0.5
        assert by_fold.tolist() == pytest.approx(cell["folds"], rel=1e-4)


def test_no_cell_beats_the_baseline_on_a_target_of_pure_chance(small):
    """An id has about two rows. Vectors fitted before the split would know the test targets."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": rng.integers(2_500, size=5_000), "y": rng.normal(size=5_000)})
    assert frame["id"].nunique() > 2_000

    result = evaluated(frame, small | {"epochs": 5}, ["id"])

    assert len(result.scored) == 16
    # A correlation of three standard errors, 3 / sqrt(5000), would lower the error by 0.09%.
    assert min(cell.score("rmse") for cell in result.cells) > 0.999 * result.baseline.score("rmse")
    for cell in result.cells:
        luck = np.corrcoef(result.predictions[cell.name], frame["y"])[0, 1]
        assert luck < 3 / np.sqrt(5_000)
    assert not result.embeddings_win()
    assert result.conclusion().startswith("Embeddings do not help here, and nothing else does")
    assert float(result.grid()["off by"].iloc[-1]) == pytest.approx(frame["y"].abs().mean(), 0.02)


def test_classes_on_a_sample_with_cells_that_do_not_fit(shops, small, monkeypatch):
    y = np.array(["low", "middle", "high"], object)[np.digitize(shops["sales"], [35, 55])]
    y[:2] = None
    monkeypatch.setitem(fold.models.BYTES_PER_CELL, "network", 2**20)

    result = evaluated(shops.assign(y=y), small, ["store", "sky"], max_rows=400)

    assert result.notes[:2] == (
        "Left out 2 rows with no value in the target 'y'.",
        "Used a random sample of 400 of the table's 600 rows. With all rows, every score would "
        "likely be better.",
    )
    assert "Skipped network with one-hot: 400 rows of 8 features would take about 3,200 MB" in (
        " ".join(result.notes)
    )
    assert result.grid().set_index(["model", "encoding"]).loc["network", "one-hot"].iloc[0] == (
        "skipped"
    )
    assert result.metric == "log_loss"
    predictions = result.predictions
    assert predictions["actual"].tolist() == y[predictions["row"] - 1].tolist()
    assert (predictions["KNN with embeddings"] == predictions["actual"]).mean() > 0.8


@pytest.mark.parametrize(
    ("order", "ranks"),
    [((), [0, 1, 2, 1]), (("s", "M", "L"), [2, 1, 0, 1]), (("M",), [1, 0, 2, 1])],
)
def test_integer_codes_follow_a_declared_order(order, ranks):
    sizes = Categories(name="size", source="size", labels=("L", "M", "S"))
    assert label_ranks(sizes, order).tolist() == ranks


@pytest.fixture
def folds_by(shops):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(600) * 7 % 40, "D")
    frame = shops.assign(day=days)
    table = read_table(frame)
    roles = assign_roles(table, "sales")

    def split(column):
        folds = make_folds(table, roles, column, 3, np.random.default_rng(0))
        return [(frame.iloc[folds.training(n)], frame.iloc[folds.test(n)]) for n in range(3)]

    return split


def test_by_time_only_earlier_rows_train(folds_by):
    parts = folds_by("day")
    assert all(training["day"].max() < test["day"].min() for training, test in parts)
    assert sum(len(test) for _, test in parts) == 300


def test_by_group_no_group_is_on_both_sides(folds_by):
    for training, test in folds_by("store"):
        assert (len(training), len(test)) == (400, 200)
        assert not set(training["store"]) & set(test["store"])


def test_too_few_groups_are_refused(folds_by):
    with pytest.raises(EmbedderError, match="'sky' has too few different values for 3 folds"):
        folds_by("sky")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--folds", 1], "Choose from 2 to 10 folds, not 1"),
        (["--max-rows", 5], "A sample needs at least 50 rows"),
        (["--order", "price=1,2"], "'price', which is not categorical"),
        (["--order", "sky=sun,snow"], 'lists "snow", which it does not have'),
        (["--split-by", "sales"], "'sales' is the target"),
    ],
)
def test_mistakes_are_named(command, shops_csv, flags, message):
    result = command("evaluate", shops_csv, "--target", "sales", *flags, exit_code=1)
    assert message in result.stderr


def test_the_forests_threads_leave_the_warning_filters_alone(shops_run, recwarn):
    rng, before = np.random.default_rng(0), list(warnings.filters)
    features, numbers = [rng.normal(size=(30, 2))] * 2, [np.empty((30, 0))] * 2
    target, values = shops_run.column("store").target, rng.normal(size=30)
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for seed in range(10):
            classical_estimates(
                FOREST, features, numbers, target, values, np.ones(30), seed, ignore_progress
            )
    finally:
        sys.setswitchinterval(usual)
    assert warnings.filters == before and not recwarn.list
