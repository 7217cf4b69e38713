"""This checkout against the first release, taken from git: the error, and the whole wait."""

import io
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contest import compete
from benchmarks.measuring import measure
from benchmarks.printing import print_header, print_row, spread
from benchmarks.tasks import N_SEEDS, TASKS

RELEASE = "0d41d82"
# Tasks that the release's own benchmarks know.
SHARED_TASKS = ["bikes", "juice", "diamonds", "flights", "rossmann"]
N_REPEATS = 5


@contextmanager
def released_code() -> Iterator[Path]:
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        # Or the release's first run would pay for compiling it.
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
        yield Path(folder)


def print_tasks(release: Path, names: list[str]) -> None:
    print_header("Task", "Score, release", "Score, now", "Seconds, release", "Seconds, now")
    for name in (name for name in names if TASKS[name].is_at_hand):
        found = np.empty((2, 2, N_SEEDS))
        for seed in range(N_SEEDS):
            rows = TASKS[name].split(seed)
            for at, code in enumerate((release, None)):
                score, measured = compete("ours", name, *rows, code=code, seed=seed)
                found[:, at, seed] = score, measured.seconds
        before, now = found[1].mean(axis=1)
        waits = f"{before:.1f}", f"{now:.1f} ({now / before:.2f}×)"
        print_row(f"{name}, {TASKS[name].metric}", *map(spread, found[0]), *waits)


def print_command(release: Path) -> None:
    """The ways take turns, so that a slow minute of the machine's falls on all of them."""
    flags = ["--target=bikers", "--ignore=casual", "--ignore=registered"]
    train = partial(measure, "embedder", "train", release / "sample_data" / "bikes.csv", *flags)
    rows, seconds = TASKS["bikes"].split(), []
    for _ in range(N_REPEATS):
        with tempfile.TemporaryDirectory() as cache:
            ways = {
                "Release": train(code=release),
                "Now, the first time": train(cache=Path(cache)),
                "Now, with the loop on disk": train(cache=Path(cache)),
                "LightGBM's whole script": compete("boosted_trees", "bikes", *rows, seed=0)[1],
            }
        seconds.append([used.seconds for used in ways.values()])
    print_header("`embedder train` on bikes", "Seconds", "Against the release")
    medians = np.median(seconds, axis=0)
    for title, median in zip(ways, medians, strict=True):
        print_row(title, f"{median:.1f}", f"{median / medians[0]:.2f}×")


def main() -> None:
    with released_code() as release:
        print_command(release)
        print_tasks(release, [name for name in sys.argv[1:] if name in TASKS] or SHARED_TASKS)


if __name__ == "__main__":
    main()
