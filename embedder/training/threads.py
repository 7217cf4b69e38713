"""Shares NumPy work among the processor's cores.

Each thread takes a whole task, such as one network or one column. BLAS's own threads would leave
the element-wise half of the work to one core, and would take time from TensorFlow while they wait.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

# SciPy has a BLAS of its own, which the controller sees only once it is loaded.
import scipy.linalg  # noqa: F401
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_libraries = ThreadpoolController()
_lock, _limit, _n_users = threading.Lock(), ExitStack(), 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is the process's, so the last user to leave lifts it."""
    global _n_users
    with _lock:
        if not _n_users:
            _limit.enter_context(_libraries.limit(limits=1, user_api="blas"))
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if not _n_users:
                _limit.close()


@contextmanager
def thread_pool(n_threads: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """Lend a pool, by default of a thread for each core. An error drops the tasks that wait."""
    with single_threaded_blas():
        pool = ThreadPoolExecutor(n_threads or os.cpu_count())
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """Call `work` for each task, side by side, and return the results in order."""
    with thread_pool() as pool:
        return list(pool.map(work, tasks))
