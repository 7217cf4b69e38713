"""How much of the target leaks through the vectors of rare ids, and which view serves best.

The vectors are fitted once on the training rows. "Seems" is what cross-validating the next model
on those features then reports. "Is" is that model's error on rows that nothing was fitted on.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import TargetEncoder

from benchmarks.printing import print_header, print_row, spread
from benchmarks.tasks import N_SEEDS, TASKS
from embedder import EntityEmbedder
from embedder.run import VIEWS

N_TRAINING, N_TEST, N_IDS = 20_000, 10_000, 5_000
FOLDS = KFold(3, shuffle=True, random_state=0)
MODELS = {
    "boosted trees": HistGradientBoostingRegressor(random_state=0),
    "KNN": KNeighborsRegressor(10, algorithm="brute"),
    "ridge": Ridge(),
}
WITHOUT, TARGET_ENCODED = "effect, ids left out", "target encoding"
FEATURES = (*VIEWS, WITHOUT, TARGET_ENCODED)


def generated(id_spread: float, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """A month and a weekday matter, noise has a spread of 1, and an id has about four rows."""
    rng, n_rows = np.random.default_rng(seed), N_TRAINING + N_TEST
    ids, months, weekdays = (rng.integers(n, size=n_rows) for n in (N_IDS, 12, 7))
    signal = np.sin(months / 2) * (1 + (weekdays > 4)) + id_spread * rng.normal(size=N_IDS)[ids]
    frame = pd.DataFrame({"id": ids, "month": months, "weekday": weekdays})
    return frame, pd.Series(signal + rng.normal(size=n_rows))


def drawn(name: str, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    task = TASKS[name]
    rows = task.table().sample(N_TRAINING + N_TEST, random_state=seed)
    return rows[task.categorical], rows[task.target]


def tables(seed: int) -> Iterator[tuple[str, str, pd.DataFrame, pd.Series]]:
    """A name, the column of rare ids, the inputs and the target."""
    yield "ids of pure chance", "id", *generated(0.0, seed)
    yield "ids that matter", "id", *generated(1.0, seed)
    yield "flights, by aircraft", "tail number", *drawn("flights", seed)
    yield "lectures, by student", "s", *drawn("lectures", seed)


def feature_sets(X: pd.DataFrame, y: pd.Series, ids: str, seed: int) -> dict[str, np.ndarray]:
    """For all rows, fitted on the training rows."""
    training, known = X[:N_TRAINING], y[:N_TRAINING]
    embedder = EntityEmbedder(list(X), random_state=seed, task="regression").fit(training, known)
    embedder.set_output(transform="pandas")
    sets: dict[str, Any] = {view: embedder.set_params(view=view).transform(X) for view in VIEWS}
    sets[WITHOUT] = sets["effect"].filter(regex=f"^(?!{ids}_v)")
    encoder = TargetEncoder(target_type="continuous", cv=FOLDS)
    cross_fitted = encoder.fit_transform(training, known)
    sets[TARGET_ENCODED] = np.vstack([cross_fitted, encoder.transform(X[N_TRAINING:])])
    return {name: np.asarray(features) for name, features in sets.items()}


def errors(model: Any, features: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """What the RMSE is, and what it seems."""
    (training, test), (known, actual) = np.split(features, [N_TRAINING]), np.split(y, [N_TRAINING])
    seems = root_mean_squared_error(known, cross_val_predict(model, training, known, cv=FOLDS))
    return root_mean_squared_error(actual, clone(model).fit(training, known).predict(test)), seems


def main() -> None:
    warnings.filterwarnings("ignore", ".*unseen category")
    found = defaultdict(list)
    for seed in range(N_SEEDS):
        for name, ids, X, y in tables(seed):
            sets = feature_sets(X, y, ids, seed)
            for label, model in MODELS.items():
                found[name, label].append([errors(model, sets[k], y.to_numpy()) for k in FEATURES])
    print_header("RMSE: is (seems)", "Next model", *FEATURES)
    for titles, by_seed in found.items():
        means = np.mean(by_seed, axis=0)
        print_row(*titles, *(f"{real:.3f} ({seems:.3f})" for real, seems in means))
    # (tables and models, seeds, features)
    real = np.array(list(found.values()))[..., 0]
    excess = 100 * (real / real.min(axis=2, keepdims=True) - 1).mean(axis=0)
    print_row("Mean excess over the best, %", "", *(spread(own, 1) for own in excess.T))


if __name__ == "__main__":
    main()
