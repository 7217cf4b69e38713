"""The public `Run`, whose methods give a trained run's results as pandas tables."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, Self, cast

import pandas as pd

from embedder import _run_from_bytes
from embedder.analysis.drivers import drivers
from embedder.analysis.map_findings import findings_of
from embedder.analysis.opening import default_view
from embedder.analysis.profiles import input_table
from embedder.analysis.run_text import describe_run
from embedder.analysis.segments import matching, saved
from embedder.analysis.summary import sentences
from embedder.api.segments import match_categories, segment_column
from embedder.api.sources import warn_of_open_questions
from embedder.errors import warn
from embedder.exports.shared_copy import shared_file
from embedder.plots.axes import named_axes
from embedder.plots.scene import build_scene
from embedder.runs import (
    DEFAULT_VIEW,
    StoredRun,
    TargetColumn,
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
    """A trained model, with a vector for each category. Get one from `train` or `load`.

    The attributes below are public, and so are the methods `summary`, `vectors`, `profile`,
    `segments`, `match`, `predict`, `transform`, `save` and `share`. The rest is internal.

    Attributes
    ----------
    id : str
        The run's id, by which `load` finds it in the library.
    task : str
        What was trained, such as "regression".
    target : str or None
        The column that the run predicts.
    columns : sequence of str
        The names of the embedded columns.
    metrics : dict of str to float
        The scores on held-out rows, such as "rmse" or "accuracy".
    baseline : dict of str to float
        The same scores for a constant guess.
    notes : sequence of str
        The warnings from training.

    Examples
    --------
    >>> import embedder
    >>> run = embedder.train("sample_data/bikes.csv", "bikers")
    >>> run.target
    'bikers'
    >>> "weekday" in run.columns
    True
    """

    @staticmethod
    def of(run: StoredRun) -> "Run":
        """Give a stored run the public methods. The arrays are shared, and not copied."""
        kind = RunWithTarget if isinstance(run, TargetRun) else Run
        return kind(cast(Any, run.manifest), run.arrays, run.annotations)

    @staticmethod
    def from_file(source: RunFile) -> "Run":
        return Run.of(StoredRun.from_file(source))

    def __reduce__(self) -> tuple[Callable[[bytes], "Run"], tuple[bytes]]:
        """Pickle the run as its file, so that a later release opens it as it would the file."""
        return _run_from_bytes, (self.to_bytes(),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the parts, which never change, so that scikit-learn's `clone` stays fast."""
        return replace(self)

    def summary(self) -> dict[str, Any]:
        """Describe the run and each of its columns, as `embedder show --json` does.

        Returns
        -------
        dict
            Plain data that can be written as JSON. "summary" holds the main findings as sentences,
            and "columns" says for each embedded column what was found and how far to trust it.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> run.summary()["columns"]["weekday"]["signal"]
        'strong'
        """
        return {
            "summary": sentences(self),
            "id": self.id,
            "copy": self.manifest.left_out is not None,
            "task": self.task,
            "rows": self.manifest.n_rows,
            "where": [str(condition) for condition in self.manifest.roles.where],
            **describe_run(self).json,
            "drivers": [asdict(driver) for driver in drivers(self)],
            "notes": self.notes,
            "columns": {name: self._column_summary(name) for name in self.embedded},
        }

    def _column_summary(self, name: str) -> dict[str, Any]:
        column = self.embedded[name]
        findings = findings_of(column, DEFAULT_VIEW)
        scene = build_scene(self, MapState(column=name, method="pca"))
        axes = named_axes(column, DEFAULT_VIEW, scene.projection, scene.codes)
        of_axes = [axis.finding for axis in axes if axis and axis.finding]
        learned = column if isinstance(column, TargetColumn) else None
        return {
            "categories": len(column),
            "default_view": default_view(column),
            "signal": column.facts.signal,
            "replication": column.facts.replication[DEFAULT_VIEW],
            "determines": list(column.facts.determines),
            "association": learned and learned.facts.association,
            "verdict": learned and learned.facts.standing,
            "stability": learned and learned.facts.stability["effect"],
            "importance": learned and learned.importance,
            "held_equal": list(column.held_equal),
            "findings": [finding.text for finding in findings],
            "claims": [finding.as_json() for finding in (*findings, *of_axes)],
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole run to a file that `load` opens. For other people, use `share`.

        Parameters
        ----------
        path : str or path
            Where to write the file.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> run.save("bikes.embedder")
        >>> embedder.load("bikes.embedder").id == run.id
        True
        """
        super().save(path)

    def share(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        min_rows: int | None = None,
        columns: str | Sequence[str] | None = None,
        person: str | Sequence[str] | None = None,
    ) -> "Run":
        """Make the copy of the run that other people may see.

        The copy holds nothing about a category or a cell of fewer than `min_rows` people, and its
        averages are rounded.

        Parameters
        ----------
        out : str or path, optional
            A file in which to save the copy as well.
        min_rows : int, optional
            The fewest people that a figure may describe. The default is 5, unless the run's owner
            chose another count.
        columns : str or list of str, optional
            Keep these columns, and nothing of the other inputs. An empty list is refused.
        person : str or list of str, optional
            The columns that name people, in place of the run's own.

        Returns
        -------
        Run
            The copy to share.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> copy = run.share(columns="weekday")
        >>> list(copy.columns)
        ['weekday']
        """
        columns = [columns] if isinstance(columns, str) else columns
        copy = Run.of(shared_file(self, min_rows, columns, person))
        if out is not None:
            copy.save(out)
        return copy

    def vectors(
        self, column: str, view: View = DEFAULT_VIEW, *, using: str | Sequence[str] = ()
    ) -> pd.DataFrame:
        """Return the vector of each category of a column.

        Parameters
        ----------
        column : str
            The name of an embedded column.
        view : {"effect", "pattern", "weights", "profile"}, default "effect"
            Which vectors to use. docs/maps.md explains the views.
        using : str or list of str, optional
            For the profile view, the columns in which categories are to be alike.

        Returns
        -------
        DataFrame
            A row for each category, indexed by its label, with the columns v1, v2 and so on.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> days = run.vectors("weekday")
        >>> distances = ((days - days.loc["Sat"]) ** 2).sum(axis=1)
        >>> distances.drop("Sat").idxmin()
        'Sun'
        """
        embedded = self.column(column).using(using, view)
        vectors = embedded.vectors(view)
        return pd.DataFrame(
            vectors,
            index=pd.Index(embedded.labels, name="category"),
            columns=[f"v{axis + 1}" for axis in range(vectors.shape[1])],
        )

    def profile(self, column: str, across: str | None = None) -> pd.DataFrame:
        """Compare each category's plain mean with its mean when the other inputs are held equal.

        The run must have a target.

        Parameters
        ----------
        column : str
            The name of an input. A number is cut into bands, which take the place of categories.
        across : str, optional
            Another column. Each category then gets a row for each level of that column.

        Returns
        -------
        DataFrame
            What `embedder profile` prints: each category's rows, actual and adjusted figure.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> profile = run.profile("hour").set_index("category")
        >>> profile["actual"].idxmax()
        '17'
        """
        return input_table(self.with_target("A profile"), column, across)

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
        using: str | Sequence[str] = (),
    ) -> pd.DataFrame:
        """Group the categories of a column into named segments, by k-means on their vectors.

        Parameters
        ----------
        column : str
            The name of an embedded column.
        count : int, optional
            The number of segments. By default it is chosen from the data.
        view : {"effect", "pattern", "profile", "actual"}, optional
            What makes two categories alike. The default is "effect".
        min_size : int, optional
            The fewest categories in a segment. The default is 1.
        use : str, optional
            The name of saved segments to apply, in place of making new ones. It cannot be combined
            with `count`, `view` or `min_size`.
        source : Run, optional
            An earlier run that holds the segments named by `use`. By default this run holds them.
        save : str, optional
            Keep the segments under this name: in this object, and in the library if the run is
            there.
        details : bool, default False
            Also say how sure each category's place is.
        class_ : str, optional
            For a target of several classes, the class by which the segments are named.
        using : str or list of str, optional
            For the profile view, the columns in which categories are to be alike.

        Returns
        -------
        DataFrame
            The columns category, rows, segment and name. `attrs["notes"]` holds the notes.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> segments = run.segments("weekday", 2).set_index("category")["segment"]
        >>> bool(segments["Sat"] == segments["Sun"] != segments["Tue"])
        True
        """
        segmentation, _ = segment_column(
            self,
            column,
            count,
            view,
            min_size=min_size,
            use=use,
            source=source,
            class_=class_,
            using=using,
        )
        for caution in segmentation.space.cautions():
            warn(caution)
        if save is not None:
            kept = saved.to_saved(segmentation, save)
            # The dataclass is frozen to protect the model, but its annotations may change.
            object.__setattr__(self, "annotations", saved.with_saved(self.annotations, kept))
            if self.id in (library := Library()):
                library.annotate(self.id, lambda latest: saved.with_saved(latest, kept))
        table = segmentation.table(details=details)
        table.attrs["notes"] = segmentation.notes()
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
        using: str | Sequence[str] = (),
    ) -> pd.DataFrame:
        """Find the most similar categories to serve as controls for some test categories.

        Unknown labels, and test categories with no good match, are named in warnings.

        Parameters
        ----------
        column : str
            The name of an embedded column.
        categories : str or list
            The labels of the test categories.
        count : int, default 5
            The number of controls for each test category.
        view : {"effect", "pattern", "profile", "actual"}, default "effect"
            What makes two categories alike.
        same : str, optional
            A column or look-up whose value a control must share with its test category.
        once : bool, default False
            Use each control for one test category only.
        exclude : str or list
            The labels of categories that must not be controls.
        details : bool, default False
            Also give each control's quality.
        using : str or list of str, optional
            For the profile view, the columns in which categories are to be alike.

        Returns
        -------
        DataFrame
            The columns category, match, rank and distance, with the nearest control first.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> controls = run.match("weekday", "Wed", count=2)
        >>> set(controls["match"]) <= {"Mon", "Tue", "Thu", "Fri"}
        True
        """
        matches = match_categories(
            self,
            column,
            categories,
            count,
            view,
            same=same,
            once=once,
            exclude=exclude,
            using=using,
        )
        for note in matches.notes:
            warn(note)
        return matches.table(details=details)

    def predict(self, data: Any, *, mean: bool = False) -> pd.DataFrame:
        """Predict the target for each row of a table.

        Unseen categories and new blanks get a neutral value. They are counted in a warning, and so
        are numbers outside the training range.

        Parameters
        ----------
        data : path, bytes, binary file, DataFrame, database or table
            Anything that `read_table` takes or returns. It must have the run's input columns.
        mean : bool, default False
            After a fit of logs, predictions are typical values. With `mean` they are means, which
            add up.

        Returns
        -------
        DataFrame
            The column `prediction`, and for classes `probability_<class>`. A DataFrame's index
            is kept.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> run.predict("sample_data/bikes.csv").shape
        (8645, 1)
        """
        run = self.with_target("Predicting")
        table = self.read(data)
        return self._finish_rows(prediction.predictions(run, table, mean=mean), table, data, None)

    def transform(
        self, data: Any, view: View = FEATURE_VIEW, *, segments: str | None = None
    ) -> pd.DataFrame:
        """Turn rows into features, by replacing each categorical column with its vector.

        Rows that trained the run get cross-fitted vectors, which never saw their own target.

        Parameters
        ----------
        data : path, bytes, binary file, DataFrame, database or table
            Anything that `read_table` takes or returns. It must have the run's input columns.
        view : {"effect", "pattern", "weights"}, default "effect"
            Which vectors to use. docs/maps.md explains the views.
        segments : str, optional
            The name of saved segments. Each row then also gets its segment and the segment's name.

        Returns
        -------
        DataFrame
            The vectors, then the numeric columns, then any segments. A DataFrame's index is kept.

        Examples
        --------
        >>> import embedder
        >>> run = embedder.train("sample_data/bikes.csv", "bikers")
        >>> features = run.transform("sample_data/bikes.csv")
        >>> len(features), "weekday" in features, "temperature" in features
        (8645, False, True)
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
        return self._finish_rows(result, table, data, view)

    def _finish_rows(
        self, result: pd.DataFrame, table: Table, data: Any, view: View | None
    ) -> pd.DataFrame:
        """Warn of anything unexpected in the new rows, and give the result a DataFrame's index."""
        if not isinstance(data, Table) and table.options.encoding != self.manifest.reading.encoding:
            warn_of_open_questions(table)
        prediction.warn_of_surprises(self, table, view)
        if isinstance(data, pd.DataFrame):
            result.index = data.index
        return result


class RunWithTarget(Run, TargetRun):
    """The class of a `Run` that has a target."""
