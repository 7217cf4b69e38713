"""Guo and Berkhahn's table for Rossmann split by time, beside their published figures."""

from collections.abc import Callable

import click
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.contest import compete, score
from benchmarks.contestants.boosted_trees import boost
from benchmarks.contestants.ours import train
from benchmarks.printing import print_header, print_row
from benchmarks.tasks import PAPER_WIDTHS, TASKS, has_rossmann

# Without and with embeddings.
PUBLISHED = {
    "KNN": (0.290, 0.116),
    "random forest": (0.158, 0.108),
    "boosted trees": (0.152, 0.115),
    "network": (0.101, 0.093),
}
Model = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def knn(features: np.ndarray, logs: np.ndarray, new: np.ndarray) -> np.ndarray:
    model = KNeighborsRegressor(10, weights="distance", algorithm="brute")
    return model.fit(features, logs).predict(new)


def forest(features: np.ndarray, logs: np.ndarray, new: np.ndarray) -> np.ndarray:
    model = RandomForestRegressor(
        40, max_features=min(10, features.shape[1]), max_depth=35, n_jobs=-1, random_state=0
    )
    return model.fit(features, logs).predict(new)


def boosted(features: np.ndarray, logs: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.asarray(boost(pd.DataFrame(features), logs).predict(pd.DataFrame(new)))


MODELS: dict[str, Model] = {"KNN": knn, "random forest": forest, "boosted trees": boosted}


def print_result(model: str, without: float, embedded: float, weights: float | None = None) -> None:
    figures = (without, PUBLISHED[model][0], embedded, PUBLISHED[model][1], weights)
    print_row(model, *("" if figure is None else f"{figure:.3f}" for figure in figures))


@click.command(help=__doc__)
@click.option("--networks", default=5, help="How many networks to train without embeddings.")
def main(networks: int) -> None:
    if not has_rossmann():
        print("\nThe paper's table is skipped: set ROSSMANN to the folder of its files.")
        return
    task = TASKS["rossmann"]
    training, test = task.split()
    both = pd.concat([training, test])[task.inputs]
    codes = both.apply(lambda column: pd.factorize(column, sort=True)[0])
    run = train(task, training)
    vectors, weights = run.transform(both), run.transform(both, "weights")
    n, logs = len(training), np.log(training[task.target].to_numpy())
    print_header(
        "MAPE", "Without embeddings", "Published", "With embeddings", "Published", "Weights view"
    )
    for name, model in MODELS.items():
        scores = (
            score(task, test, np.exp(model(features[:n], logs, features[n:])))
            for features in (np.asarray(each, np.float32) for each in (codes, vectors, weights))
        )
        print_result(name, *scores)
    without, _ = compete("paper_keras", "rossmann", training, test, networks=networks, one_hot=True)
    embedded, used = compete(
        "ours", "rossmann", training, test, preset="paper", widths=PAPER_WIDTHS
    )
    print_result("network", without, embedded)
    print(f"\nThe paper preset took {used.seconds:.0f} s.")


if __name__ == "__main__":
    main()
