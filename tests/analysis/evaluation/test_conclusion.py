"""The one line that an evaluation adds up to, from scores that are given."""

import pandas as pd
import pytest

from embedder.analysis.evaluation.encodings import ENCODINGS
from embedder.analysis.evaluation.models import MODELS
from embedder.analysis.evaluation.results import Cell, Evaluation
from embedder.network.encoding.target import Target


def conclusion(
    scores, metric="rmse", usual=(5.0, 5.1, 5.2), guess=(9.0, 9.1, 9.2), classes=(45, 45)
):
    def folds(values):
        return {metric: values, "log_loss": (0.3, 0.3, 0.3)}

    cells = tuple(
        Cell(model, encoding, folds(scores.get(f"{model}, {encoding}", usual)))
        for model in MODELS
        for encoding in ENCODINGS
    )
    target, baseline = Target(name="y", task="regression"), Cell("guess", "", folds(guess))
    tested = pd.DataFrame({"actual": [0] * classes[0] + [1] * classes[1]})
    return Evaluation(target, metric, 90, "", (), baseline, cells, tested).conclusion()


def test_a_win_names_both_sides():
    assert conclusion({"KNN, embeddings": (3, 3.1, 3.2), "network, one-hot": (4, 4.1, 4.2)}) == (
        "Embeddings win here: KNN with embeddings scores 3.10 (RMSE), against 4.10 for network "
        "with one-hot."
    )


def test_a_loss_is_said_plainly():
    assert conclusion({"KNN, embeddings": (4, 4.1, 4.2), "network, one-hot": (3, 3.1, 3.2)}) == (
        "Embeddings do not win here: KNN with embeddings scores 4.10 (RMSE), and network with "
        "one-hot is better at 3.10, though embeddings are clearly best for KNN."
    )


def test_a_tiny_gain_is_no_win():
    line = conclusion({"KNN, embeddings": (4.999, 5.099, 5.199)})
    assert line.startswith("Embeddings do not win here") and "does about as well" in line


def test_an_unsteady_gap_is_no_win_and_no_likeness():
    line = conclusion({"KNN, embeddings": (4.0, 4.0, 5.3)})
    assert line.startswith("Embeddings lead here, but not surely: KNN with embeddings scores 4.43")
    line = conclusion({"KNN, one-hot": (4.0, 4.0, 5.3)})
    assert "KNN with one-hot is ahead, though not steadily over the folds, at 4.43" in line


@pytest.mark.parametrize("cell", ["KNN, embeddings", "KNN, one-hot"])
def test_scores_that_the_grid_shows_as_equal_have_no_winner(cell):
    line = conclusion({cell: (0.9904,) * 3}, "auc", usual=(0.9901,) * 3, guess=(0.5,) * 3)
    assert "scores 0.990 (AUC)" in line and line.endswith("does about as well at 0.990.")


def test_guessing_is_judged_by_the_metric_that_the_grid_shows():
    """With a rare class the log loss can be no better than a guess's, beside an AUC of 0.96."""
    aucs = {"metric": "auc", "usual": (0.55,) * 3, "guess": (0.5,) * 3, "classes": (19_981, 19)}
    assert conclusion({"KNN, embeddings": (0.96,) * 3}, **aucs).startswith("Embeddings win here")
    assert conclusion({"KNN, embeddings": (0.62,) * 3}, **aucs).endswith(
        "At best, KNN with embeddings scores 0.620 (AUC) against 0.500, which could be chance."
    )


def test_a_higher_auc_is_the_better_one():
    scores = {"KNN, embeddings": (0.9, 0.9, 0.9)}
    line = conclusion(scores, "auc", usual=(0.7, 0.7, 0.7), guess=(0.5, 0.5, 0.5))
    assert line.startswith("Embeddings win here: KNN with embeddings scores 0.900 (AUC)")


def test_beating_the_others_is_no_win_if_guessing_does_as_well():
    line = conclusion({"KNN, embeddings": (4, 4.1, 4.2)}, guess=(4, 4.1, 4.2))
    assert "no model predicts y clearly better than a constant guess" in line
