"""Starts the worker process that runs TensorFlow, calls it, and keeps one warm between trainings.

This is a plain subprocess because no process pool serves. Those of loky and the standard library
cannot start inside a daemonic process, which a Dask worker is. The standard library's also run the
caller's script again, and loky replaces a worker whose memory grows, losing the training in it.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from embedder.errors import EmbedderError

# XLA never frees compiled code, so a worker that has grown past this is not kept.
MAX_IDLE_BYTES = 1_500 * 2**20
# The exit codes after SIGKILL, which a system that is short of memory sends, and after SIGTERM.
KILLED = (-9, -15)
CREATE_NEW_PROCESS_GROUP = 0x200
WORKER_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "CUDA_VISIBLE_DEVICES": "-1",
    "OPENBLAS_NUM_THREADS": "1",
    "KERAS_BACKEND": "tensorflow",
    # Nothing here uses `tf.keras`. Unless it is pointed away from Keras 3, TensorFlow imports that
    # and with it PyArrow, which can hang beside TensorFlow on macOS (tensorflow#99464).
    "TF_USE_LEGACY_KERAS": "1",
}


def _options_to_ignore_ctrl_c() -> dict[str, Any]:
    """Return the `Popen` options that keep Ctrl-C from the child, which the parent ends itself."""
    if sys.platform == "win32":
        return {"creationflags": CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def not_loaded(reason: str) -> EmbedderError:
    """Return the error that explains why TensorFlow could not be imported."""
    # TensorFlow wraps the cause in a traceback and advice, and puts it near the end.
    causes = [line for line in reason.splitlines() if "Error: " in line] or [reason]
    return EmbedderError(
        f"TensorFlow could not be loaded ({causes[-1].strip()[:300]}), so this machine can open "
        'runs but not train. `python -c "import tensorflow"` shows more. On Windows it needs the '
        "Microsoft Visual C++ Redistributable. It has no build for Intel Macs or Windows on Arm."
    )


class Worker:
    """The parent's end of one process that runs worker.py."""

    def __init__(self) -> None:
        folders = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        search_path = os.pathsep.join(filter(None, folders))
        self.process = subprocess.Popen(
            # -P: a file such as random.py in the user's folder must not shadow a module.
            [sys.executable, "-P", "-m", "embedder.network.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("EMBEDDER_DEBUG") else subprocess.DEVNULL,
            env=os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": search_path},
            **_options_to_ignore_ctrl_c(),
        )
        self.owner = os.getpid()
        self._has_replied = False
        # One thread makes the calls in order, so the caller's stays free for progress and Cancel.
        self._sender = ThreadPoolExecutor(1)
        self._unawaited: list[Future[Any]] = []

    def call(self, name: str, *arguments: Any, waiting: Callable[[], None] = lambda: None) -> Any:
        """Send a request to the worker, and return its reply.

        `waiting` is called a few times a second until the reply comes, and may raise.
        """
        reply = self._sender.submit(self._exchange, (name, arguments))
        while not wait([reply], timeout=0.2).done:
            waiting()
        return reply.result()

    def call_ahead(self, calls: Sequence[tuple[str, tuple[Any, ...]]]) -> None:
        """Queue requests without waiting. They replace earlier ones that have not begun."""
        # Last first, or a call could begin after the one that it depends on was cancelled.
        for reply in reversed(self._unawaited):
            reply.cancel()
        self._unawaited = [self._sender.submit(self._exchange, call) for call in calls]

    def is_usable(self) -> bool:
        """Whether the worker is alive and is this process's. A fork must not share its pipes."""
        return self.owner == os.getpid() and self.process.poll() is None

    def n_bytes(self) -> int:
        """Return the memory that the worker and its children use.

        In a virtual environment on Windows, `process` is a launcher with Python as its child.
        """
        root = psutil.Process(self.process.pid)
        return sum(part.memory_info().rss for part in (root, *root.children()))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._sender.shutdown()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                assert pipe is not None
                pipe.close()

    def _exchange(self, request: Any) -> Any:
        """Write one request and read its reply. A reply that is an error is raised."""
        assert self.process.stdin is not None and self.process.stdout is not None
        try:
            pickle.dump(request, self.process.stdin, protocol=5)
            self.process.stdin.flush()
            reply = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            if not self._has_replied and (code := self.process.wait()) not in KILLED:
                raise not_loaded(f"its process ended with code {code}") from None
            raise EmbedderError(
                "The training process ended unexpectedly. It may have been killed, or run out "
                "of memory. Try again, if need be with fewer rows or columns."
            ) from None
        self._has_replied = True
        if isinstance(reply, EmbedderError):
            raise reply
        return reply


_idle: list[Worker] = []
_n_busy = 0
_lock = threading.RLock()


def warm_up() -> None:
    """Start importing TensorFlow in the background, unless a worker is already there."""
    with _lock:
        _idle[:] = [worker for worker in _idle if worker.is_usable()]
        if not _idle and not _n_busy:
            _idle.append(Worker())


def ask_idle_worker(calls: Sequence[tuple[str, tuple[Any, ...]]]) -> None:
    """Send requests to the idle worker without waiting. A job that borrows it queues after them."""
    with _lock:
        warm_up()
        if _idle and _idle[-1].n_bytes() < MAX_IDLE_BYTES:
            _idle[-1].call_ahead(calls)


@contextmanager
def borrowed_worker(*, stays: bool = True) -> Iterator[Worker]:
    """Lend a worker for the length of a `with` block.

    If `stays` is true, the worker may be kept for the next job. Otherwise it ends with the block
    and gives its memory back.
    """
    global _n_busy
    with _lock:
        warm_up()
        worker = _idle.pop() if _idle else Worker()
        _n_busy += 1
    reusable = False
    try:
        yield worker
        worker.call("forget")
        reusable = stays and worker.n_bytes() < MAX_IDLE_BYTES
    finally:
        with _lock:
            _n_busy -= 1
            if reusable and not _idle:
                _idle.append(worker)
            else:
                worker.close()


@atexit.register
def release_workers() -> None:
    """End every idle worker."""
    with _lock:
        while _idle:
            if (worker := _idle.pop()).is_usable():
                worker.close()
