"""What a run's manifest holds about its predictions for held-out rows."""

from typing import Literal

from pydantic import Field

from embedder.base.records import Record


class Histogram(Record):
    edges: tuple[float, ...]
    counts: tuple[int, ...]


class Line(Record):
    name: str
    x: tuple[float, ...]
    y: tuple[float, ...]


class HeldOutCharts(Record):
    """The binned held-out predictions, from which the model's charts are drawn.

    `grid[actual][predicted]` counts rows, by the bins of `edges` or by class.
    """

    grid: tuple[tuple[int, ...], ...]
    edges: tuple[float, ...] = ()
    residuals: Histogram | None = None
    roc: tuple[Line, ...] = ()
    calibration: Line | None = None


class Lift(Record):
    """How well the model's top tenth of the held-out rows concentrates the rarest class.

    `share` is that class's share of all held-out rows, and `top_share` its share of the top tenth.
    `caught` is the share of the class that is in that tenth. For a target that is mostly zero,
    `label` is its name, and the first two figures are its means.
    """

    label: str
    share: float
    top_share: float
    caught: float


class Scores(Record):
    """The model's scores on held-out rows, and those of a constant guess."""

    metrics: dict[str, float]
    baseline: dict[str, float]
    n_rows: int
    held_out: str
    # The constant that the baseline's MAE is of.
    mae_guess: Literal["mean", "median"] = "median"
    diagnostics: HeldOutCharts | None
    # For a fit of logs: mean = (typical + offset) * mean_factor - offset.
    mean_factor: float | None = Field(default=None, gt=0)
    beats_guessing: bool
    lift: Lift | None = None
