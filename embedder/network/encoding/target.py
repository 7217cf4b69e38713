"""Encode the target column, and choose the loss and the scale on which it is fitted."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from embedder.base.limits import LARGEST
from embedder.base.notes import Note, Remedy
from embedder.base.records import Record
from embedder.base.text import readable
from embedder.errors import EmbedderError
from embedder.network.encoding.categories import Categories
from embedder.network.families import FAMILIES, Family
from embedder.settings import NamedLoss, Settings
from embedder.stats.weighted import weighted_deviation
from embedder.tables.reading import Table
from embedder.tables.roles import Roles, Task
from embedder.tables.roles.targets import BlankTarget, with_blanks_as

ClassType = Literal["text", "integer", "float", "boolean"]
MIN_SKEW_FOR_LOG = 0.5
# Counts this small vary mostly by chance, as Poisson has it. Larger ones vary like amounts.
MAX_POISSON_MEAN = 5


def skew(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted skewness: the mean cube of the standardised values."""
    centred = values - np.average(values, weights=weights)
    standard = centred / (weighted_deviation(values, weights) or 1)
    return float(np.average(standard**3, weights=weights))


def suits_logs(values: np.ndarray, weights: np.ndarray) -> bool:
    """Whether to fit the target's log, which suits a long right tail but not many zeros."""
    if values.min() < 0 or np.mean(values == 0) > 0.02:
        return False
    before, logs = skew(values, weights), np.log(values + log_offset(values))
    return before > MIN_SKEW_FOR_LOG and abs(skew(logs, weights)) < before


def _loss_for_means(
    totals: np.ndarray, values: np.ndarray, weights: np.ndarray, roles: Roles, settings: Settings
) -> NamedLoss:
    """Choose the loss for estimating means: squared error, Poisson or Tweedie.

    `totals` are the target as it stands in the table, and `values` are divided by any exposure.
    """
    has_ratios = settings.target_scale == "log"
    if settings.target_scale == "auto" and values.min() >= 0 and values.any():
        has_ratios = roles.exposure is not None or skew(values, weights) > MIN_SKEW_FOR_LOG
    if not has_ratios:
        return "squared"
    are_events = roles.exposure is not None or totals.mean() < MAX_POISSON_MEAN
    are_counts = (totals % 1 == 0).all() and not _are_sparse_amounts(totals)
    return "poisson" if are_events and are_counts else "tweedie"


def _are_sparse_amounts(totals: np.ndarray) -> bool:
    """Whether the values are mostly zero and otherwise large, as the cost of claims is."""
    above = totals[totals > 0]
    return 0 < len(above) < len(totals) / 2 and bool(np.median(above) > MAX_POISSON_MEAN)


def _loss_and_log(
    totals: np.ndarray, values: np.ndarray, weights: np.ndarray, roles: Roles, settings: Settings
) -> tuple[NamedLoss, bool]:
    """Return the loss, and whether the network's outputs are on a log scale."""
    paper, scale, loss = settings.preset == "paper", settings.target_scale, settings.loss
    if loss == "auto":
        loss = "absolute" if paper else _loss_for_means(totals, values, weights, roles, settings)
        if loss == "squared":
            return loss, False
    if FAMILIES[loss].has_log_link:
        if scale == "linear":
            raise EmbedderError(
                Note(
                    f"The loss '{loss}' fits ratios, and a linear scale fits amounts.",
                    "loss-and-scale",
                    Remedy("Leave the scale to the loss", "target_scale", ("auto",)),
                    Remedy("Or leave the loss to the scale", "loss", ("auto",)),
                )
            )
        return loss, True
    if scale == "auto":
        return loss, bool(values.min() > 0) if paper else suits_logs(values, weights)
    return loss, scale == "log"


def log_offset(values: np.ndarray) -> float:
    """Return what to add before taking logs.

    This is 0 if all values are positive, and otherwise the least positive value, up to 1.
    """
    return 0.0 if values.min() > 0 else float(min(1.0, values[values > 0].min(initial=1.0)))


class Target(Record):
    """The column to predict, with its classes or its fitted scale.

    `weight` and `exposure` name columns. With an exposure, every figure is a rate per unit.
    `overall` is the mean of all rows, for figures that are given as ratios to it. `loss` applies to
    a regression, and `Family` explains the fields after it. `is_rounded` is set in a copy to share,
    whose means are rounded.
    """

    name: str
    task: Task
    classes: Categories | None = None
    class_type: ClassType = "text"
    class_rows: tuple[int, ...] = ()
    weight: str | None = None
    exposure: str | None = None
    blanks: BlankTarget = "skip"
    overall: float | None = None
    loss: NamedLoss = "squared"
    log: bool = False
    offset: float = 0.0
    centre: float = 0.0
    spread: float = 1.0
    never_negative: bool = False
    is_rounded: bool = False

    @classmethod
    def for_numbers(cls, table: Table, rows: np.ndarray, roles: Roles, settings: Settings) -> Self:
        """Fit a numeric target to these rows of the table, which all have a target and a weight."""
        name = roles.target
        target = cls(
            name=name,
            task="regression",
            weight=roles.weight,
            exposure=roles.exposure,
            blanks=roles.blank_target,
        )
        values, weights = target.read(table)[rows], roles.weights(table)[rows]
        if np.abs(values).max() > LARGEST:
            raise EmbedderError(
                f"The target '{name}' reaches {np.abs(values).max():.3g}, and the limit is "
                f"{LARGEST:g}. Correct that value, or express the column in larger units."
            )
        weights = weights / weights.max()
        loss, log = _loss_and_log(
            roles.target_numbers(table)[rows], values, weights, roles, settings
        )
        offset = log_offset(values) if log else 0.0
        target = target.model_copy(update={"loss": loss, "log": log, "offset": offset})
        scaled = target.scaled(values)
        family = target.family.scaled_to(values, weights)
        if settings.preset == "paper" and not family.has_log_link:
            # The paper divides by the largest log. Its sigmoid cannot reach below zero.
            centre = float(min(0.0, scaled.min()) if log else scaled.min())
            family = replace(family, centre=centre, spread=float(scaled.max() - centre) or 1.0)
        scale = {field: getattr(family, field) for field in ("offset", "centre", "spread")}
        return target.model_copy(update=scale | {"never_negative": bool(values.min() >= 0)})

    @classmethod
    def for_classes(cls, roles: Roles, classes: Categories, cells: pd.Series) -> Self:
        """Describe a target of classes. `cells` show which type the user's labels have."""
        kinds: dict[str, ClassType] = {
            "integer": "integer",
            "floating": "float",
            "boolean": "boolean",
        }
        class_type = kinds.get(pd.api.types.infer_dtype(cells.astype(object)), "text")
        if roles.positive and classes.code_by_key.get(classes.key(roles.positive)) == 0:
            # A binary model's one output is the share of the last class.
            classes = Categories.model_validate(
                dict(classes.model_dump(), labels=classes.labels[::-1])
            )
        return cls(
            name=classes.name,
            task=roles.task,
            classes=classes,
            class_type=class_type,
            weight=roles.weight,
        )

    @property
    def title(self) -> str:
        """The target's name as a sentence has it."""
        return readable(self.name)

    @property
    def class_labels(self) -> tuple[str, ...]:
        return self.classes.labels if self.classes else ()

    @property
    def n_outputs(self) -> int:
        return len(self.class_labels) if self.task == "multiclass" else 1

    @property
    def family(self) -> Family:
        kind = FAMILIES[self.loss if self.task == "regression" else self.task]
        return kind(
            self.n_outputs, self.log, self.offset, self.centre, self.spread, self.never_negative
        )

    @property
    def is_weighted(self) -> bool:
        return self.weight is not None or self.exposure is not None

    @property
    def output_labels(self) -> tuple[str, ...]:
        """The class that each output is the share of. A regression has none."""
        return self.class_labels[-self.n_outputs :]

    def read(self, table: Table) -> np.ndarray:
        """Return each row's value, rate or class index, or NaN where it has none."""
        if self.classes is None:
            values = with_blanks_as(self.blanks, table.numbers(self.name))
            if self.exposure is None:
                return values
            exposures = table.numbers(self.exposure)
            return values / np.where(exposures > 0, exposures, np.nan)
        codes = self.classes.encode(table)
        return np.where(codes < len(self.classes), codes, np.nan)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Put values from `read` on the scale that the network fits, or raise if they do not suit
        it.
        """
        family = self.family
        if self.log and (values < 0).any():
            remedies = [Remedy("Choose the linear scale", "target_scale", ("linear",))]
            if family.has_log_link:
                remedies.append(Remedy("Leave the loss to it", "loss", ("auto",)))
            fact = (
                f"A log scale needs values of zero or more, and '{self.name}' goes down to "
                f"{np.nanmin(values):g}."
            )
            raise EmbedderError(Note(fact, "negative-target", *remedies))
        if not family.takes_zeros and (values == 0).any():
            fact = f"The {family.loss_name} needs values above zero, and '{self.name}' has zeros."
            remedy = Remedy("Choose a loss that takes them", "loss", ("tweedie",))
            raise EmbedderError(Note(fact, "zero-target", remedy))
        return family.scale(values)

    def typed_classes(self) -> np.ndarray:
        """Return the classes as the user gave them: text from a file, or a data frame's type."""
        labels = np.array(self.class_labels, dtype=object)
        if self.class_type == "boolean":
            return np.array([label.lower() == "true" for label in labels])
        if self.class_type == "text":
            return labels
        return labels.astype(np.int64 if self.class_type == "integer" else np.float64)
