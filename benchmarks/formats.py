"""What reading a large workbook and refusing a wide JSON Lines file cost, beside bare parsing."""

import io
import json
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress

import click
import numpy as np
import pandas as pd
import python_calamine

from benchmarks.printing import print_header, print_row
from embedder.errors import EmbedderError
from embedder.tables.reading import read_table

N_ROWS = 100_000
N_KEYS = 10_001


def workbook() -> bytes:
    """A million cells: labels, whole numbers, dates, amounts, and a column shown in percent."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "share": rng.random(N_ROWS).round(3),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(730, size=N_ROWS), "D"),
            **{f"label{n}": rng.integers(n, size=N_ROWS) for n in (5, 50, 5_000)},
            **{f"count{n}": rng.integers(n, size=N_ROWS) for n in (10, 1_000)},
            **{f"amount{n}": rng.lognormal(n, 1, N_ROWS).round(2) for n in (2, 4, 6)},
        }
    )
    for name in frame.filter(like="label"):
        frame[name] = "item " + frame[name].astype(str)
    with pd.ExcelWriter(file := io.BytesIO(), engine="openpyxl") as writer:
        frame.to_excel(writer, sheet_name="Data", index=False)
        for cell in writer.sheets["Data"]["A"][1:]:
            cell.number_format = "0.0%"
    return file.getvalue()


def cpu_seconds(work: Callable[[], object]) -> float:
    """The least of three tries."""
    seconds = []
    for _ in range(3):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return min(seconds)


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    with suppress(EmbedderError):
        work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def print_costs(title: str, ours: float, bare: float) -> None:
    print_row(title, f"{ours:.1f}", f"{bare:.1f}", f"{ours / bare:.1f}×")


@click.command(help=__doc__)
def main() -> None:
    print_header("Cost", "`read_table`", "Parser alone", "Ratio")
    data = workbook()

    def calamine_alone() -> object:
        book = python_calamine.load_workbook(io.BytesIO(data))
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()

    seconds = cpu_seconds(lambda: read_table(data)), cpu_seconds(calamine_alone)
    print_costs("A million cells of `.xlsx`, CPU seconds", *seconds)
    lines = [json.dumps({f"key{n}": n}) for n in range(N_KEYS)]
    text = "\n".join(lines).encode()
    ours = peak_megabytes(lambda: read_table(text))
    bare = peak_megabytes(lambda: list(map(json.loads, lines)))
    print_costs(f"Refusing JSON Lines with {N_KEYS:,} keys, peak MB", ours, bare)


if __name__ == "__main__":
    main()
