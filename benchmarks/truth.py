"""Is what a run says true of the rows? Claims, replication, chance, and Compare.

Real tables get their suggested roles, as a new user would give them. Name parts to run only those.
"""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import embedder
from benchmarks import planted
from benchmarks.claims import checked_claims, kept_by
from benchmarks.printing import print_header, print_row
from benchmarks.tasks import has_rossmann
from embedder.analysis.changes import changes
from embedder.analysis.findings import by_importance
from embedder.samples import SAMPLES
from sample_data import packages

N_SEEDS = 20
N_PLANTED_SEEDS = 5
# Other targets, and columns that are the target under another name.
ANSWERS = ["casual", "registered", "late", "arrival", "logwage"]


def tables() -> Iterator[tuple[str, pd.DataFrame, str]]:
    for sample in SAMPLES:
        yield sample.name.lower(), pd.read_csv(sample.path), next(iter(sample.targets))
    yield "housing", packages.packaged_table("plotnine", "txhousing.csv"), "median"
    yield "wages", packages.packaged_table("islp", "Wage.csv"), "wage"
    yield "lectures", packages.lecture_ratings().iloc[:, 1:].astype({"y": float}), "y"
    if has_rossmann():
        for path in Path(os.environ["ROSSMANN"]).glob("train*.parquet"):
            yield "rossmann", pd.read_parquet(path), "Sales"


def trained(frame: pd.DataFrame, target: str, seed: int = 0) -> embedder.Run:
    ignore = [name for name in ANSWERS if name in frame]
    return embedder.train(frame, target, ignore=ignore, seed=seed, library=False)


def claims() -> None:
    print_header("Table", "Claims checked", "False")
    for name, frame, target in tables():
        checked = checked_claims(trained(frame, target), frame)
        false = [claim for claim, holds in checked if not holds]
        print_row(name, len(checked), "; ".join(false) or 0)


def replication() -> None:
    print_header("Table", "Column", "Replication", "Other half keeps", "Stability")
    misses = []
    for name, frame, target in tables():
        pair = [trained(half, target, seed) for seed, half in enumerate(planted.halves(frame, 0))]
        for column in by_importance(pair[0]):
            for run, other in (pair, pair[::-1]):
                facts, seen = run.column(column.name).facts, kept_by(other, run, column.name)
                said, stability = facts.replication["effect"], facts.stability["effect"]
                if said is not None and seen is not None and stability is not None:
                    misses.append((said - seen, stability - seen))
                    print_row(name, column.name, *(f"{x:.2f}" for x in (said, seen, stability)))
    print_header(f"Of {len(misses)} columns", "Within 0.15", "Over 0.25 too high", "Mean miss")
    for title, own in zip(("Replication", "Stability"), np.array(misses).T, strict=True):
        print_row(title, np.sum(abs(own) <= 0.15), np.sum(own > 0.25), f"{own.mean():+.2f}")


def chance() -> None:
    def signal(run: embedder.Run, name: str) -> bool:
        return run.column(name).facts.signal != "none"

    def passes(run: embedder.Run) -> bool:
        return run.manifest.scores.beats_guessing

    def runs(make: Callable[[int], pd.DataFrame], target: str) -> list[embedder.Run]:
        return [trained(make(seed), target, seed) for seed in range(N_SEEDS)]

    print_header("Generated table", "What is counted", f"Seeds of {N_SEEDS}")
    own = runs(planted.deliveries, "hours")
    print_row(
        "A courier that follows the shop", "has a signal", sum(signal(r, "courier") for r in own)
    )
    print_row("A band that follows the weight", "has a signal", sum(signal(r, "band") for r in own))
    own = runs(lambda seed: planted.noise(seed, copies=8), "y")
    n_signals = sum(any(signal(run, name) for name in run.columns) for run in own)
    print_row("Noise, each row 8 times", "any column has a signal", n_signals)
    print_row("The same", "beats guessing", sum(map(passes, own)))
    print_row("Noise, an amount", "beats guessing", sum(map(passes, runs(planted.noise, "y"))))
    own = runs(lambda seed: planted.noise(seed, classes=True), "y")
    print_row("Noise, yes or no", "beats guessing", sum(map(passes, own)))


def _flagged(first: embedder.Run, second: embedder.Run, name: str) -> set[str]:
    table = changes(first.column(name), second.column(name), "effect").table
    return set(table["category"][table["changed"]])


def compare() -> None:
    frame = pd.read_csv(next(sample for sample in SAMPLES if sample.name == "Stores").path)
    alarms, found, false = [], [], []
    for seed in range(N_SEEDS):
        one, other = planted.halves(frame, seed)
        first, second = trained(one, "sales", seed), trained(other, "sales", seed + N_SEEDS)
        alarms.append({name for name in first.columns if _flagged(first, second, name)})
        if seed < N_PLANTED_SEEDS:
            changed, stores = planted.with_changed_stores(other, seed)
            flagged = _flagged(first, trained(changed, "sales", seed + N_SEEDS), "store")
            found.append(len(flagged & stores))
            false.append(len(flagged - stores))
    print_header("Compare, on halves of the stores sample", "Result")
    print_row(f"Pairs of {N_SEEDS} with a store flagged", sum("store" in own for own in alarms))
    print_row(f"Pairs of {N_SEEDS} with anything flagged, in five columns", sum(map(bool, alarms)))
    for title, counts in (
        ("Changed stores found, of 10", found),
        ("Untouched ones flagged", false),
    ):
        print_row(title, f"{np.mean(counts):.1f} ({min(counts)} to {max(counts)})")


PARTS = {part.__name__: part for part in (claims, replication, chance, compare)}

if __name__ == "__main__":
    for wanted in [name for name in sys.argv[1:] if name in PARTS] or PARTS:
        PARTS[wanted]()
