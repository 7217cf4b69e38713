"""Time and memory of the commands as rows, columns and categories grow, on generated tables."""

import json
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.measuring import Measured, measure
from benchmarks.printing import print_header, print_row

PART_ROWS = 500_000
CAP_GB = 3


def write_table(path: Path, n_rows: int, n_ids: int = 10_000, n_small: int = 4) -> Path:
    """A CSV file or, without a suffix, a Parquet folder: two id columns, small ones, a number."""
    rng = np.random.default_rng(0)
    shop_level, item_level, item_lift = rng.normal(0, 0.5, (3, n_ids))
    small_levels = rng.normal(0, 0.6 / np.sqrt(n_small), (n_small, 7))
    for part in range(n_rows // PART_ROWS):
        shop, item = rng.integers(n_ids, size=(2, PART_ROWS))
        small, price = rng.integers(7, size=(n_small, PART_ROWS)), rng.normal(size=PART_ROWS)
        y = shop_level[shop] + item_level[item] + item_lift[item] * (small[0] > 4) - 0.3 * price
        y += np.take_along_axis(small_levels, small, 1).sum(axis=0) + rng.normal(0, 0.5, PART_ROWS)
        columns = {"shop": shop, "item": item} | {f"code{at}": c for at, c in enumerate(small)}
        frame = pd.DataFrame(columns).assign(price=price.round(3), y=y.round(3))
        if path.suffix:
            frame.to_csv(path, index=False, mode="a", header=not part)
        else:
            path.mkdir(exist_ok=True)
            frame.to_parquet(path / f"{part:03d}.parquet")
    return path


def train(table: Path, n_small: int = 4) -> tuple[Measured, Path]:
    names = ["shop", "item", *(f"code{at}" for at in range(n_small))]
    roles = [f"--categorical={name}" for name in names]
    run = table.with_suffix(".embedder")
    flags = ["--target=y", "--numeric=price", *roles, f"--out={run}"]
    return measure("embedder", "train", table, *flags, cap_gb=CAP_GB), run


def print_use(title: str, used: Measured, base: Measured, run: Path | None = None) -> None:
    shown = run and json.loads(measure("embedder", "show", run, "--json").output)
    print_row(
        title,
        f"{used.seconds:.0f}",
        f"{used.seconds / base.seconds:.1f}×",
        f"{used.process_gb:.2f}",
        f"{used.tree_gb:.2f}",
        f"{shown['metrics']['rmse']:.3f}" if shown else "",
    )


@click.command(help=__doc__)
@click.option("--most-rows", default=30_000_000, help="The rows of the largest table.")
def main(most_rows: int) -> None:
    print_header("Command", "Seconds", "v first", "Largest process, GB", "All, GB", "RMSE")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = write_table(folder / "small.csv", 500_000)
        base, run = train(small)
        print_use("train: 500,000 rows, 20,000 categories, 6 columns", base, base, run)
        long = write_table(folder / "long.csv", 5_000_000)
        largest = write_table(folder / "largest", most_rows)
        for title, table, n_small in (
            ("5,000,000 rows", long, 4),
            ("60 columns", write_table(folder / "wide.csv", 500_000, n_small=58), 58),
            ("200,000 categories", write_table(folder / "ids.csv", 500_000, n_ids=100_000), 4),
            (f"{most_rows:,} rows, a Parquet folder", largest, 4),
        ):
            used, own = train(table, n_small)
            print_use(f"train: {title}", used, base, own)
        for command, rows, table in (
            ("predict", 5_000_000, long),
            ("predict", most_rows, largest),
            ("transform", 500_000, small),
            ("transform", 5_000_000, long),
        ):
            out = folder / "out.parquet"
            used = measure("embedder", command, run, table, "--out", out, cap_gb=CAP_GB)
            print_use(f"{command}: {rows:,} rows", used, base)


if __name__ == "__main__":
    main()
