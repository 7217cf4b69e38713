"""The copy to share and the report: their time, how far figures move, and what two copies tell."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

import embedder
from benchmarks import casebook, leavers
from benchmarks.printing import print_header, print_row, spread
from benchmarks.tasks import N_SEEDS
from embedder.exports.report import report_html

N_LEAVERS = 30


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def moves(run: embedder.Run) -> str:
    """How far the median category's mean moves: as a share of itself, and in standard errors."""
    if run.target is None:
        return ""
    whole, copy = (own.with_target("This benchmark") for own in (run, run.share()))
    parts = []
    for name, column in copy.embedded.items():
        own = whole.embedded[name]
        codes = pd.Index(own.labels).get_indexer(column.labels)
        gaps = np.abs(column.means - own.means[codes])
        sizes = np.maximum(np.abs(own.means[codes]), 1e-12)
        parts.append(np.hstack([gaps / sizes, gaps / own.arrays.mean_errors[codes]]))
    share, errors = np.nanmedian(np.vstack(parts), axis=0)
    return f"{share:.2%}, or {errors:.2f}"


def real_tables() -> None:
    print_header("Table", "Training (s)", "Copy (s)", "Report (s)", "Median mean moves")
    for name, path in casebook.tables_at_hand().items():
        started = time.perf_counter()
        run = embedder.train(path, library=False, **casebook.CHOICES[name])
        training = time.perf_counter() - started
        # The report comes first and makes its own copy, so it starts with nothing remembered.
        report = seconds(lambda: report_html(run))  # noqa: B023
        copy = seconds(embedder.Run.from_file(run.to_bytes()).share)
        times = (f"{own:.2f} ({own / training:.2f})" for own in (copy, report))
        print_row(name, f"{training:.1f}", *times, moves(run))


def nested_table(n_columns: int, n_teams: int) -> pd.DataFrame:
    """Teams lie in divisions, and those in regions. Many teams are too small to share."""
    rng = np.random.default_rng(0)
    teams = np.repeat(np.arange(n_teams), rng.choice([1, 3, 8, 30], n_teams))
    table = pd.DataFrame({"team": teams, "division": teams // 5, "region": teams % n_teams // 40})
    for at in range(n_columns - 3):
        table[f"trait {at}"] = rng.integers(6, size=len(teams))
    return table.assign(pay=rng.normal(size=n_teams)[teams] + rng.normal(size=len(teams)))


def growth() -> None:
    print_header("Columns", "Teams", "Run (MB)", "Copy (s)", "Seconds for each MB")
    for n_columns, n_teams in ((6, 400), (60, 400), (6, 4_000)):
        table = nested_table(n_columns, n_teams)
        inputs = list(table.columns.drop("pay"))
        run = embedder.train(table, "pay", categorical=inputs, library=False, **leavers.QUICK)
        size = len(run.to_bytes()) / 1e6
        copy = seconds(replace(run, arrays=dict(run.arrays)).share)
        print_row(n_columns, f"{n_teams:,}", f"{size:.1f}", f"{copy:.2f}", f"{copy / size:.3f}")


def two_runs() -> None:
    print_header("People", "Months", "Columns", "Miss by the department", "By the best weighting")
    for n_people, n_months, n_traits in ((240, 1, 1), (240, 12, 3), (1_500, 1, 14)):
        medians = pd.DataFrame(
            leavers.misses(
                leavers.payroll(seed, n_people, n_months, n_traits), N_LEAVERS, seed
            ).median()
            for seed in range(N_SEEDS)
        )
        best = medians[medians.mean().idxmin()]
        print_row(
            n_people, n_months, n_traits + 1, spread(medians["department"], 2), spread(best, 2)
        )


if __name__ == "__main__":
    real_tables()
    growth()
    two_runs()
