"""Spreads NumPy work on the members over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from embedder.network.weights import Weights

Result = TypeVar("Result")

_libraries = ThreadpoolController()


def for_each_member(work: Callable[[int], Result], weights: Weights) -> list[Result]:
    """A thread a member: BLAS's own threads would leave the element-wise half to one core."""
    with _libraries.limit(limits=1, user_api="blas"), ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, range(weights.n_members)))
