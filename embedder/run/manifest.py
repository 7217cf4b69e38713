"""Everything in a run that is not an array. docs/run-format.md describes the file."""

import math
from datetime import datetime
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from embedder.encoding.combinations import MAX_KEY, Combination
from embedder.encoding.encoder import Encoder
from embedder.reading import Remembered
from embedder.records import Record
from embedder.roles import Roles
from embedder.settings import MAX_MEMBERS, MAX_WIDTH, Settings

FORMAT_VERSION = 2
ID_PATTERN = r"^[0-9a-f]{10}$"

View = Literal["effect", "pattern", "weights"]
VIEWS: tuple[View, ...] = ("effect", "pattern", "weights")
DEFAULT_VIEW: View = "effect"
Signal = Literal["strong", "weak", "none"]
Size = Annotated[int, Field(ge=1, le=4096)]
Shares = dict[View, Annotated[float, Field(ge=0, le=1)] | None]
# In standard errors: evidence that no number of tests could have given by chance.
BEYOND_DOUBT = 5.0


class Breakdown(Record):
    """Another column, by whose levels a category's predictions are summarised."""

    column: str
    levels: tuple[str, ...]
    ordered: bool


class ColumnFacts(Record):
    """None stands for what was not measured when the run was trained."""

    width: int = Field(ge=1, le=MAX_WIDTH)
    n_effect_axes: Size
    n_pattern_axes: Size
    signal: Signal
    signal_z: float | None
    association: Signal | None
    association_z: float | None
    association_share: float | None
    size: float | None
    stability: Shares
    replication: Shares
    determines: tuple[str, ...]
    owners: tuple[str, ...]
    same_as: tuple[str, ...]
    repeats: tuple[str, ...]
    held_equal: tuple[str, ...]
    carried: tuple[str, ...]
    explaining: tuple[str, ...]
    companions: tuple[str, ...]
    breakdowns: tuple[Breakdown, ...]

    @property
    def is_readable(self) -> bool:
        """Whether its map shows more than noise: its own effect, or that of what it stands for."""
        stands_for_others = bool(self.repeats) and set(self.repeats) <= set(self.carried)
        return self.signal != "none" or stands_for_others

    @property
    def other_columns(self) -> set[str]:
        return {
            *self.determines,
            *self.owners,
            *self.same_as,
            *self.repeats,
            *self.held_equal,
            *self.carried,
            *self.explaining,
            *self.companions,
            *(breakdown.column for breakdown in self.breakdowns),
        }

    def array_shapes(
        self, n: int, n_outputs: int, trained_format: int
    ) -> dict[str, tuple[int, ...]]:
        """The arrays of a column of n categories, apart from its embedding."""
        n_levels = sum(len(breakdown.levels) for breakdown in self.breakdowns)
        shapes = {
            "counts": (n,),
            "means": (n, n_outputs),
            "level": (n, n_outputs),
            "effect": (n, self.n_effect_axes),
            "pattern": (n, self.n_pattern_axes),
            "companions": (n, len(self.companions)),
        }
        if trained_format == 1:
            return shapes | {"breakdown": (self.n_effect_axes + 1, n_levels, n_outputs)}
        return shapes | {
            "effect_noise": shapes["effect"],
            "pattern_noise": shapes["pattern"],
            "adjusted": (n, n_outputs),
            "adjusted_error": (n, n_outputs),
            "measured": (n, 1 + n_levels, n_outputs),
            "measured_error": (n, 1 + n_levels, n_outputs),
            "mix": (n, len(self.explaining), n_outputs),
            "cell_rows": (n, n_levels),
            "cell_means": (n, n_levels, n_outputs),
            "cell_adjusted": (n, n_levels, n_outputs),
        }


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


class Lift(Record):
    """The rarest class: its share of the held-out rows, its share of the tenth that the model
    ranks highest, and the share of it that is in that tenth."""

    label: str
    share: float
    top_share: float
    caught: float


class Scores(Record):
    metrics: dict[str, float]
    baseline: dict[str, float]
    n_rows: int
    held_out: str
    diagnostics: Diagnostics
    # For a log target: mean = (typical + offset) * mean_factor - offset.
    mean_factor: float | None = Field(default=None, gt=0)
    beats_guessing: bool
    lift: Lift | None = None


class Network(Record):
    members: int = Field(ge=1, le=MAX_MEMBERS)
    layers: tuple[Size, ...] = Field(min_length=1, max_length=6)
    sigmoid_output: bool
    batch_size: int
    curve: tuple[tuple[float, float, float], ...]
    best_epoch: float


class Manifest(Record):
    format: int = FORMAT_VERSION
    trained_format: int = Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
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
    network_share: float = Field(ge=0, le=1)
    combinations: tuple[Combination, ...]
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
                facts.other_columns <= set(names)
                and set(facts.same_as) <= set(names[: len(self.columns)])
                and set(facts.stability) == set(facts.replication) == set(VIEWS)
                for facts in self.columns
            )
            and all(
                set(combination.categorical) <= set(names[: len(self.columns)])
                and set(combination.edges) <= set(names[len(self.columns) :])
                and combination.n_cells > 0
                and math.prod(combination.radices(encoder)) < MAX_KEY
                for combination in self.combinations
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
            own = facts.array_shapes(n, n_outputs, self.trained_format)
            own["embedding"] = (members, n + 1, facts.width)
            shapes |= {f"column{at}/{name}": shape for name, shape in own.items()}
        n_inputs = sum(facts.width for facts in self.columns) + self.encoder.n_numbers
        for at, (n_in, n_out) in enumerate(pairwise((n_inputs, *self.network.layers, n_outputs))):
            shapes[f"layer{at}/kernel"] = (members, n_in, n_out)
            shapes[f"layer{at}/bias"] = (members, n_out)
        for at, combination in enumerate(self.combinations):
            shapes[f"combination{at}/keys"] = (combination.n_cells,)
            shapes[f"combination{at}/shifts"] = (combination.n_cells, n_outputs)
        return shapes
