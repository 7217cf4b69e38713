"""The public `Run`."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Self, cast

import pandas as pd

from embedder import _run_from_bytes
from embedder.analysis.claim_text import Finding
from embedder.analysis.explain import explain, explain_run
from embedder.analysis.profiles import profile_table
from embedder.analysis.segments import matching, saved
from embedder.api.segments import match_categories, segment_column
from embedder.api.sources import warn_of_open_questions
from embedder.errors import warn
from embedder.exports.shared_copy import shared_file
from embedder.plots.axes import axis_findings
from embedder.plots.scene import build_scene
from embedder.runs import (
    DEFAULT_VIEW,
    CooccurrenceRun,
    StoredRun,
    TargetRun,
    View,
    features,
    prediction,
)
from embedder.runs.annotations import Alike
from embedder.runs.features import FEATURE_VIEW
from embedder.runs.file import RunFile
from embedder.runs.library import Library
from embedder.runs.map_state import MapState
from embedder.tables.reading import Table


class Run(StoredRun):
    """A trained model with its vectors. Get one from `train` or `load`.

    Public: id, task, target, columns, metrics, baseline, notes, save, and the methods below
    that docs/python.md lists. The rest is internal.
    """

    @staticmethod
    def of(run: StoredRun) -> "Run":
        kind = RunWithTarget if isinstance(run, TargetRun) else RunWithoutTarget
        return kind(cast(Any, run.manifest), run.arrays, run.annotations)

    @staticmethod
    def from_file(source: RunFile) -> "Run":
        return Run.of(StoredRun.from_file(source))

    def __reduce__(self) -> tuple[Callable[[bytes], "Run"], tuple[bytes]]:
        """A pickle holds the run's file, so that a later release opens it as it would the file."""
        return _run_from_bytes, (self.to_bytes(),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Its parts never change, so scikit-learn's `clone` need not write and read them."""
        return replace(self)

    def summary(self) -> dict[str, Any]:
        """What `embedder show --json` prints."""
        explainer = explain_run(self)
        return {
            "summary": [found.text for found in explainer.summary()],
            "id": self.id,
            "copy": self.manifest.left_out is not None,
            "task": self.task,
            "rows": self.manifest.n_rows,
            "where": [str(condition) for condition in self.manifest.roles.where],
            **explainer.as_json(),
            "notes": self.notes,
            "columns": {name: self._column_summary(name) for name in self.embedded},
        }

    def _column_summary(self, name: str) -> dict[str, Any]:
        column = self.embedded[name]
        told = explain(column).findings(DEFAULT_VIEW)
        return {
            "categories": len(column),
            "signal": column.facts.signal,
            "replication": column.facts.replication[DEFAULT_VIEW],
            "determines": list(column.facts.determines),
            **explain(column).as_json(),
            "findings": [found.text for found in told],
            "claims": [found.as_json() for found in (*told, *self._axes(name))],
        }

    def _axes(self, name: str) -> list[Finding]:
        scene = build_scene(self, MapState(column=name, method="pca"))
        named = axis_findings(scene.column, DEFAULT_VIEW, scene.projection, scene.codes)
        return [found for found in named if found]

    def share(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        min_rows: int | None = None,
        columns: str | Sequence[str] | None = None,
        person: str | Sequence[str] | None = None,
    ) -> "Run":
        """The copy that others may see, which is also saved if `out` names a file.

        It has nothing about a category or cell of under `min_rows` people: by default 5, unless the
        run's owner chose another count. Its averages are rounded. With `columns` it has nothing of
        the other inputs. `person` names the columns of people, in place of the run's own.
        """
        columns = [columns] if isinstance(columns, str) else columns
        copy = Run.of(shared_file(self, min_rows, columns, person))
        if out is not None:
            copy.save(out)
        return copy

    def vectors(self, column: str, view: View = DEFAULT_VIEW) -> pd.DataFrame:
        """A row for each category, indexed by its label, with columns v1, v2, ..."""
        found = self.column(column)
        vectors = found.vectors(view)
        return pd.DataFrame(
            vectors,
            index=pd.Index(found.labels, name="category"),
            columns=[f"v{axis + 1}" for axis in range(vectors.shape[1])],
        )

    def profile(self, column: str, across: str | None = None) -> pd.DataFrame:
        """Each category's rows and plain mean beside its figure with the other inputs held equal.

        With `across`, the same for each level of that other column.
        """
        return profile_table(self.with_target("A profile").column(column), across)

    def segments(
        self,
        column: str,
        count: int | None = None,
        view: Alike | None = None,
        *,
        min_size: int | None = None,
        use: str | None = None,
        source: "Run | None" = None,
        save: str | None = None,
        details: bool = False,
        class_: str | None = None,
    ) -> pd.DataFrame:
        """Each category's segment and its name; with `details`, how sure its place is too.

        `use` takes saved segments, of this run or of an earlier `source`, and makes no new ones.
        `save` keeps them under a name: in this object, and in the library if the run is there.
        """
        found, _ = segment_column(
            self, column, count, view, min_size=min_size, use=use, source=source, class_=class_
        )
        for caution in found.space.cautions():
            warn(caution)
        if save is not None:
            kept = saved.to_saved(found, save)
            # The model is frozen. What people add to it is not.
            object.__setattr__(self, "annotations", saved.with_saved(self.annotations, kept))
            if self.id in (library := Library()):
                library.annotate(self.id, lambda now: saved.with_saved(now, kept))
        table = found.table(details=details)
        table.attrs["notes"] = found.notes()
        return table

    def match(
        self,
        column: str,
        categories: str | Iterable[object],
        count: int = matching.DEFAULT_COUNT,
        view: Alike = "effect",
        *,
        same: str | None = None,
        once: bool = False,
        exclude: str | Iterable[object] = (),
        details: bool = False,
    ) -> pd.DataFrame:
        """Controls for each test category; with `details`, whether each is a good one too.

        Unknown labels, and test categories with no good match, are named in warnings.
        """
        found = match_categories(
            self, column, categories, count, view, same=same, once=once, exclude=exclude
        )
        for note in found.notes:
            warn(note)
        return found.table(details=details)

    def predict(self, data: Any, *, mean: bool = False) -> pd.DataFrame:
        """`prediction` for each row, and `probability_<class>` for classes.

        `data` is whatever `read_table` takes. Unseen categories and new blanks get a neutral
        value, and are counted in a warning, as are numbers outside the training range. A log
        target's predictions are typical values; with `mean` they are means, which add up.
        """
        run = self.with_target("Predicting")
        table = self.read(data)
        return self._noted(prediction.predictions(run, table, mean=mean), table, data, None)

    def transform(
        self, data: Any, view: View = FEATURE_VIEW, *, segments: str | None = None
    ) -> pd.DataFrame:
        """Each categorical column replaced by its vector, with the numeric columns after them.

        Rows that trained the run get cross-fitted vectors, which never saw their own target.
        `segments` names saved ones, and adds each row's segment and its name.
        """
        table = self.read(data)
        prediction.require_columns(self, table)
        likeness = features.likeness(self, [table])
        if likeness == "alike":
            warn(features.LIKENESS_NOTES[likeness])
        result = prediction.features(self, table, view, features.row_folds(self, table, likeness))
        if segments is not None:
            known = saved.saved_named(self, segments)
            result = prediction.beside(result, saved.segments_of_rows(self, known, table))
        return self._noted(result, table, data, view)

    def _noted(
        self, result: pd.DataFrame, table: Table, data: Any, view: View | None
    ) -> pd.DataFrame:
        if not isinstance(data, Table) and table.options.encoding != self.manifest.reading.encoding:
            warn_of_open_questions(table)
        prediction.warn_of_surprises(self, table, view)
        if isinstance(data, pd.DataFrame):
            result.index = data.index
        return result


class RunWithTarget(Run, TargetRun):
    """What a `Run` is, if it has a target."""


class RunWithoutTarget(Run, CooccurrenceRun):
    """What it is otherwise."""
