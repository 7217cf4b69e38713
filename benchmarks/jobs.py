"""The seconds that each job takes on the casebook's tables, with the suggested roles.

Each table gets a new Python process, so that nothing is remembered. The jobs then run in a user's
order, and a later one may reuse what an earlier one worked out.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import embedder
from benchmarks.casebook import CHOICES, tables_at_hand
from benchmarks.printing import print_header, print_row
from embedder.exports.report import report_html
from embedder.tables.roles import inspect_table

JOBS = ("Read", "Roles", "Train", "Summary", "Slowest map", "Segments", "Report", "Predict")
Result = TypeVar("Result")


def time_jobs(name: str, path: Path) -> list[float]:
    times: list[float] = []

    def timed(job: Callable[..., Result], *arguments: object, **options: object) -> Result:
        started = time.perf_counter()
        result = job(*arguments, **options)
        times.append(time.perf_counter() - started)
        return result

    table = timed(embedder.read_table, path)
    timed(inspect_table, table, target=CHOICES[name]["target"])
    run = timed(embedder.train, table, library=False, **CHOICES[name])
    timed(run.summary)
    for column in run.columns:
        timed(embedder.plot(run, column)._repr_html_)
    times[-len(run.columns) :] = [max(times[-len(run.columns) :])]
    timed(run.segments, max(run.columns, key=lambda column: len(run.vectors(column))))
    timed(report_html, run)
    timed(run.predict if run.target else run.transform, table)
    return times


def command_seconds(name: str, path: Path) -> float:
    """Return the time of `embedder train`, from the start of Python to the saved run."""
    flags = [f"--{key}={value}" if value else "--no-target" for key, value in CHOICES[name].items()]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "embedder", "train", str(path)]
        started = time.perf_counter()
        subprocess.run(
            [*command, *flags],
            check=True,
            capture_output=True,
            env=os.environ | {"EMBEDDER_HOME": folder},
        )
        return time.perf_counter() - started


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore", embedder.EmbedderWarning)
    tables = tables_at_hand()
    if len(names) == 1:
        name, path = names[0], tables[names[0]]
        times = [*time_jobs(name, path), command_seconds(name, path)]
        print_row(name, *(f"{seconds:.2f}" for seconds in times))
        return
    print_header("Table", *JOBS, "`embedder train`")
    for name in names or tables:
        subprocess.run([sys.executable, "-m", "benchmarks.jobs", name], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
