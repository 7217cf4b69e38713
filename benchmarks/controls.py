"""How close control stores stay to their test stores on Rossmann, with the suggested roles.

The controls are chosen on 2013 and 2014. Their mean sales on open days of 2015 are then set against
the test store's.
"""

import warnings

import numpy as np
import pandas as pd

import embedder
from benchmarks.casebook import tables_at_hand
from benchmarks.printing import print_header, print_row, spread
from benchmarks.tasks import N_SEEDS

N_TESTS, N_CONTROLS = 100, 5


def main() -> None:
    if (path := tables_at_hand().get("rossmann")) is None:
        return
    warnings.simplefilter("ignore", embedder.EmbedderWarning)
    days = pd.read_csv(path, usecols=["Store", "Date", "Open", "Sales"], dtype={"Store": str})
    later = days[(days["Date"] >= "2015") & (days["Open"] == 1)].groupby("Store")["Sales"].mean()
    misses: dict[str, list[float]] = {"Matched": [], "Random": []}
    for seed in range(N_SEEDS):
        run = embedder.train(path, "Sales", where="Date <= 2014", seed=seed, library=False)
        rng = np.random.default_rng(seed)
        pairs = run.match("Store", rng.choice(later.index, N_TESTS, replace=False), N_CONTROLS)
        drawn = rng.choice(later.index, len(pairs))
        for title, controls in (("Matched", pairs["match"]), ("Random", drawn)):
            levels = later[controls].groupby(pairs["category"].to_numpy()).mean()
            misses[title].append(100 * (levels / later[levels.index] - 1).abs().mean())
    print_header("Controls", "Mean gap to the test store, %")
    for title, by_seed in misses.items():
        print_row(title, spread(by_seed, 1))


if __name__ == "__main__":
    main()
