"""Fits a shift for each cell of rows, on top of the members' outputs.

Each step is Newton's for one table of shifts under a ridge penalty, with all else held fixed
(backfitting, Hastie and Tibshirani 1986). The penalty is a prior: it counts as so many rows that
say "no shift", so a small cell moves little. Every member fits its own shifts on its own rows, and
so its held-out rows stay fair judges of both the network and the shifts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedder.network.families import Family
from embedder.network.specification import Rows
from embedder.stats.weighted import averages, totals
from embedder.training.scoring import z_of_gain
from embedder.training.threads import in_threads


@dataclass(frozen=True)
class Cells:
    """A partition of the rows, in which `of_row` numbers each row's cell.

    A cell with fewer than `least_rows` training rows gets no shift.
    """

    of_row: np.ndarray
    n: int
    least_rows: int = 1


@dataclass(frozen=True, order=True)
class Gain:
    """The fall in held-out loss, as a share of that loss and in standard errors."""

    share: float
    z: float


class Validator:
    """Scores changes on held-out rows. It knows the rows that train and that check each member."""

    def __init__(
        self,
        family: Family,
        rows: Rows,
        checks: Sequence[np.ndarray],
        clusters: np.ndarray | None = None,
    ) -> None:
        self.family, self.rows, self.checks, self.clusters = family, rows, checks, clusters
        self.trains = [(~rows.left_out >> member & 1) == 1 for member in range(len(checks))]
        relative = rows.weight / rows.weight.mean()
        self.weights = [(relative * trains)[:, None] for trains in self.trains]

    def slopes(self, member: int, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the loss's negative gradient and its curvature, both (n_rows, n_outputs)."""
        pulls, curvatures = self.family.newton_terms(outputs, self.rows.target)
        return pulls * self.weights[member], curvatures * self.weights[member]

    def losses(self, checked: Sequence[np.ndarray]) -> np.ndarray:
        """Return the weighted losses, given the first members' outputs for their check rows."""
        rows = np.concatenate(self.checks[: len(checked)])
        outputs = np.concatenate(checked).astype(np.float64)
        losses = self.family.loss(outputs, self.rows.target[rows])
        return losses * self.rows.weight[rows]

    def gain(self, losses: np.ndarray, after: Sequence[np.ndarray]) -> Gain:
        """Return the gain from all members' `losses` to the first members' outputs `after` a
        change.
        """
        rows = np.concatenate(self.checks[: len(after)])
        was = losses[: len(rows)]
        falls = was - self.losses(after)
        if len(after) > 1 and np.bincount(rows).max() > 1:
            # A row that several members left out is still one row to a test.
            rows, places = np.unique(rows, return_inverse=True)
            falls = averages(places, falls[:, None], len(rows))[:, 0]
        clusters = None if self.clusters is None else self.clusters[rows]
        return Gain(float(falls.mean() / max(was.mean(), 1e-12)), z_of_gain(falls, clusters))


class Backfit:
    """One state of the fit. `outputs` is (n_members, n_rows, n_outputs), and is never changed."""

    def __init__(self, validator: Validator, outputs: np.ndarray) -> None:
        self.validator, self.outputs = validator, outputs
        self.checked = [
            of_member[rows] for of_member, rows in zip(outputs, validator.checks, strict=True)
        ]
        self.losses = validator.losses(self.checked)
        self._slopes = [
            validator.slopes(member, of_member) for member, of_member in enumerate(outputs)
        ]

    def best_shifts(
        self, cells: Cells, priors: Sequence[float], n_members: int
    ) -> tuple[Gain, np.ndarray]:
        """Return the gain and the shifts of one Newton step from zero, under the best prior.

        A cell's shift is Σ(negative gradient) / (Σcurvature + penalty). Only the first `n_members`
        are fitted.
        """
        validator, before = self.validator, self.checked[:n_members]
        sums = [
            _cell_slopes(validator, member, cells, *self._slopes[member])
            for member in range(n_members)
        ]
        checked_cells = [cells.of_row[rows] for rows in validator.checks[:n_members]]

        def gain(prior: float) -> Gain:
            penalty = prior * validator.family.curvature
            moves = (
                p[cell] / (c[cell] + penalty)
                for (p, c), cell in zip(sums, checked_cells, strict=True)
            )
            return validator.gain(
                self.losses, [was + move for was, move in zip(before, moves, strict=True)]
            )

        best, prior = max((gain(prior), prior) for prior in priors)
        return best, np.stack(
            [pull / (curve + prior * validator.family.curvature) for pull, curve in sums]
        )

    def shifted(self, cells: Cells, shifts: np.ndarray) -> "Backfit":
        return Backfit(self.validator, self.outputs + shifts[:, cells.of_row].astype(np.float32))


def fit_together(
    validator: Validator, start: np.ndarray, terms: Sequence[tuple[Cells, float]], n_sweeps: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Backfit all terms from the constant `start`, and return the outputs and each term's shifts.

    A term is its cells and their prior. The outputs are by member, and the shifts are means over
    the members.
    """

    def fit_member(member: int) -> tuple[np.ndarray, list[np.ndarray]]:
        outputs = np.tile(start.astype(np.float32), (len(validator.rows), 1))
        tables = [np.zeros((cells.n, len(start)), np.float32) for cells, _ in terms]
        free = [_has_enough(validator, member, cells) for cells, _ in terms]
        for _ in range(n_sweeps):
            for (cells, prior), shifts, is_free in zip(terms, tables, free, strict=True):
                pull, curve = (
                    totals(cells.of_row, s, cells.n) for s in validator.slopes(member, outputs)
                )
                penalty = prior * validator.family.curvature
                step = (is_free * (pull - penalty * shifts) / (curve + penalty)).astype(np.float32)
                # All classes move at once, so a whole step for each would overshoot.
                step = np.clip(step, -1, 1) / min(2, len(start))
                shifts += step
                outputs += step.take(cells.of_row, axis=0)
        return outputs, tables

    outputs, tables = zip(*in_threads(fit_member, range(len(validator.checks))), strict=True)
    return np.stack(outputs), [
        np.mean(by_member, axis=0) for by_member in zip(*tables, strict=True)
    ]


def _has_enough(validator: Validator, member: int, cells: Cells) -> np.ndarray:
    """Mark the cells in which a member has enough training rows for a shift."""
    n_rows = np.bincount(cells.of_row[validator.trains[member]], minlength=cells.n)
    return (n_rows >= cells.least_rows)[:, None]


def _cell_slopes(
    validator: Validator, member: int, cells: Cells, pulls: np.ndarray, curves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum the negative gradients and the curvatures by cell. A cell of too few rows has no
    gradient.
    """
    pull, curve = (totals(cells.of_row, values, cells.n) for values in (pulls, curves))
    return pull * _has_enough(validator, member, cells), curve
