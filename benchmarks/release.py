"""This checkout against the first release, taken from git: the error, and the whole wait."""

import io
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.contest import compete
from benchmarks.printing import print_header, print_row
from benchmarks.tasks import TASKS, has_rossmann

RELEASE = "0d41d82"
N_SEEDS = 3


@contextmanager
def released_code() -> Iterator[Path]:
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        # Or the release's first run would pay for compiling it.
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
        yield Path(folder)


def _spread(values: np.ndarray) -> str:
    return f"{values.mean():.4f} ({values.min():.4f} to {values.max():.4f})"


def main() -> None:
    names = [name for name in sys.argv[1:] if name in TASKS] or list(TASKS)
    print_header("Task", "Score, release", "Score, now", "Seconds, release", "Seconds, now")
    with released_code() as release:
        for name in (name for name in names if name != "rossmann" or has_rossmann()):
            rows, found = TASKS[name].split(), np.empty((2, 2, N_SEEDS))
            for seed in range(N_SEEDS):
                for at, code in enumerate((release, None)):
                    score, measured = compete("ours", name, *rows, code=code, seed=seed)
                    found[:, at, seed] = score, measured.seconds
            before, now = found[1].mean(axis=1)
            waits = f"{before:.1f}", f"{now:.1f} ({now / before:.2f}×)"
            print_row(f"{name}, {TASKS[name].metric}", *map(_spread, found[0]), *waits)


if __name__ == "__main__":
    main()
