"""Why do these differ? Two categories' predictions, overall and across the other columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedder.analysis.wording import amount, listed, named, outcome
from embedder.run import Column
from embedder.run.manifest import Breakdown

# A pattern is mentioned where it is at least this share of the whole difference.
MIN_PATTERN_SHARE = 0.25


@dataclass(frozen=True)
class Across:
    """Both sides' predictions at each level of another column: (2, n_levels).

    `gaps` are their differences on the network's own scale, less the mean difference.
    """

    breakdown: Breakdown
    predictions: np.ndarray
    gaps: np.ndarray

    @property
    def variation(self) -> float:
        return float(self.gaps.std())

    def levels_where(self, sign: int) -> str:
        """Such as "hour is 7 to 9": where the first side is well above (1) or below (-1) usual."""
        gaps = sign * self.gaps
        codes = np.argsort(-gaps)[: np.sum(gaps > 0.6 * gaps.max())].tolist()
        about = self.breakdown
        levels = listed(about.levels, codes, ordered=about.ordered, conjunction="or")
        return f"{about.column} is {levels}"


@dataclass(frozen=True)
class Difference:
    """`across` starts with the column that changes the difference most."""

    outcome: str
    overall: tuple[float, float]
    level_gap: float
    across: list[Across]

    @property
    def patterns(self) -> list[Across]:
        """The other columns that make up a real part of the difference."""
        whole = np.linalg.norm([self.level_gap, *(across.variation for across in self.across)])
        return [a for a in self.across if a.variation > MIN_PATTERN_SHARE * whole]


def predicted(column: Column, outputs: np.ndarray, output: int = 0) -> np.ndarray:
    """(..., n_outputs) on the network's scale, to values or to one class's probability."""
    values = column.target.unscale(outputs)
    if column.target.task == "regression":
        return values
    return values[..., 1 if column.target.task == "binary" else output]


def difference(column: Column, first: Sequence[int], second: Sequence[int]) -> Difference:
    """Between two sets of codes. Of several classes, the one that differs most is taken."""
    effects, levels = (
        np.array([column.arrays[name][list(side)].mean(axis=0) for side in (first, second)])
        for name in ("effect", "level")
    )
    outputs = np.tensordot(np.column_stack([effects, np.ones(2)]), column.arrays["breakdown"], 1)
    output = 0
    if column.target.task == "multiclass":
        chances = column.target.unscale(np.concatenate([outputs, levels[:, None]], axis=1))
        output = int(np.abs(chances[0] - chances[1]).mean(axis=0).argmax())
    across, start = [], 0
    for breakdown in column.facts.breakdowns:
        own = outputs[:, start : start + len(breakdown.levels)]
        start += len(breakdown.levels)
        if len(breakdown.levels) > 1:
            gaps = own[0, :, output] - own[1, :, output]
            across.append(Across(breakdown, predicted(column, own, output), gaps - gaps.mean()))
    one, other = predicted(column, levels, output).tolist()
    return Difference(
        outcome(column.target, output),
        (one, other),
        float(levels[0, output] - levels[1, output]),
        sorted(across, key=lambda each: -each.variation),
    )


def explain(column: Column, found: Difference, first: str, second: str) -> str:
    one, other = (amount(column.target, value) for value in found.overall)
    first, second = named(column.name, first), named(column.name, second)
    text = (
        f"Other things equal, the typical prediction of {found.outcome} is {one} for {first} "
        f"and {other} for {second}."
    )
    for lead, across in zip(
        (f"Against {second}, {first}", "It also"), found.patterns, strict=False
    ):
        text += (
            f" {lead} stands highest when {across.levels_where(1)}, and lowest when "
            f"{across.levels_where(-1)}."
        )
    if found.across and not found.patterns:
        text += " The gap is much the same across the other columns."
    return text
