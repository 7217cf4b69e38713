"""Is what a run says true of the rows? Claims, replication, chance, and Compare.

Real tables get their suggested roles, as a new user would give them. Name parts to run only those.
"""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import embedder
from benchmarks import planted, stories
from benchmarks.claims import checked_claims, kept_by
from benchmarks.printing import print_header, print_row
from benchmarks.runs import trained_run
from benchmarks.tasks import has_rossmann
from embedder.analysis.comparison import changes
from embedder.analysis.hierarchies import by_importance
from embedder.api.run import RunWithTarget
from embedder.samples import SAMPLES
from sample_data import packages, stores

N_SEEDS = 20
N_PLANTED_SEEDS = 5
MAX_GLM_ROWS = 100_000
# Other targets, and columns that are the target under another name.
ANSWERS = ["casual", "registered", "late", "arrival", "logwage"]


def tables() -> Iterator[tuple[str, pd.DataFrame, str]]:
    for sample in SAMPLES:
        if target := next(iter(sample.targets)):
            yield sample.name.lower(), pd.read_csv(sample.path), target
    yield "housing", packages.packaged_table("plotnine", "txhousing.csv"), "median"
    yield "wages", packages.packaged_table("islp", "Wage.csv"), "wage"
    yield "lectures", packages.lecture_ratings().iloc[:, 1:].astype({"y": float}), "y"
    # More tables, as "file:target,file:target".
    for entry in filter(None, os.environ.get("MORE_TABLES", "").split(",")):
        file, target = entry.rsplit(":", 1)
        yield (
            Path(file).stem,
            pd.read_csv(file, sep=None, engine="python", encoding="latin-1"),
            target,
        )
    if has_rossmann():
        for path in Path(os.environ["ROSSMANN"]).glob("train*.parquet"):
            yield "rossmann", pd.read_parquet(path), "Sales"


def trained(frame: pd.DataFrame, target: str, seed: int = 0) -> RunWithTarget:
    ignore = [name for name in ANSWERS if name in frame]
    return trained_run(frame, target, ignore=ignore, seed=seed)


def claims() -> None:
    print_header("Table", "Claims checked", "False")
    for name, frame, target in tables():
        checked = checked_claims(trained(frame, target), frame)
        false = [claim for claim, holds in checked if not holds]
        print_row(name, len(checked), "; ".join(false) or 0)


def told() -> None:
    print_header(
        "Main effects only",
        f"Runs of {N_SEEDS} that tell of an interaction",
        "Chance column has a signal",
    )
    for kind in planted.MAIN_EFFECT_KINDS:
        runs = [stories.main_effects_run(kind, seed) for seed in range(N_SEEDS)]
        signals = (run.column("lottery").facts.signal != "none" for run in runs)
        print_row(kind, sum(bool(stories.interactions(run)) for run in runs), sum(signals))
    print_header(
        "Generated stores", "Interactions told", "Like pairs of 100 with a story", "Unlike"
    )
    for seed in range(3):
        made = stores.generate(seed=seed)
        run, kinds = trained(made.table, "sales", seed), made.kinds.set_index("store")["kind"]
        pairs = sorted(" × ".join(sorted(own)) for own in stories.interactions(run))
        counts = (stories.pairs_with_a_story(run, kinds, alike=alike) for alike in (True, False))
        print_row(f"seed {seed}", ", ".join(pairs), *counts)


def held_out() -> None:
    print_header(
        "Table",
        "Claims from half of the rows",
        "Kept on the other half",
        "Lost",
        "A GLM finds, and the run does not",
    )
    for name, frame, target in tables():
        one, other = planted.halves(frame, 0)
        kept = stories.directions_kept(run := trained(one, target), other)
        lost = "; ".join(text for text, holds in kept if not holds)
        missed = stories.found_by_a_glm(run, one) if len(one) <= MAX_GLM_ROWS else ["not tried"]
        print_row(name, len(kept), sum(holds for _, holds in kept), lost, ", ".join(missed))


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
    def signal(run: RunWithTarget, name: str) -> bool:
        return run.column(name).facts.signal != "none"

    def passes(run: RunWithTarget) -> bool:
        return run.manifest.scores.beats_guessing

    def runs(make: Callable[[int], pd.DataFrame], target: str) -> list[RunWithTarget]:
        return [trained(make(seed), target, seed) for seed in range(N_SEEDS)]

    print_header("Generated table", "What is counted", f"Seeds of {N_SEEDS}")
    own = runs(planted.deliveries, "hours")
    print_row(
        "A courier that follows the shop", "has a signal", sum(signal(r, "courier") for r in own)
    )
    print_row("A band that follows the weight", "has a signal", sum(signal(r, "band") for r in own))
    own = runs(lambda seed: planted.noise(seed, n_duplicates=8), "y")
    n_signals = sum(any(signal(run, name) for name in run.columns) for run in own)
    print_row("Noise, each row 8 times", "any column has a signal", n_signals)
    print_row("The same", "beats guessing", sum(map(passes, own)))
    print_row("Noise, an amount", "beats guessing", sum(map(passes, runs(planted.noise, "y"))))
    own = runs(lambda seed: planted.noise(seed, classes=True), "y")
    print_row("Noise, yes or no", "beats guessing", sum(map(passes, own)))


def _flagged(first: RunWithTarget, second: RunWithTarget, name: str) -> set[str]:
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
            changed, chosen = planted.with_changed_stores(other, seed)
            flagged = _flagged(first, trained(changed, "sales", seed + N_SEEDS), "store")
            found.append(len(flagged & chosen))
            false.append(len(flagged - chosen))
    print_header("Compare, on halves of the stores sample", "Result")
    without, promoted = (
        trained(frame[frame["promotion"] == own], "sales") for own in ("no", "yes")
    )
    kinds = stores.generate().kinds.set_index("store")["kind"][
        list(_flagged(without, promoted, "store"))
    ]
    n_right = int(kinds.isin(["commuter", "outlet"]).sum())
    print_row(
        "With promotions against without: found, and wrongly", f"{n_right}, {len(kinds) - n_right}"
    )
    print_row(f"Pairs of {N_SEEDS} with a store flagged", sum("store" in own for own in alarms))
    print_row(f"Pairs of {N_SEEDS} with anything flagged, in five columns", sum(map(bool, alarms)))
    for title, counts in (
        ("Changed stores found, of 10", found),
        ("Untouched ones flagged", false),
    ):
        print_row(title, f"{np.mean(counts):.1f} ({min(counts)} to {max(counts)})")


PARTS = {part.__name__: part for part in (claims, told, held_out, replication, chance, compare)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", embedder.EmbedderWarning)
    for wanted in [name for name in sys.argv[1:] if name in PARTS] or PARTS:
        PARTS[wanted]()
