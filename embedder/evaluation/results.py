"""The folds' scores, gathered, and the one line that they add up to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis.verdicts import METRIC_NAMES
from embedder.encoding.target import Target
from embedder.evaluation.encodings import EMBEDDINGS, ENCODINGS
from embedder.evaluation.fold import FoldResult, Outcome
from embedder.evaluation.models import MODELS

# A gain below this share of the error is no reason to change anything.
MIN_GAIN = 0.005


@dataclass(frozen=True)
class Cell:
    """`folds` has each metric's score in each fold. `seconds` is the mean over the folds."""

    model: str
    encoding: str
    folds: dict[str, tuple[float, ...]]
    seconds: float = 0.0
    n_features: int = 0
    skipped: str | None = None

    @property
    def name(self) -> str:
        return f"{self.model} with {self.encoding}"

    def score(self, metric: str) -> float:
        return float(np.mean(self.folds[metric]))

    def spread(self, metric: str) -> float:
        return float(np.std(self.folds[metric], ddof=1))

    def errors(self, metric: str) -> np.ndarray:
        scores = np.array(self.folds[metric])
        return 1 - scores if metric == "auc" else scores

    def beats(self, other: "Cell", metric: str) -> bool:
        """In every fold, and by more than the gain varies between the folds."""
        gains = other.errors(metric) - self.errors(metric)
        least = max(gains.std(ddof=1), MIN_GAIN * other.errors(metric).mean())
        return bool(gains.min() > 0 and gains.mean() > least)

    def scores(self, metric: str) -> dict[str, Any]:
        if self.skipped:
            return {"score": None, "spread": None, "folds": [], "metrics": {}}
        return {
            "score": self.score(metric),
            "spread": self.spread(metric),
            "folds": list(self.folds[metric]),
            "metrics": {name: self.score(name) for name in self.folds},
        }


@dataclass(frozen=True, eq=False)
class Evaluation:
    target: Target
    metric: str
    n_rows: int
    split: str
    notes: tuple[str, ...]
    baseline: Cell
    cells: tuple[Cell, ...]
    predictions: pd.DataFrame

    @property
    def scored(self) -> list[Cell]:
        return [cell for cell in self.cells if not cell.skipped]

    @property
    def metric_line(self) -> str:
        direction = "higher" if self.metric == "auc" else "lower"
        return f"{METRIC_NAMES[self.metric]}, {direction} is better"

    def shown(self, cell: Cell) -> str:
        """Such as 0.0861 ± 0.0012."""
        if cell.skipped:
            return "skipped"
        return (
            f"{self._rounded(cell.score(self.metric))} ± {self._rounded(cell.spread(self.metric))}"
        )

    def embeddings_win(self) -> bool:
        ours, theirs = self._rivals(self.scored)
        return self._beats_guessing() and theirs is not None and ours.beats(theirs, self.metric)

    def conclusion(self) -> str:
        if not self._beats_guessing():
            return (
                "Embeddings do not help here, and nothing else does: no model predicts "
                f"{self.target.name} better than a constant guess."
            )
        ours, theirs = self._rivals(self.scored)
        if theirs is None:
            return "There is nothing to compare embeddings with: every other cell was skipped."
        scores = [self._rounded(cell.score(self.metric)) for cell in (ours, theirs)]
        first = f"{ours.name} scores {scores[0]} ({METRIC_NAMES[self.metric]})"
        if self.embeddings_win():
            return f"Embeddings win here: {first}, against {scores[1]} for {theirs.name}."
        verdict = "is better" if theirs.beats(ours, self.metric) else "does about as well"
        line = f"Embeddings do not win here: {first}, and {theirs.name} {verdict} at {scores[1]}"
        helped = [model for model in MODELS if self._help(model)]
        but = f", though embeddings are best for {' and '.join(helped)}" if helped else ""
        return f"{line}{but}."

    def summary(self) -> dict[str, Any]:
        """What `embedder evaluate --json` prints."""
        return {
            "target": self.target.name,
            "task": self.target.task,
            "metric": self.metric,
            "rows": self.n_rows,
            "split": self.split,
            "conclusion": self.conclusion(),
            "embeddings_win": self.embeddings_win(),
            "notes": list(self.notes),
            "baseline": self.baseline.scores(self.metric),
            "cells": [
                {
                    "model": cell.model,
                    "encoding": cell.encoding,
                    **cell.scores(self.metric),
                    "seconds": None if cell.skipped else cell.seconds,
                    "features": cell.n_features,
                    "skipped": cell.skipped,
                }
                for cell in self.cells
            ],
        }

    def grid(self) -> pd.DataFrame:
        """A line of text for each cell, and a last one for the baseline."""
        lines = [
            (c.model, c.encoding, self.shown(c), f"{c.seconds:.1f}" * (not c.skipped), c.n_features)
            for c in self.cells
        ]
        lines.append((self.baseline.model, "", self.shown(self.baseline), "", 0))
        titles = ["model", "encoding", self.metric_line, "seconds", "features"]
        return pd.DataFrame(lines, columns=titles)

    def footnote(self) -> str:
        return (
            f"{self.n_rows:,} rows, scored on {self.split}. ± is the spread over the folds. "
            "Seconds are for one fold, and include learning the encoding."
        )

    def _rounded(self, score: float) -> str:
        """To the same decimal place throughout, with three figures for the smallest score."""
        smallest = min(cell.score(self.metric) for cell in self.scored)
        places = 2 - int(np.floor(np.log10(max(smallest, 1e-12))))
        return f"{score:,.{max(0, places)}f}"

    def _rivals(self, cells: list[Cell]) -> tuple[Cell, Cell | None]:
        """The best with embeddings, and the best without."""
        ranked = sorted(cells, key=lambda cell: cell.errors(self.metric).mean())
        ours = next(cell for cell in ranked if cell.encoding == EMBEDDINGS)
        return ours, next((cell for cell in ranked if cell.encoding != EMBEDDINGS), None)

    def _help(self, model: str) -> bool:
        cells = [cell for cell in self.scored if cell.model == model]
        if not any(cell.encoding == EMBEDDINGS for cell in cells):
            return False
        ours, theirs = self._rivals(cells)
        return theirs is not None and ours.beats(theirs, self.metric)

    def _beats_guessing(self) -> bool:
        # One of sixteen AUCs is often above a half by luck. A lower log loss has to be earned.
        metric = "log_loss" if self.metric == "auc" else self.metric
        return any(cell.beats(self.baseline, metric) for cell in self.scored)


def gather(
    target: Target,
    n_rows: int,
    split: str,
    notes: list[str],
    results: list[FoldResult],
    predictions: pd.DataFrame,
) -> Evaluation:
    baseline = Cell("a constant guess", "", _by_metric([result.baseline for result in results]))
    cells = tuple(
        _cell(model, encoding, [result.cells[model, encoding] for result in results])
        for model in MODELS
        for encoding in ENCODINGS
    )
    if target.task == "regression":
        metric = "rmsle" if target.log else "rmse"
    else:
        metric = "auc" if target.task == "binary" and "auc" in baseline.folds else "log_loss"
    skips = [f"Skipped {cell.name}: {cell.skipped}." for cell in cells if cell.skipped]
    return Evaluation(target, metric, n_rows, split, (*notes, *skips), baseline, cells, predictions)


def _cell(model: str, encoding: str, outcomes: list[Outcome]) -> Cell:
    return Cell(
        model,
        encoding,
        _by_metric([outcome.metrics for outcome in outcomes]),
        float(np.mean([outcome.seconds for outcome in outcomes])),
        max(outcome.n_features for outcome in outcomes),
        next((outcome.skipped for outcome in outcomes if outcome.skipped), None),
    )


def _by_metric(folds: list[dict[str, float]]) -> dict[str, tuple[float, ...]]:
    """Only the metrics that every fold has."""
    shared = [name for name in folds[0] if all(name in fold for fold in folds)]
    return {name: tuple(fold[name] for fold in folds) for name in shared}
