"""Time and memory of training on one table, from Parquet and from a PostgreSQL on this machine."""

import tempfile
from pathlib import Path

import click
import pandas as pd
import psycopg

from benchmarks.measuring import measure
from benchmarks.printing import print_header, print_row
from benchmarks.scale import CAP_GB, write_table
from tests.postgres import running_postgres

CODES = ["shop", "item", "code0", "code1", "code2", "code3"]


def load(folder: Path, url: str) -> None:
    columns = [*(f"{name} bigint" for name in CODES), "price float8", "y float8"]
    with psycopg.connect(url.replace("+psycopg", "")) as connection:
        connection.execute(f"CREATE UNLOGGED TABLE sales ({', '.join(columns)})")
        with connection.cursor().copy("COPY sales FROM STDIN (FORMAT csv)") as copy:
            for part in sorted(folder.iterdir()):
                copy.write(pd.read_parquet(part).to_csv(index=False, header=False))


@click.command(help=__doc__)
@click.option("--rows", default=5_000_000, help="A multiple of 500,000.")
@click.option("--epochs", type=int, help="Default: as many as `train` takes.")
def main(rows: int, epochs: int | None) -> None:
    flags = ["--target=y", "--numeric=price", *(f"--categorical={name}" for name in CODES)]
    flags += [f"--epochs={epochs}"] if epochs else []
    with tempfile.TemporaryDirectory() as name, running_postgres() as url:
        load(folder := write_table(Path(name, "sales"), rows), url)
        base = measure("embedder", "train", folder, *flags, cap_gb=CAP_GB)
        fetched = measure("embedder", "train", url, "--table=sales", *flags, cap_gb=CAP_GB)
    print_header("Source", "Seconds", "Largest process, GB", "v Parquet", "All, GB", "v Parquet")
    for title, used in (("Parquet", base), ("PostgreSQL", fetched)):
        print_row(
            f"{title}, {rows:,} rows",
            f"{used.seconds:.0f}",
            f"{used.process_gb:.2f}",
            f"{used.process_gb / base.process_gb:.2f}×",
            f"{used.tree_gb:.2f}",
            f"{used.tree_gb / base.tree_gb:.2f}×",
        )


if __name__ == "__main__":
    main()
