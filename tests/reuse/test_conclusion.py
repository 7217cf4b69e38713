"""The one line that an evaluation adds up to, from scores that are given."""

import pandas as pd
import pytest

from embedder.encoding.target import Target
from embedder.evaluation.encodings import ENCODINGS
from embedder.evaluation.models import MODELS
from embedder.evaluation.results import Cell, Evaluation


def conclusion(scores, metric="rmse", usual=(5.0, 5.1, 5.2), guess=(9.0, 9.1, 9.2)):
    def folds(values):
        return {metric: values, "log_loss": tuple(1 - value for value in values)}

    cells = tuple(
        Cell(model, encoding, folds(scores.get(f"{model}, {encoding}", usual)))
        for model in MODELS
        for encoding in ENCODINGS
    )
    target, baseline = Target(name="y", task="regression"), Cell("guess", "", folds(guess))
    return Evaluation(target, metric, 90, "", (), baseline, cells, pd.DataFrame()).conclusion()


def test_a_win_names_both_sides():
    assert conclusion({"KNN, embeddings": (3, 3.1, 3.2), "network, one-hot": (4, 4.1, 4.2)}) == (
        "Embeddings win here: KNN with embeddings scores 3.10 (RMSE), against 4.10 for network "
        "with one-hot."
    )


def test_a_loss_is_said_plainly():
    assert conclusion({"KNN, embeddings": (4, 4.1, 4.2), "network, one-hot": (3, 3.1, 3.2)}) == (
        "Embeddings do not win here: KNN with embeddings scores 4.10 (RMSE), and network with "
        "one-hot is better at 3.10, though embeddings are best for KNN."
    )


@pytest.mark.parametrize("ours", [(4.0, 4.0, 5.3), (4.999, 5.099, 5.199)])
def test_a_gain_that_is_unsteady_or_tiny_is_no_win(ours):
    line = conclusion({"KNN, embeddings": ours})
    assert line.startswith("Embeddings do not win here") and "does about as well" in line


def test_a_higher_auc_is_the_better_one():
    scores = {"KNN, embeddings": (0.9, 0.9, 0.9)}
    line = conclusion(scores, "auc", usual=(0.7, 0.7, 0.7), guess=(0.5, 0.5, 0.5))
    assert line.startswith("Embeddings win here: KNN with embeddings scores 0.900 (AUC)")


def test_beating_the_others_is_no_win_if_guessing_does_as_well():
    line = conclusion({"KNN, embeddings": (4, 4.1, 4.2)}, guess=(4, 4.1, 4.2))
    assert "no model predicts y better than a constant guess" in line
