"""What a run file holds. The public `Run` adds all that is worked out from it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from embedder.encoding.combinations import Corrections
from embedder.errors import EmbedderError
from embedder.network.weights import Weights
from embedder.reading import ReadOptions, Table, open_table
from embedder.run import file
from embedder.run.annotations import Annotations
from embedder.run.column import Column
from embedder.run.manifest import Manifest


@dataclass(frozen=True, eq=False, repr=False)
class StoredRun:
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

    def save(self, path: str | os.PathLike[str]) -> None:
        file.write_file(Path(path), self.to_bytes())

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.task} of {self.target!r} from {self.columns}>"

    @classmethod
    def from_file(cls, source: file.RunFile) -> Self:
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

    @cached_property
    def corrections(self) -> Corrections:
        tables = range(len(self.manifest.combinations))
        return Corrections(
            self.manifest.network_share,
            self.manifest.combinations,
            tuple(self.arrays[f"combination{at}/keys"] for at in tables),
            tuple(self.arrays[f"combination{at}/shifts"] for at in tables),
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
        return open_table(
            data, options or ReadOptions(), name=name, remembered=remembered, new_rows=True
        )


def run_name(manifest: Manifest, annotations: Annotations) -> str:
    return annotations.name or f"{manifest.encoder.target.name} from {manifest.table_name}"
