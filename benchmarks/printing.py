"""Markdown tables, printed a row at a time so that a long run shows its results as they come."""

from collections.abc import Sequence

import numpy as np


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles), flush=True)


def spread(values: Sequence[float] | np.ndarray, digits: int = 4) -> str:
    """The mean over seeds, with its range."""
    mean, low, high = (f"{summary(values):.{digits}f}" for summary in (np.mean, np.min, np.max))
    return f"{mean} ({low} to {high})"
