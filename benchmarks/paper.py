"""Guo and Berkhahn's table for Rossmann split by time, beside their published figures."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import click
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.contest import compete, score
from benchmarks.contestants.boosted_trees import boost
from benchmarks.contestants.ours import train
from benchmarks.printing import print_header, print_row, spread
from benchmarks.tasks import N_SEEDS, PAPER_WIDTHS, TASKS, has_rossmann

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
    return np.asarray(boost(pd.DataFrame(features), logs, seed=0).predict(pd.DataFrame(new)))


MODELS: dict[str, Model] = {"KNN": knn, "random forest": forest, "boosted trees": boosted}


def errors(seed: int, networks: int) -> dict[str, list[float]]:
    """For each model: without embeddings, with them, and with the weights view."""
    task = TASKS["rossmann"]
    training, test = task.split(seed)
    both = pd.concat([training, test])[task.inputs]
    codes = both.apply(lambda column: pd.factorize(column, sort=True)[0])
    run = train(task, training, seed=seed)
    sets = [
        np.asarray(features, np.float32)
        for features in (codes, run.transform(both), run.transform(both, "weights"))
    ]
    n, logs = len(training), np.log(training[task.target].to_numpy())
    found = {
        name: [score(task, test, np.exp(model(own[:n], logs, own[n:]))) for own in sets]
        for name, model in MODELS.items()
    }
    if networks:
        contest = partial(compete, name="rossmann", training=training, test=test, seed=seed)
        found["network"] = [
            contest("paper_keras", networks=networks, one_hot=True)[0],
            contest("ours", preset="paper", widths=PAPER_WIDTHS, members=networks)[0],
        ]
    return found


@click.command(help=__doc__)
@click.option("--networks", default=5, help="How many networks are averaged. 0 leaves them out.")
@click.option("--seeds", default=N_SEEDS)
def main(networks: int, seeds: int) -> None:
    if not has_rossmann():
        print("\nThe paper's table is skipped: set ROSSMANN to the folder of its files.")
        return
    found = defaultdict(list)
    for seed in range(seeds):
        for name, own in errors(seed, networks).items():
            found[name].append(own)
    print_header("MAPE", "Published", "Without embeddings", "With embeddings", "Weights view")
    for name, by_seed in found.items():
        published = "{:.3f}, {:.3f}".format(*PUBLISHED[name])
        print_row(name, published, *(spread(own, 3) for own in np.transpose(by_seed)))


if __name__ == "__main__":
    main()
