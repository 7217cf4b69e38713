"""Turns the target into what the network fits, and the network's outputs back."""

from typing import Literal, Self

import numpy as np
import pandas as pd

from embedder.encoding.categories import Categories
from embedder.encoding.numbers import LARGEST
from embedder.errors import EmbedderError
from embedder.notes import Note, Remedy
from embedder.reading import Table
from embedder.records import Record
from embedder.roles import Task
from embedder.settings import Settings

ClassType = Literal["text", "integer", "float", "boolean"]
MIN_SKEW_FOR_LOG = 0.5
TINY_SHARE = 1e-9


def skew(values: np.ndarray) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))


def wants_log(values: np.ndarray) -> bool:
    """A log suits amounts with a long right tail, but not a column that is largely zeros."""
    if values.min() < 0 or np.mean(values == 0) > 0.02:
        return False
    before = skew(values)
    return before > MIN_SKEW_FOR_LOG and abs(skew(np.log(values + log_offset(values)))) < before


def log_offset(values: np.ndarray) -> float:
    return 0.0 if values.min() > 0 else float(min(1.0, values[values > 0].min(initial=1.0)))


class Target(Record):
    """Regression fits (y - centre) / spread, where y is log(value + offset) under a log scale."""

    name: str
    task: Task
    classes: Categories | None = None
    class_type: ClassType = "text"
    log: bool = False
    offset: float = 0.0
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def for_numbers(cls, name: str, values: np.ndarray, settings: Settings) -> Self:
        if np.abs(values).max() > LARGEST:
            raise EmbedderError(
                f"The target '{name}' reaches {np.abs(values).max():.3g}, and the limit is "
                f"{LARGEST:g}. Correct that value, or express the column in larger units."
            )
        paper = settings.preset == "paper"
        log = settings.target_scale == "log"
        if settings.target_scale == "auto":
            log = bool(values.min() > 0) if paper else wants_log(values)
        offset = log_offset(values) if log else 0.0
        scaled = cls(name=name, task="regression", log=log, offset=offset).scale(values)
        centre, spread = scaled.mean(), scaled.std()
        if paper:
            # The paper divides by the largest log. Its sigmoid cannot reach below zero.
            centre = min(0.0, scaled.min()) if log else scaled.min()
            spread = scaled.max() - centre
        return cls(
            name=name, task="regression", log=log, offset=offset, centre=centre, spread=spread or 1
        )

    @classmethod
    def for_classes(cls, task: Task, classes: Categories, cells: pd.Series) -> Self:
        kinds: dict[str, ClassType] = {
            "integer": "integer",
            "floating": "float",
            "boolean": "boolean",
        }
        class_type = kinds.get(pd.api.types.infer_dtype(cells.astype(object)), "text")
        return cls(name=classes.name, task=task, classes=classes, class_type=class_type)

    @property
    def class_labels(self) -> tuple[str, ...]:
        return self.classes.labels if self.classes else ()

    @property
    def n_outputs(self) -> int:
        return len(self.class_labels) if self.task == "multiclass" else 1

    def read(self, table: Table) -> np.ndarray:
        """Each row's value or class index; NaN where it has none."""
        if self.classes is None:
            return table.numbers(self.name)
        codes = self.classes.encode(table)
        return np.where(codes < len(self.classes), codes, np.nan)

    def scale(self, values: np.ndarray) -> np.ndarray:
        if self.log:
            if (values < 0).any():
                raise EmbedderError(
                    Note(
                        f"A log scale needs values of zero or more, and '{self.name}' goes down to "
                        f"{np.nanmin(values):g}.",
                        "negative-target",
                        Remedy("Choose the linear scale", "target_scale", ("linear",)),
                    )
                )
            # A zero that only held-out rows have counts as a very small amount.
            values = np.log(np.maximum(values + self.offset, np.exp(self.centre - 50)))
        return (values - self.centre) / self.spread

    def unscale(self, outputs: np.ndarray) -> np.ndarray:
        """(n_rows, n_outputs) to values (n_rows,), or to probabilities (n_rows, n_classes)."""
        outputs = outputs.astype(np.float64)
        if self.task == "regression":
            values = outputs[..., 0] * self.spread + self.centre
            if not self.log:
                return values
            return np.maximum(np.exp(np.minimum(values, np.log(LARGEST))) - self.offset, 0)
        if self.task == "binary":
            outputs = np.concatenate([np.zeros_like(outputs), outputs], axis=-1)
        odds = np.exp(outputs - outputs.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def levels(self, outputs: np.ndarray) -> np.ndarray:
        """(..., n_outputs) on the scale where rows are averaged: the scaled target, or shares."""
        if self.task == "regression":
            return outputs
        return self.unscale(outputs)[..., -self.n_outputs :]

    def outputs_for(self, levels: np.ndarray) -> np.ndarray:
        """The reverse of `levels`."""
        if self.task == "regression":
            return levels
        shares = np.clip(levels.astype(np.float64), TINY_SHARE, 1 - TINY_SHARE)
        if self.task == "binary":
            return np.log(shares / (1 - shares))
        return np.log(shares) - np.log(shares).mean(axis=-1, keepdims=True)

    def observed(self, scaled: np.ndarray) -> np.ndarray:
        """The rows' own levels, (n_rows, n_outputs), from their scaled values or class indices."""
        if self.task == "multiclass":
            return (scaled[:, None] == np.arange(self.n_outputs)).astype(np.float32)
        return scaled[:, None]

    def in_units(self, levels: np.ndarray) -> np.ndarray:
        """Levels of any shape as amounts of the target, or as shares."""
        if self.task == "regression":
            return self.unscale(levels[..., None])
        return np.clip(levels.astype(np.float64), 0, 1)

    def typed_classes(self) -> np.ndarray:
        """The classes as the user gave them: text from a file, or a data frame's own type."""
        labels = np.array(self.class_labels, dtype=object)
        if self.class_type == "boolean":
            return np.array([label.lower() == "true" for label in labels])
        if self.class_type == "text":
            return labels
        return labels.astype(np.int64 if self.class_type == "integer" else np.float64)
