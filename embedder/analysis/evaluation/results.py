"""Gathers the folds' scores into a grid, and words the conclusion that they support."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis.evaluation.encodings import EMBEDDINGS, ENCODINGS
from embedder.analysis.evaluation.fold import FoldResult, Outcome
from embedder.analysis.evaluation.models import MODELS
from embedder.analysis.figure_text import round_number
from embedder.analysis.verdicts import METRIC_NAMES
from embedder.network.encoding.target import Target

# A gain below this share of the error is no reason to change anything.
MIN_GAIN = 0.005
# Scores that differ by more than this share of the error do not look alike in the grid.
_LOOKS_ALIKE = 0.02
# By luck, the best of sixteen AUCs is this many standard errors above a half about once in fifty.
_AUC_BEYOND_LUCK = 3.0


@dataclass(frozen=True)
class Cell:
    """The scores of one model with one encoding.

    `folds` has each metric's score in each fold. `seconds` is the mean over the folds.
    """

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
        """Return the metric's mean over the folds."""
        return float(np.mean(self.folds[metric]))

    def spread(self, metric: str) -> float:
        """Return the metric's standard deviation over the folds."""
        return float(np.std(self.folds[metric], ddof=1))

    def errors(self, metric: str) -> np.ndarray:
        """Return each fold's score on a scale where lower is better."""
        scores = np.array(self.folds[metric])
        return 1 - scores if metric == "auc" else scores

    def beats(self, other: "Cell", metric: str) -> bool:
        """Return whether this cell is better in every fold, and by more than its gain varies."""
        gains = other.errors(metric) - self.errors(metric)
        least = max(gains.std(ddof=1), MIN_GAIN * other.errors(metric).mean())
        return bool(gains.min() > 0 and gains.mean() > least)

    def scores(self, metric: str) -> dict[str, Any]:
        """Return the cell's scores for the JSON summary."""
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
    """The result of `evaluate`: the grid of scores, the baseline and the held-out predictions."""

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
        """Return a cell's score as text, such as "0.0861 ± 0.0012"."""
        if cell.skipped:
            return "skipped"
        return (
            f"{self._rounded(cell.score(self.metric))} ± {self._rounded(cell.spread(self.metric))}"
        )

    def embeddings_win(self) -> bool:
        """Return whether some model beats guessing, and embeddings clearly beat the other
        encodings.
        """
        return self._beats_guessing() and self._embeddings_beat(self.scored)

    def conclusion(self) -> str:
        """Return a sentence on whether embeddings help.

        It quotes the grid's own figures, and claims no order or likeness that those would
        contradict.
        """
        ours, theirs = self._rivals(self.scored)
        if not self._beats_guessing():
            best = min(self.scored, key=self._error)
            line = (
                "Embeddings do not help here, and nothing else does: no model predicts "
                f"{self.target.name} clearly better than a constant guess."
            )
            if not self._is_shown_ahead(best, self.baseline):
                return line
            return (
                f"{line} At best, {self._scoring(best)} against {self._figure(self.baseline)}, "
                "which could be chance."
            )
        if ours is None or theirs is None:
            return (
                "There is nothing to compare: every cell with embeddings, or without, was skipped."
            )
        first, other = self._scoring(ours), f"{self._figure(theirs)} for {theirs.name}"
        if self.embeddings_win():
            return f"Embeddings win here: {first}, against {other}."
        gap = abs(self._error(ours) - self._error(theirs)) / max(self._error(theirs), 1e-12)
        if self._beats(theirs, ours):
            standing = "is better"
        elif gap <= _LOOKS_ALIKE or self._figure(ours) == self._figure(theirs):
            standing = "does about as well"
        elif self._is_shown_ahead(ours, theirs):
            return (
                f"Embeddings lead here, but not surely: {first}, against {other}, and the gap "
                "varies too much from fold to fold to call it a win."
            )
        else:
            standing = "is ahead, though not steadily over the folds,"
        helped = [
            m for m in MODELS if self._embeddings_beat([c for c in self.scored if c.model == m])
        ]
        but = f", though embeddings are clearly best for {' and '.join(helped)}" if helped else ""
        return (
            f"Embeddings do not win here: {first}, and {theirs.name} {standing} at "
            f"{self._figure(theirs)}{but}."
        )

    def summary(self) -> dict[str, Any]:
        """Return what `embedder evaluate --json` prints."""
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
        """Return a table with a line of text for each cell, and a last one for the baseline."""
        lines = []
        for cell in self.cells:
            seconds = "" if cell.skipped else f"{cell.seconds:.1f}"
            lines.append((cell.model, cell.encoding, self.shown(cell), seconds, cell.n_features))
        lines.append((self.baseline.model, "", self.shown(self.baseline), "", 0))
        titles = ["model", "encoding", self.metric_line, "seconds", "features"]
        grid = pd.DataFrame(lines, columns=titles)
        if self._has_plain_error:
            cells = (*self.cells, self.baseline)
            misses = ["" if c.skipped else round_number(c.score("mae")) for c in cells]
            grid.insert(3, "off by", misses)
        return grid

    @property
    def _has_plain_error(self) -> bool:
        return self.metric != "mae" and "mae" in self.baseline.folds

    def footnote(self) -> str:
        off_by = f' "Off by" is the average miss, in the units of {self.target.name}.'
        return (
            f"{self.n_rows:,} rows, scored on {self.split}. ± is the spread over the folds. "
            "Seconds are for one fold, and include learning the encoding."
            + (off_by if self._has_plain_error else "")
        )

    def _rounded(self, score: float) -> str:
        """Format a score to the decimal place that gives the grid's smallest score three digits."""
        smallest = min(cell.score(self.metric) for cell in self.scored)
        places = 2 - int(np.floor(np.log10(max(smallest, 1e-12))))
        return f"{score:,.{max(0, places)}f}"

    def _figure(self, cell: Cell) -> str:
        return self._rounded(cell.score(self.metric))

    def _scoring(self, cell: Cell) -> str:
        return f"{cell.name} scores {self._figure(cell)} ({METRIC_NAMES[self.metric]})"

    def _error(self, cell: Cell) -> float:
        return float(cell.errors(self.metric).mean())

    def _is_shown_ahead(self, cell: Cell, other: Cell) -> bool:
        """Return whether `cell` is ahead of `other` even after both scores are rounded."""
        return self._error(cell) < self._error(other) and self._figure(cell) != self._figure(other)

    def _beats(self, cell: Cell, other: Cell) -> bool:
        return cell.beats(other, self.metric) and self._is_shown_ahead(cell, other)

    def _rivals(self, cells: list[Cell]) -> tuple[Cell | None, Cell | None]:
        """Return the best cell with embeddings, and the best without."""
        ranked = sorted(cells, key=self._error)
        ours = next((cell for cell in ranked if cell.encoding == EMBEDDINGS), None)
        return ours, next((cell for cell in ranked if cell.encoding != EMBEDDINGS), None)

    def _embeddings_beat(self, cells: list[Cell]) -> bool:
        ours, theirs = self._rivals(cells)
        return ours is not None and theirs is not None and self._beats(ours, theirs)

    def _beats_guessing(self) -> bool:
        """Return whether some cell is clearly better than a constant guess.

        One of sixteen AUCs is often above a half by luck, and by more where a class is rare. So an
        AUC is tested with the Mann-Whitney standard error under chance, √((n₁ + n₀ + 1) /
        (12·n₁·n₀)) (Hanley and McNeil 1982).
        """
        ahead = [cell for cell in self.scored if self._beats(cell, self.baseline)]
        if self.metric != "auc" or not ahead:
            return bool(ahead)
        counts = self.predictions["actual"].value_counts()
        luck = np.sqrt((counts.sum() + 1) / (12 * counts.prod()))
        return bool(max(cell.score("auc") for cell in ahead) > 0.5 + _AUC_BEYOND_LUCK * luck)


def gather(
    target: Target,
    n_rows: int,
    split: str,
    notes: list[str],
    results: list[FoldResult],
    predictions: pd.DataFrame,
) -> Evaluation:
    """Combine the results of all the folds into one evaluation."""
    baseline = Cell("a constant guess", "", _by_metric([result.baseline for result in results]))
    cells = tuple(
        _gathered_cell(model, encoding, [result.cells[model, encoding] for result in results])
        for model in MODELS
        for encoding in ENCODINGS
    )
    metric = target.family.main_metric
    # Only an AUC can be undefined, in a fold of one class.
    metric = metric if metric in baseline.folds else "log_loss"
    skips = [f"Skipped {cell.name}: {cell.skipped}." for cell in cells if cell.skipped]
    return Evaluation(target, metric, n_rows, split, (*notes, *skips), baseline, cells, predictions)


def _gathered_cell(model: str, encoding: str, outcomes: list[Outcome]) -> Cell:
    return Cell(
        model,
        encoding,
        _by_metric([outcome.metrics for outcome in outcomes]),
        float(np.mean([outcome.seconds for outcome in outcomes])),
        max(outcome.n_features for outcome in outcomes),
        next((outcome.skipped for outcome in outcomes if outcome.skipped), None),
    )


def _by_metric(folds: list[dict[str, float]]) -> dict[str, tuple[float, ...]]:
    """Return each metric's scores over the folds, for the metrics that every fold has."""
    shared = [name for name in folds[0] if all(name in fold for fold in folds)]
    return {name: tuple(fold[name] for fold in folds) for name in shared}
