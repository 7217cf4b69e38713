"""Maps with no target: whether neighbours are of one kind, what shuffles get, and the cost."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import embedder
from benchmarks.contestants import plain_pairs
from benchmarks.measuring import Measured, measure
from benchmarks.printing import print_header, print_row, spread
from benchmarks.tasks import N_SEEDS
from embedder.stats.neighbours import nearest
from sample_data import baskets, packages

N_SHUFFLES = 20


def groceries() -> tuple[pd.DataFrame, pd.Series]:
    lines, products = (
        pd.read_parquet(io.BytesIO(packages.groceries(name)))
        for name in ("transactions", "products")
    )
    kinds = products["product_category"].set_axis(products["product_id"].astype(str))
    return pd.DataFrame({"basket": lines["basket_id"], "item": lines["product_id"]}), kinds


def films() -> tuple[pd.DataFrame, pd.Series]:
    """A user is a basket, and a film's kind is its first genre."""
    ratings = packages.film_ratings()
    kinds = (
        ratings.groupby(ratings["movieId"].astype(str))["genres"]
        .first()
        .astype(str)
        .str.split("|")
        .str[0]
    )
    return pd.DataFrame({"basket": ratings["userId"], "item": ratings["movieId"]}), kinds


def trained(lines: pd.DataFrame, seed: int) -> embedder.Run:
    return embedder.train(
        lines, None, basket="basket", categorical=["item"], seed=seed, library=False
    )


def of_one_kind(vectors: pd.DataFrame, kinds: pd.Series) -> np.ndarray:
    """For each item, the share of its ten nearest among these that are of its kind."""
    codes = pd.factorize(kinds.reindex(vectors.index))[0]
    return np.asarray((codes[nearest(vectors.to_numpy(), 10)] == codes[:, None]).mean(axis=1))


def print_neighbours(name: str, lines: pd.DataFrame, kinds: pd.Series, n_items: int) -> None:
    """The defaults were chosen on every other item, so the rest are also given alone."""
    plain = plain_pairs.vectors(lines)[:n_items]
    runs = (trained(lines, seed) for seed in range(N_SEEDS))
    ours = np.array([of_one_kind(run.vectors("item").loc[plain.index], kinds) for run in runs])
    by_chance = (kinds.reindex(plain.index).value_counts(normalize=True) ** 2).sum()
    print_row(
        f"{name}, {n_items:,} most frequent",
        spread(ours.mean(axis=1), 3),
        f"{ours[:, 1::2].mean():.3f}",
        f"{of_one_kind(plain, kinds).mean():.3f}",
        f"{by_chance:.3f}",
    )


def n_without_signal(lines: pd.DataFrame) -> int:
    shuffled = (
        lines.assign(item=np.random.default_rng(seed).permutation(lines["item"]))
        for seed in range(N_SHUFFLES)
    )
    runs = (trained(own, seed) for seed, own in enumerate(shuffled))
    return sum(run.column("item").facts.signal == "none" for run in runs)


def print_costs(lines: pd.DataFrame) -> None:
    """The longer table has each basket ten times, under new numbers."""

    def ours(path: Path) -> Measured:
        return measure(
            "embedder", "train", path, "--no-target", "--basket=basket", "--categorical=item"
        )

    def print_cost(title: str, used: list[Measured], base: list[Measured]) -> None:
        seconds, others = (np.median([own.seconds for own in each]) for each in (used, base))
        print_row(
            title,
            f"{seconds:.1f}",
            f"{seconds / others:.2f}×",
            f"{max(own.tree_gb for own in used):.2f}",
        )

    with tempfile.TemporaryDirectory() as folder:
        short, long, out = (Path(folder, f"{name}.parquet") for name in ("short", "long", "out"))
        lines.to_parquet(short)
        numbers = pd.factorize(lines["basket"])[0]
        pd.concat(lines.assign(basket=numbers + at * len(lines)) for at in range(10)).to_parquet(
            long
        )
        plain = [measure(plain_pairs.__name__, short, out) for _ in range(3)]
        own = [ours(short) for _ in range(3)]
        print_header("Groceries", "Seconds", "v the line above", "GB")
        print_cost("The plain script", plain, plain)
        print_cost("`embedder train`", own, plain)
        print_cost("With ten times the lines", [ours(long)], own)


def main() -> None:
    (shop, categories), (ratings, genres) = groceries(), films()
    print_header("Ten nearest of one kind", "Embedder", "Items not tuned on", "Plain", "Chance")
    print_neighbours("Groceries", shop, categories, 3_000)
    print_neighbours("Films", ratings, genres, 1_000)
    sample = baskets.generate().table.set_axis(["basket", "item"], axis=1)
    print_header("Shuffled baskets", f"Seeds of {N_SHUFFLES} with no signal")
    for name, lines in (("The sample", sample), ("Films", ratings), ("Groceries", shop)):
        print_row(name, n_without_signal(lines))
    print_costs(shop)


if __name__ == "__main__":
    main()
