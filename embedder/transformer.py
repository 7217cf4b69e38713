"""`EntityEmbedder`, for scikit-learn."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted

from embedder.api.loading import load
from embedder.api.run import Run
from embedder.base.limits import MIN_ROWS
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError, warn
from embedder.network.encoding.categories import unused_name
from embedder.network.process import warm_up
from embedder.runs import VIEWS, View, features, prediction
from embedder.runs.features import FEATURE_VIEW
from embedder.settings import Loss, Preset, Settings, TargetScale
from embedder.tables.reading import Table, find_name, read_table
from embedder.tables.roles import RoleChoices, Task, assign_roles
from embedder.training.table import TrainingTable

# Every other parameter is one of `Settings`.
_OWN = ("categorical", "random_state", "view", "task", "keep_case", "cv", "run")


class EntityEmbedder(TransformerMixin, BaseEstimator):
    """Replaces each categorical column by its learned vector, and passes numbers through.

    `fit_transform` cross-fits, as `TargetEncoder` does: each row gets its vectors from a network
    that never saw it. So it differs from `fit(X, y).transform(X)`. `transform` is for new rows.

    Parameters
    ----------
    categorical : names or positions of the columns to embed. None means the text, category and
        boolean columns. A column of datetimes is always embedded, by its parts.
    random_state : an integer gives the same vectors at each fit on one machine.
    view : "effect", "pattern" or "weights".
    task, preset, target_scale, loss, members, layers, dropout, epochs, batch_size, widths,
    keep_extremes : as for `embedder.train`.
    keep_case : whether 'Paris' and 'paris' stay apart. None keeps them apart, with a warning.
    cv : a number of shuffled folds, which are stratified for classes; or a scikit-learn splitter,
        or its (train, test) pairs, such as by group or by time. Each fold takes one more fit.
        None deals the rows out to the members, at no further cost.
    run : a trained `Run`. With one, `fit` learns nothing and keeps its vectors. See `from_run`.

    Attributes
    ----------
    run_ : the trained `Run`, or None if there was no column to embed.
    """

    # Pickles name a class by its module, and only this one is public.
    __module__ = "embedder"

    def __init__(
        self,
        categorical: Sequence[str | int] | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        view: View = FEATURE_VIEW,
        task: Task | None = None,
        preset: Preset = "balanced",
        target_scale: TargetScale = "auto",
        loss: Loss | None = None,
        members: int | None = None,
        layers: Sequence[int] | None = None,
        dropout: float = 0.0,
        epochs: int | None = None,
        batch_size: int | None = None,
        widths: Mapping[str, int] | None = None,
        keep_extremes: bool = False,
        keep_case: bool | None = None,
        cv: Any = None,
        run: Run | None = None,
    ) -> None:
        self.categorical = categorical
        self.random_state = random_state
        self.view = view
        self.task = task
        self.preset = preset
        self.target_scale = target_scale
        self.loss = loss
        self.members = members
        self.layers = layers
        self.dropout = dropout
        self.epochs = epochs
        self.batch_size = batch_size
        self.widths = widths
        self.keep_extremes = keep_extremes
        self.keep_case = keep_case
        self.cv = cv
        self.run = run

    @classmethod
    def from_run(cls, run: Run | str | os.PathLike[str], view: View = FEATURE_VIEW) -> Self:
        """A fitted transformer, from a run, its file or its id. `fit` and `clone` keep the run."""
        run = run if isinstance(run, Run) else load(run)
        return cls(view=view, run=run).fit(pd.DataFrame(columns=run.manifest.encoder.sources))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`sample_weight` says how much each row counts. A row with none is left out."""
        if isinstance(self.cv, Integral) and int(self.cv) < 2:
            raise EmbedderError(f"Cross-fitting needs at least 2 folds, and cv is {self.cv}.")
        if self.view not in VIEWS:
            raise EmbedderError(f"The view is one of {listed(VIEWS)}, not {self.view!r}.")
        frame, named = _as_frame(X)
        if self.run is None:
            table = read_table(frame)
            run = self._trained(frame.set_axis(table.columns, axis=1), y, sample_weight)
        else:
            run = self.run
            table = run.read(frame if named else _renamed(frame, run.manifest.encoder.sources))
            prediction.require_columns(run, table)
        self.run_, self.n_features_in_, self._columns = run, frame.shape[1], table.columns
        if named:
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> np.ndarray:
        """(n_rows, n_features), cross-fitted. `groups` goes to the splitter in `cv`."""
        if groups is not None and not hasattr(self.cv, "split"):
            raise EmbedderError("`groups` needs a splitter that takes them, as in cv=GroupKFold().")
        run = self.fit(X, y, sample_weight).run_
        if run is None or self.run is not None:
            return self._features(X)
        table = self._training_table(_renamed(_as_frame(X)[0], self._columns), y, sample_weight)[0]
        if self.cv is None:
            blocks = features.vector_features(run, table, self.view, features.own_folds(run, table))
        else:
            from embedder.training.cross_fitting import refitted_features

            splits = self._splits(run, table, X, y, groups)
            blocks = refitted_features(run.with_target("Cross-fitting"), table, self.view, splits)
        return features.feature_frame(run, table, blocks).to_numpy(np.float64, copy=True)

    def _splits(
        self, run: Run, table: Table, X: Any, y: Any, groups: Any
    ) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        splitter = self.cv
        if isinstance(self.cv, Integral):
            kind = KFold if run.task == "regression" else StratifiedKFold
            splitter = kind(self.cv, shuffle=True, random_state=run.manifest.settings.seed % 2**32)
            # As codes, a blank or a fraction is a class that scikit-learn accepts.
            y = None if kind is KFold else table.labels(str(run.target)).codes
        return list(check_cv(splitter).split(X, y, groups))

    def get_metadata_routing(self) -> MetadataRouter:
        """`groups` is routed to a splitter that asks for it, as in `TargetEncoder`."""
        to_split = MethodMapping().add(caller="fit_transform", callee="split")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(splitter=self.cv, method_mapping=to_split)

    def transform(self, X: Any) -> np.ndarray:
        """(n_rows, n_features): the vectors, then the numbers. Frames are matched by name."""
        check_is_fitted(self)
        return self._features(X)

    def _features(self, X: Any) -> np.ndarray:
        frame, named = _as_frame(X)
        if not (named and hasattr(self, "feature_names_in_")):
            frame = _renamed(frame, self._columns)
        if self.run_ is None:
            table = read_table(frame)
            return np.column_stack([table.numbers(name) for name in self._columns])
        if self.run is not None:
            return self.run_.transform(frame, self.view).to_numpy(np.float64, copy=True)
        table = self.run_.read(frame)
        found = prediction.features(self.run_, table, self.view)
        prediction.warn_of_surprises(self.run_, table, self.view)
        return found.to_numpy(np.float64, copy=True)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        check_is_fitted(self)
        known = list(getattr(self, "feature_names_in_", self._columns))
        given = known if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and given != known:
            raise EmbedderError(f"input_features is not equal to feature_names_in_: {known}.")
        if len(given) != len(known):
            raise EmbedderError(f"input_features should have length equal to {len(known)}.")
        if self.run_ is None:
            return np.array(given, dtype=object)
        encoder = self.run_.manifest.encoder
        own = {s: given[self._columns.index(find_name(s, self._columns))] for s in encoder.sources}
        numbers = [own[scale.name] for scale in encoder.numeric]
        widths = [
            (c.name.replace(c.source, own[c.source], 1), features.width(embedded, self.view))
            for c, embedded in zip(encoder.categorical, self.run_.embedded.values(), strict=True)
        ]
        return np.array(features.vector_names(widths, numbers) + numbers, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = self.run is None
        return tags

    def _training_table(
        self, frame: pd.DataFrame, y: Any, sample_weight: Any
    ) -> tuple[Table, str, str | None]:
        """The inputs with the target and any weights beside them, and the names of those two."""
        target, weights = _as_target(y, len(frame)), _as_weights(sample_weight, len(frame))
        name, weight = unused_name("target", frame.columns), unused_name("weight", frame.columns)
        frame = frame.assign(
            **{name: target.array}, **({} if weights is None else {weight: weights})
        )
        table = read_table(frame, keep_case=self.keep_case is not False)
        return table, name, None if weights is None else weight

    def _trained(self, frame: pd.DataFrame, y: Any, sample_weight: Any) -> Run | None:
        table, target, weight = self._training_table(frame, y, sample_weight)
        dates = [name for name in frame if _holds_dates(frame[name])]
        categorical = [name for name in _chosen(frame, self.categorical) if name not in dates]
        if not categorical and not dates:
            warn(
                "No column was embedded, since none holds text, categories or booleans. Name "
                "columns of integer codes with `categorical`."
            )
            return None
        if (n := len(frame)) < MIN_ROWS:
            raise EmbedderError(
                f"Fitting needs at least {MIN_ROWS} rows, and X has {n} sample{'s' * (n != 1)}."
            )
        choices = {k: v for k, v in self.get_params(deep=False).items() if k not in _OWN}
        choices |= {"widths": self.widths or {}, "members_are_folds": self.cv is None}
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        settings = Settings.checked(**choices, seed=int(seed))
        warm_up()
        from embedder.training.pipeline import train_run

        if self.keep_case is None:
            _warn_of_case(table, categorical)
        role_choices = RoleChoices(
            task=self.task,
            categorical=categorical,
            date=dates,
            numeric=[column for column in frame if column not in categorical + dates],
            weight=weight,
        )
        roles = assign_roles(table, target, role_choices)
        return Run.of(train_run(TrainingTable.in_memory(table), roles, settings))


def _warn_of_case(table: Table, columns: list[str]) -> None:
    for column in columns:
        labels = table.labels(column).categories
        if len(alike := labels[labels.str.lower().duplicated(keep=False)]):
            warn(
                f"Column {quoted(column)} has labels that differ only in letter case, such as "
                f"{listed(sorted(alike, key=str.lower)[:2])}. They are kept apart, where "
                "`embedder.train` merges them. Choose with keep_case=True or keep_case=False."
            )


def _exact_integers(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Beside a null, pandas would make them floats, which round long ids into one."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None


def _typed(column: pd.Series) -> pd.Series:
    """A column of an array, in the type of its values. Integers stay exact beside a blank."""
    if column.dtype == object and pd.api.types.infer_dtype(column.dropna()) == "integer":
        with suppress(OverflowError):
            return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(column, from_pandas=True)))
    return column.infer_objects()


def _as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """Also whether the columns came with names. If not, they are x0, x1, ..."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "columns") and hasattr(X, "to_pandas"):
        X = pa.table(X).to_pandas(types_mapper=_exact_integers)
    if not isinstance(X, pd.DataFrame):
        # As objects, or NumPy would turn the numbers of a list of mixed rows into text.
        rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(rows, dtype=None, ensure_all_finite=False))
        X = pd.DataFrame({number: _typed(column) for number, column in X.items()})
    if all(isinstance(name, str) for name in X.columns):
        return X, True
    return X.set_axis([f"x{at}" for at in range(X.shape[1])], axis=1), False


def _renamed(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    if frame.shape[1] != len(names):
        raise EmbedderError(
            f"X has {frame.shape[1]} features, but EntityEmbedder is expecting {len(names)} "
            f"features as input: {listed(names, 30)}."
        )
    return frame.set_axis(names, axis=1)


def _as_target(y: Any, n_rows: int) -> pd.Series:
    if y is None:
        raise EmbedderError("EntityEmbedder requires y to be passed, but the target y is None.")
    target = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y)).infer_objects()
    if len(target) != n_rows:
        raise EmbedderError(f"X has {n_rows:,} rows and y has {len(target):,}. They must agree.")
    return target


def _as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise EmbedderError(f"X has {n_rows:,} rows, and sample_weight the shape {weights.shape}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise EmbedderError("Each sample weight is a number from zero up, and not all are zero.")
    return weights


def _holds_labels(column: pd.Series) -> bool:
    """Databases give money as objects of `Decimal`, which are numbers all the same."""
    is_decimal = pd.api.types.infer_dtype(column, skipna=True) == "decimal"
    return column.dtype.kind in "OSUb" and not is_decimal


def _holds_dates(column: pd.Series) -> bool:
    """Databases and `.dt.date` give them as objects."""
    kind = pd.api.types.infer_dtype(column, skipna=True)
    return column.dtype.kind == "M" or kind in ("date", "datetime", "period")


def _chosen(frame: pd.DataFrame, categorical: Sequence[str | int] | None) -> list[str]:
    names = list(frame.columns)
    if categorical is None:
        return [name for name in names if _holds_labels(frame[name])]
    chosen = []
    for column in [categorical] if isinstance(categorical, str | Integral) else categorical:
        if isinstance(column, str):
            chosen.append(find_name(column, names))
        elif not isinstance(column, bool | np.bool_) and column in range(-len(names), len(names)):
            chosen.append(names[int(column)])
        else:
            raise EmbedderError(
                f"`categorical` takes names, or positions below {len(names)}, not {column!r}."
            )
    return chosen
