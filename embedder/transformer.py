"""The scikit-learn transformer `EntityEmbedder`, with the checks on its input."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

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
from embedder.runs import VIEWS, StoredRun, TargetRun, View, features, prediction
from embedder.runs.features import FEATURE_VIEW
from embedder.settings import Loss, Preset, Settings, TargetScale
from embedder.tables.reading import Table, find_name, read_table
from embedder.tables.roles import RoleChoices, Task, assign_roles

if TYPE_CHECKING:
    from embedder.training.pipeline import FittedModel

# Every other parameter is one of `Settings`.
_NOT_SETTINGS = ("categorical", "random_state", "view", "task", "keep_case", "cv", "run")


class _PendingRun:
    """A fitted model whose diagnostics have not been asked for. It holds the training rows."""

    def __init__(self, model: "FittedModel", view: View) -> None:
        self._model, self._partial_runs = model, dict[View, TargetRun]()
        self.for_features(view)

    def for_features(self, view: View) -> TargetRun:
        from embedder.training.pipeline import feature_run

        if view not in self._partial_runs:
            self._partial_runs[view] = feature_run(self._model, view)
        return self._partial_runs[view]

    def whole(self) -> Run:
        from embedder.training.pipeline import diagnose

        return Run.of(diagnose(self._model))


class EntityEmbedder(TransformerMixin, BaseEstimator):
    """Replace each categorical column by its learned vector, and pass numbers through.

    A neural network learns to predict the target from all the columns, with an embedding for each
    categorical one (Guo and Berkhahn 2016). Categories that act alike on the target get similar
    vectors.

    `fit_transform` cross-fits, as `TargetEncoder` does: each row gets its vectors from a network
    that never saw it. So it differs from `fit(X, y).transform(X)`. Use `transform` for new rows.

    Parameters
    ----------
    categorical : sequence of str or int, default=None
        The names or positions of the columns to embed. None means the text, category and boolean
        columns. A column of datetimes is always embedded, by its parts.
    random_state : int or RandomState, default=None
        An integer gives the same vectors at each fit on one machine.
    view : {"effect", "pattern", "weights"}, default="effect"
        The vectors to give: a category's effect on the predictions, that effect without its
        overall level, or the network's own embedding weights.
    task : {"regression", "binary", "multiclass"}, default=None
        None infers the task from `y`.
    preset : {"fast", "balanced", "paper"}, default="balanced"
        The network's size and training recipe. A parameter below that is None follows it.
    target_scale : {"auto", "log", "linear"}, default="auto"
        Whether a numeric target is modelled in ratios or in differences.
    loss : {"auto", "poisson", "gamma", "tweedie", "squared", "absolute"}, default=None
        The loss for a numeric target. None is the same as "auto".
    members : int, default=None
        The number of networks in the ensemble.
    layers : sequence of int, default=None
        The sizes of the hidden layers, such as (128, 64).
    dropout : float, default=0.0
        The dropout rate in training.
    epochs : int, default=None
        The greatest number of passes over the rows.
    batch_size : int, default=None
        The number of rows in each training step.
    widths : mapping of str to int, default=None
        The width of the embedding of any column, such as {"store": 10}.
    keep_extremes : bool, default=False
        Whether to keep rows whose target lies very far from all the others.
    keep_case : bool, default=None
        Whether 'Paris' and 'paris' stay apart. None keeps them apart, with a warning.
    cv : int, splitter or iterable of (train, test), default=None
        The folds of `fit_transform`. A number gives shuffled folds, which are stratified for
        classes. A splitter can go by group or by time. Each fold takes one more fit. With None,
        each member of the ensemble leaves out one fold, at no further cost.
    run : Run, default=None
        A trained run. With one, `fit` learns nothing and keeps its vectors. See `from_run`.

    Attributes
    ----------
    run_ : Run or None
        The trained run, or None if there was no column to embed. `fit` does only the work that
        the features need. The rest is done when `run_` is first used or the transformer is
        pickled, and until then the transformer keeps the training rows in memory.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is defined only if they were all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from embedder import EntityEmbedder
    >>> X = pd.DataFrame({"store": ["north", "south", "east"] * 100, "price": range(300)})
    >>> y = X["store"].map({"north": 10, "south": 20, "east": 40}) - X["price"] / 100
    >>> embedder = EntityEmbedder(random_state=0, preset="fast")
    >>> len(embedder.fit_transform(X, y))
    300
    >>> names = embedder.get_feature_names_out()
    >>> names[0], names[-1]
    ('store_v1', 'price')
    >>> sorted(embedder.run_.vectors("store").index)
    ['east', 'north', 'south']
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
        """Make a fitted transformer from a trained run, which `fit` and `clone` then keep.

        Parameters
        ----------
        run : Run, str or path
            The run, its file or its id.
        view : {"effect", "pattern", "weights"}, default="effect"
            The vectors to give.

        Returns
        -------
        embedder : EntityEmbedder
            A transformer that is ready for `transform`.
        """
        run = run if isinstance(run, Run) else load(run)
        return cls(view=view, run=run).fit(pd.DataFrame(columns=run.manifest.encoder.sources))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn a vector for each category.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), default=None
            The target, as numbers or classes. It is required unless `run` is set.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row with a weight of zero is left out.

        Returns
        -------
        self : EntityEmbedder
            The fitted transformer.
        """
        if isinstance(self.cv, Integral) and int(self.cv) < 2:
            raise EmbedderError(f"Cross-fitting needs at least 2 folds, and cv is {self.cv}.")
        if self.view not in VIEWS:
            raise EmbedderError(f"The view is one of {listed(VIEWS)}, not {self.view!r}.")
        frame, named = _as_frame(X)
        run, model = self.run, None
        if run is None:
            table = read_table(frame)
            model = self._fit_model(frame.set_axis(table.columns, axis=1), y, sample_weight)
        else:
            table = run.read(frame if named else _renamed(frame, run.manifest.encoder.sources))
            prediction.require_columns(run, table)
        for earlier in ("run_", "_pending"):
            self.__dict__.pop(earlier, None)
        if model is None:
            self.run_ = run
        else:
            self._pending = _PendingRun(model, self.view)
        self.n_features_in_, self._columns = frame.shape[1], table.columns
        if named:
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @cached_property
    def run_(self) -> Run | None:
        """The trained `Run`. Its first use runs the diagnostics and lets go of the rows."""
        check_is_fitted(self)
        run = self._pending.whole()
        del self._pending
        return run

    def _run_for_features(self) -> StoredRun | None:
        """Return the whole run if it is there, and otherwise as much of it as the view needs."""
        pending: _PendingRun | None = self.__dict__.get("_pending")
        return self.run_ if pending is None else pending.for_features(self.view)

    def __getstate__(self) -> dict[str, Any]:
        """Finish the run first, so that a pickle holds the run's file and no rows."""
        if "_pending" in self.__dict__:
            self.run_  # noqa: B018
        return dict(super().__getstate__())

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> np.ndarray:
        """Fit, and give each training row its vectors from a network that left it out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), default=None
            The target, as numbers or classes. It is required unless `run` is set.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row with a weight of zero is left out of training.
        groups : array-like of shape (n_samples,), default=None
            The group of each row, for the splitter in `cv`.

        Returns
        -------
        X_out : ndarray of shape (n_samples, n_features_out)
            The cross-fitted vectors, followed by the numeric columns.
        """
        if groups is not None and not hasattr(self.cv, "split"):
            raise EmbedderError("`groups` needs a splitter that takes them, as in cv=GroupKFold().")
        run = self.fit(X, y, sample_weight)._run_for_features()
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
        self, run: StoredRun, table: Table, X: Any, y: Any, groups: Any
    ) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """Return the (train, test) pairs that `cv` stands for."""
        splitter = self.cv
        if isinstance(self.cv, Integral):
            kind = KFold if run.task == "regression" else StratifiedKFold
            splitter = kind(self.cv, shuffle=True, random_state=run.manifest.settings.seed % 2**32)
            # As codes, a blank or a fraction is a class that scikit-learn accepts.
            y = None if kind is KFold else table.labels(str(run.target)).codes
        return list(check_cv(splitter).split(X, y, groups))

    def get_metadata_routing(self) -> MetadataRouter:
        """Route `groups` to a splitter that asks for it, as `TargetEncoder` does.

        Returns
        -------
        routing : MetadataRouter
            The routing from `fit_transform` to the `split` method of `cv`.
        """
        to_split = MethodMapping().add(caller="fit_transform", callee="split")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(splitter=self.cv, method_mapping=to_split)

    def transform(self, X: Any) -> np.ndarray:
        """Replace the categories of new rows by their vectors.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The rows. Columns are matched by name if they have names here and had them in `fit`.
            An unseen category gets a neutral vector, with a warning.

        Returns
        -------
        X_out : ndarray of shape (n_samples, n_features_out)
            The vectors, followed by the numeric columns.
        """
        check_is_fitted(self)
        return self._features(X)

    def _features(self, X: Any) -> np.ndarray:
        frame, named = _as_frame(X)
        if not (named and hasattr(self, "feature_names_in_")):
            frame = _renamed(frame, self._columns)
        if (run := self._run_for_features()) is None:
            table = read_table(frame)
            return np.column_stack([table.numbers(name) for name in self._columns])
        if self.run is not None and self.run_ is not None:
            return self.run_.transform(frame, self.view).to_numpy(np.float64, copy=True)
        table = run.read(frame)
        transformed = prediction.features(run, table, self.view)
        prediction.warn_of_surprises(run, table, self.view)
        return transformed.to_numpy(np.float64, copy=True)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return the names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : sequence of str, default=None
            The names of the input columns. They must equal `feature_names_in_` if that is defined.

        Returns
        -------
        feature_names_out : ndarray of str objects
            Names such as "store_v1" for the vectors, followed by those of the numeric columns.
        """
        check_is_fitted(self)
        known = list(getattr(self, "feature_names_in_", self._columns))
        given = known if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and given != known:
            raise EmbedderError(f"input_features is not equal to feature_names_in_: {known}.")
        if len(given) != len(known):
            raise EmbedderError(f"input_features should have length equal to {len(known)}.")
        if (run := self._run_for_features()) is None:
            return np.array(given, dtype=object)
        encoder = run.manifest.encoder
        names = {
            s: given[self._columns.index(find_name(s, self._columns))] for s in encoder.sources
        }
        numbers = [names[scale.name] for scale in encoder.numeric]
        widths = [
            (c.name.replace(c.source, names[c.source], 1), features.width(embedded, self.view))
            for c, embedded in zip(encoder.categorical, run.embedded.values(), strict=True)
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
        """Return the inputs with the target and any weights beside them, and those two's names."""
        target, weights = _as_target(y, len(frame)), _as_weights(sample_weight, len(frame))
        name, weight = unused_name("target", frame.columns), unused_name("weight", frame.columns)
        frame = frame.assign(
            **{name: target.array}, **({} if weights is None else {weight: weights})
        )
        # The diagnostics read the table later, when the caller may have changed X or y in place.
        table = read_table(frame.copy(), keep_case=self.keep_case is not False)
        return table, name, None if weights is None else weight

    def _fit_model(self, frame: pd.DataFrame, y: Any, sample_weight: Any) -> "FittedModel | None":
        """Train the network, or return None if there is no column to embed."""
        table, target, weight = self._training_table(frame, y, sample_weight)
        dates = [name for name in frame if _holds_dates(frame[name])]
        categorical = [
            name for name in _categorical_names(frame, self.categorical) if name not in dates
        ]
        if not categorical and not dates:
            warn(
                "No column was embedded, since none holds text, categories or booleans. Name "
                "columns of integer codes with `categorical`."
            )
            return None
        if (n := len(frame)) < MIN_ROWS:
            samples = "sample" if n == 1 else "samples"
            raise EmbedderError(f"Fitting needs at least {MIN_ROWS} rows, and X has {n} {samples}.")
        choices = {k: v for k, v in self.get_params(deep=False).items() if k not in _NOT_SETTINGS}
        choices |= {"widths": self.widths or {}, "members_are_folds": self.cv is None}
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        settings = Settings.checked(**choices, seed=int(seed))
        warm_up()
        from embedder.training.pipeline import fit_model

        if self.keep_case is None:
            _warn_of_case(table, categorical)
        role_choices = RoleChoices(
            task=self.task,
            categorical=categorical,
            date=dates,
            numeric=[column for column in frame if column not in categorical + dates],
            weight=weight,
            positive="",
            cluster_by="",
            blank_target="skip",
        )
        roles = assign_roles(table, target, role_choices, where="")
        return fit_model(table, roles, settings)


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
    """Keep Arrow's integers. Beside a null, pandas would make floats, which merge long ids."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None


def _with_inferred_type(column: pd.Series) -> pd.Series:
    """Give an array's column the type of its values. Integers stay exact beside a blank."""
    if column.dtype == object and pd.api.types.infer_dtype(column.dropna()) == "integer":
        with suppress(OverflowError):
            return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(column, from_pandas=True)))
    return column.infer_objects()


def _as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """Return X as a frame, and whether its columns had names. If not, they become x0, x1, ..."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "columns") and hasattr(X, "to_pandas"):
        X = pa.table(X).to_pandas(types_mapper=_exact_integers)
    if not isinstance(X, pd.DataFrame):
        # As objects, or NumPy would turn the numbers of a list of mixed rows into text.
        rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(rows, dtype=None, ensure_all_finite=False))
        X = pd.DataFrame({number: _with_inferred_type(column) for number, column in X.items()})
    if all(isinstance(name, str) for name in X.columns):
        return X, True
    return X.set_axis([f"x{index}" for index in range(X.shape[1])], axis=1), False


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
    """Return whether a column is categorical. A database's `Decimal` objects are numbers."""
    is_decimal = pd.api.types.infer_dtype(column, skipna=True) == "decimal"
    return column.dtype.kind in "OSUb" and not is_decimal


def _holds_dates(column: pd.Series) -> bool:
    """Return whether a column has dates, which databases and `.dt.date` give as objects."""
    kind = pd.api.types.infer_dtype(column, skipna=True)
    return column.dtype.kind == "M" or kind in ("date", "datetime", "period")


def _categorical_names(frame: pd.DataFrame, categorical: Sequence[str | int] | None) -> list[str]:
    """Return the names of the columns that the `categorical` parameter chooses."""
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
