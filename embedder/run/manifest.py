"""Everything in a run that is not an array. docs/run-format.md describes the file."""

from datetime import datetime
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from embedder.encoding.encoder import Encoder
from embedder.reading import Remembered
from embedder.records import Record
from embedder.roles import Roles
from embedder.settings import MAX_MEMBERS, MAX_WIDTH, Settings

FORMAT_VERSION = 1
ID_PATTERN = r"^[0-9a-f]{10}$"

View = Literal["effect", "pattern", "weights"]
VIEWS: tuple[View, ...] = ("effect", "pattern", "weights")
DEFAULT_VIEW: View = "effect"
Signal = Literal["strong", "weak", "none"]
Size = Annotated[int, Field(ge=1, le=4096)]


class Breakdown(Record):
    """Another column, by whose levels a category's predictions are summarised."""

    column: str
    levels: tuple[str, ...]
    ordered: bool


class ColumnFacts(Record):
    width: int = Field(ge=1, le=MAX_WIDTH)
    n_effect_axes: Size
    n_pattern_axes: Size
    signal: Signal
    stability: dict[View, Annotated[float, Field(ge=0, le=1)] | None]
    determines: tuple[str, ...]
    companions: tuple[str, ...]
    breakdowns: tuple[Breakdown, ...]


class Histogram(Record):
    edges: tuple[float, ...]
    counts: tuple[int, ...]


class Line(Record):
    name: str
    x: tuple[float, ...]
    y: tuple[float, ...]


class Diagnostics(Record):
    """Held-out predictions, binned.

    `grid[actual][predicted]` counts rows: by the bins of `edges`, or by class.
    """

    grid: tuple[tuple[int, ...], ...]
    edges: tuple[float, ...] = ()
    residuals: Histogram | None = None
    roc: tuple[Line, ...] = ()
    calibration: Line | None = None


class Scores(Record):
    metrics: dict[str, float]
    baseline: dict[str, float]
    n_rows: int
    held_out: str
    diagnostics: Diagnostics
    # For a log target: mean = (typical + offset) * mean_factor - offset.
    mean_factor: float | None = Field(default=None, gt=0)


class Network(Record):
    members: int = Field(ge=1, le=MAX_MEMBERS)
    layers: tuple[Size, ...] = Field(min_length=1, max_length=6)
    sigmoid_output: bool
    batch_size: int
    curve: tuple[tuple[float, float, float], ...]
    best_epoch: float


class Manifest(Record):
    format: int = FORMAT_VERSION
    id: str = Field(pattern=ID_PATTERN)
    created: datetime
    seconds: float
    table_name: str
    n_rows: int
    notes: tuple[str, ...]
    reading: Remembered
    roles: Roles
    settings: Settings
    encoder: Encoder
    network: Network
    scores: Scores
    importance: dict[str, float]
    columns: tuple[ColumnFacts, ...]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        encoder, target = self.encoder, self.encoder.target
        names = [c.name for c in encoder.categorical] + [s.name for s in encoder.numeric]
        n_classes = len(target.class_labels)
        needed = {"rmse", "mae"} if target.task == "regression" else {"accuracy", "log_loss"}
        agree = (
            len(self.columns) == len(encoder.categorical) > 0
            and sorted(names) == sorted(self.importance)
            and (n_classes == 0 if target.task == "regression" else n_classes >= 2)
            and (target.task != "binary" or n_classes == 2)
            and target.spread > 0
            and needed <= self.scores.metrics.keys() & self.scores.baseline.keys()
            and all(len(s.knots) == len(s.levels) > 0 and s.spread > 0 for s in encoder.numeric)
            and all(
                len(set(column.labels)) == len(column) > 0
                and all(0 <= (code or 0) < len(column) for code in (column.blank, column.other))
                for column in encoder.categorical
            )
            and all(
                {*facts.determines, *facts.companions} <= set(names)
                and set(facts.stability) == set(VIEWS)
                for facts in self.columns
            )
        )
        if not agree:
            raise ValueError("its parts do not agree")
        return self

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of every array that belongs to this run."""
        members, n_outputs = self.network.members, self.encoder.target.n_outputs
        shapes: dict[str, tuple[int, ...]] = {}
        for at, facts in enumerate(self.columns):
            n = len(self.encoder.categorical[at])
            n_levels = sum(len(breakdown.levels) for breakdown in facts.breakdowns)
            shapes |= {
                f"column{at}/embedding": (members, n + 1, facts.width),
                f"column{at}/counts": (n,),
                f"column{at}/means": (n, n_outputs),
                f"column{at}/level": (n, n_outputs),
                f"column{at}/effect": (n, facts.n_effect_axes),
                f"column{at}/pattern": (n, facts.n_pattern_axes),
                f"column{at}/companions": (n, len(facts.companions)),
                f"column{at}/breakdown": (facts.n_effect_axes + 1, n_levels, n_outputs),
            }
        n_inputs = sum(facts.width for facts in self.columns) + self.encoder.n_numbers
        for at, (n_in, n_out) in enumerate(pairwise((n_inputs, *self.network.layers, n_outputs))):
            shapes[f"layer{at}/kernel"] = (members, n_in, n_out)
            shapes[f"layer{at}/bias"] = (members, n_out)
        return shapes
