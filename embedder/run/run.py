"""The public `Run`."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from embedder.errors import EmbedderError
from embedder.network.weights import Weights
from embedder.reading import ReadOptions, Table, open_table
from embedder.run import file, new_rows
from embedder.run.annotations import Annotations
from embedder.run.column import Column
from embedder.run.manifest import DEFAULT_VIEW, Manifest, View


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A trained model with its vectors. Get one from `train` or `load`.

    Public: id, task, target, columns, metrics, baseline, notes, summary, vectors, predict,
    transform and save. The rest is internal.
    """

    manifest: Manifest
    arrays: Mapping[str, Any]
    annotations: Annotations = field(default_factory=Annotations)

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def task(self) -> str:
        return self.manifest.encoder.target.task

    @property
    def target(self) -> str:
        return self.manifest.encoder.target.name

    @property
    def columns(self) -> list[str]:
        """The names of the embedded columns."""
        return [column.name for column in self.manifest.encoder.categorical]

    @property
    def metrics(self) -> dict[str, float]:
        """Scores of each member on the rows that it left out."""
        return dict(self.manifest.scores.metrics)

    @property
    def baseline(self) -> dict[str, float]:
        """The same scores for always guessing the average, or the commonest class."""
        return dict(self.manifest.scores.baseline)

    @property
    def notes(self) -> list[str]:
        return list(self.manifest.notes)

    def summary(self) -> dict[str, Any]:
        """What `embedder show --json` prints."""
        return {
            "id": self.id,
            "target": self.target,
            "task": self.task,
            "rows": self.manifest.n_rows,
            "metrics": self.metrics,
            "baseline": self.baseline,
            "notes": self.notes,
            "columns": {
                name: {
                    "categories": len(column),
                    "signal": column.facts.signal,
                    "stability": column.facts.stability["effect"],
                    "importance": column.importance,
                    "determines": list(column.facts.determines),
                }
                for name, column in self.embedded.items()
            },
        }

    def vectors(self, column: str, view: View = DEFAULT_VIEW) -> pd.DataFrame:
        """A row for each category, indexed by its label, with columns v1, v2, ..."""
        found = self.column(column)
        vectors = found.vectors(view)
        return pd.DataFrame(
            vectors,
            index=pd.Index(found.labels, name="category"),
            columns=[f"v{axis + 1}" for axis in range(vectors.shape[1])],
        )

    def predict(self, data: Any) -> pd.DataFrame:
        """`prediction` for each row, and `probability_<class>` for classes.

        `data` is whatever `read_table` takes. Unseen categories and new blanks get a neutral
        value, and are counted in a warning.
        """
        table = self.read(data)
        return self._noted(new_rows.predictions(self, table), table, data)

    def transform(self, data: Any, view: View = new_rows.FEATURE_VIEW) -> pd.DataFrame:
        """Each categorical column replaced by its vector, with the numeric columns after them."""
        table = self.read(data)
        return self._noted(new_rows.features(self, table, view), table, data)

    def save(self, path: str | os.PathLike[str]) -> None:
        file.write_file(Path(path), self.to_bytes())

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.task} of {self.target!r} from {self.columns}>"

    @classmethod
    def from_file(cls, source: file.Source) -> Self:
        manifest, annotations = file.read_description(source)
        return cls(manifest, file.read_arrays(source, manifest), annotations)

    def to_bytes(self) -> bytes:
        return file.run_bytes(self.manifest, self.arrays, self.annotations)

    @property
    def name(self) -> str:
        return run_name(self.manifest, self.annotations)

    @cached_property
    def embedded(self) -> dict[str, Column]:
        encoder = self.manifest.encoder
        return {
            categories.name: Column(
                categories,
                self.manifest.columns[at],
                encoder.target,
                self.manifest.importance[categories.name],
                {
                    name.partition("/")[2]: array
                    for name, array in self.arrays.items()
                    if name.startswith(f"column{at}/")
                },
            )
            for at, categories in enumerate(encoder.categorical)
        }

    @cached_property
    def weights(self) -> Weights:
        layers = range(len(self.manifest.network.layers) + 1)
        return Weights(
            tuple(column.arrays["embedding"] for column in self.embedded.values()),
            tuple(self.arrays[f"layer{at}/kernel"] for at in layers),
            tuple(self.arrays[f"layer{at}/bias"] for at in layers),
            self.manifest.network.sigmoid_output,
        )

    def column(self, name: str) -> Column:
        if name in self.embedded:
            return self.embedded[name]
        alike = [c for c in self.columns if c.casefold() == str(name).strip().casefold()]
        if len(alike) == 1:
            return self.embedded[alike[0]]
        raise EmbedderError(
            f"This run has no categorical column '{name}'. It has: {', '.join(self.columns)}."
        )

    def read(self, data: Any, options: ReadOptions | None = None, name: str | None = None) -> Table:
        """Read new rows the way the training table was read."""
        remembered = self.manifest.reading
        return open_table(data, options or ReadOptions(), name=name, remembered=remembered)

    def _noted(self, result: pd.DataFrame, table: Table, data: Any) -> pd.DataFrame:
        for note in new_rows.describe_surprises(new_rows.count_surprises(self, table)):
            warnings.warn(note, stacklevel=3)
        if isinstance(data, pd.DataFrame):
            result.index = data.index
        return result


def run_name(manifest: Manifest, annotations: Annotations) -> str:
    return annotations.name or f"{manifest.encoder.target.name} from {manifest.table_name}"
