"""Starts the TensorFlow process, talks to it, and keeps one warm between trainings."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from embedder.errors import EmbedderError

# XLA never frees compiled code, so a worker that has grown past this is not kept.
MAX_IDLE_BYTES = 1_500 * 2**20


class Worker:
    def __init__(self, *flags: str) -> None:
        search_path = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        self.process = subprocess.Popen(
            # -P: a file such as random.py in the user's folder must not shadow a module.
            [sys.executable, "-P", "-m", "embedder.network.worker", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("EMBEDDER_DEBUG") else subprocess.DEVNULL,
            env=os.environ
            | {
                "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
                "TF_CPP_MIN_LOG_LEVEL": "2",
                "CUDA_VISIBLE_DEVICES": "-1",
                "KERAS_BACKEND": "tensorflow",
                "OPENBLAS_NUM_THREADS": "1",
            },
            # Ctrl-C is for the parent, which then ends the child.
            start_new_session=True,
        )
        self.owner = os.getpid()
        self._line = ThreadPoolExecutor(1)

    def call(self, name: str, *arguments: Any, waiting: Callable[[], None] = lambda: None) -> Any:
        """`waiting` is called a few times a second until the answer comes, and may raise."""
        answer = self._line.submit(self._exchange, (name, arguments))
        while not wait([answer], timeout=0.2).done:
            waiting()
        try:
            failure, result = answer.result()
        except (EOFError, OSError, pickle.UnpicklingError):
            raise EmbedderError(
                "The training process ended unexpectedly. It may have been killed, or run out "
                "of memory. Try again, if need be with fewer rows or columns."
            ) from None
        if failure:
            raise EmbedderError(
                f"TensorFlow failed ({failure[:300]}). Try again with the default settings."
            )
        return result

    def is_usable(self) -> bool:
        return self.owner == os.getpid() and self.process.poll() is None

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._line.shutdown()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                assert pipe is not None
                pipe.close()

    def _exchange(self, request: Any) -> Any:
        assert self.process.stdin is not None and self.process.stdout is not None
        pickle.dump(request, self.process.stdin, protocol=5)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)


_idle: list[Worker] = []
_n_busy = 0
_lock = threading.RLock()


def warm_up() -> None:
    """Start importing TensorFlow in the background, unless a worker is already there."""
    with _lock:
        _idle[:] = [worker for worker in _idle if worker.is_usable()]
        if not _idle and not _n_busy:
            _idle.append(Worker())


@contextmanager
def borrowed_worker() -> Iterator[Worker]:
    global _n_busy
    with _lock:
        warm_up()
        worker = _idle.pop() if _idle else Worker()
        _n_busy += 1
    reusable = False
    try:
        yield worker
        worker.call("forget")
        reusable = psutil.Process(worker.process.pid).memory_info().rss < MAX_IDLE_BYTES
    finally:
        with _lock:
            _n_busy -= 1
            if reusable and not _idle:
                _idle.append(worker)
            else:
                worker.close()


@atexit.register
def release_workers() -> None:
    with _lock:
        while _idle:
            if (worker := _idle.pop()).is_usable():
                worker.close()
