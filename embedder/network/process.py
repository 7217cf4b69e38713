"""Starts the TensorFlow process, talks to it, and keeps one warm between trainings."""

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


def _out_of_ctrl_c() -> dict[str, Any]:
    """Ctrl-C is for the parent, which then ends the child."""
    if sys.platform == "win32":
        return {"creationflags": CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def _not_loaded(reason: str) -> EmbedderError:
    # TensorFlow wraps the cause in a traceback and advice, and puts it near the end.
    causes = [line for line in reason.splitlines() if "Error: " in line] or [reason]
    return EmbedderError(
        f"TensorFlow could not be loaded ({causes[-1].strip()[:300]}), so this machine can open "
        'runs but not train. `python -c "import tensorflow"` shows more. On Windows it needs the '
        "Microsoft Visual C++ Redistributable. It has no build for Intel Macs or Windows on Arm."
    )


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
            **_out_of_ctrl_c(),
        )
        self.owner = os.getpid()
        self._has_greeted = False
        self._load_failure: str | None = None
        self._line = ThreadPoolExecutor(1)
        self._unawaited: list[Future[Any]] = []

    def call(self, name: str, *arguments: Any, waiting: Callable[[], None] = lambda: None) -> Any:
        """`waiting` is called a few times a second until the answer comes, and may raise."""
        answer = self._line.submit(self._exchange, (name, arguments))
        while not wait([answer], timeout=0.2).done:
            waiting()
        try:
            failure, result = answer.result()
        except (EOFError, OSError, pickle.UnpicklingError):
            if not self._has_greeted and (code := self.process.wait()) not in KILLED:
                raise _not_loaded(f"its process ended with code {code}") from None
            raise EmbedderError(
                "The training process ended unexpectedly. It may have been killed, or run out "
                "of memory. Try again, if need be with fewer rows or columns."
            ) from None
        if failure:
            raise EmbedderError(
                f"TensorFlow failed ({failure[:300]}). Try again with the default settings."
            )
        return result

    def call_ahead(self, calls: Sequence[tuple[str, tuple[Any, ...]]]) -> None:
        """Waits for no answer. They replace the last such calls, where those have not begun."""
        # From the last back, or one could begin after that before it was dropped.
        for answer in reversed(self._unawaited):
            answer.cancel()
        self._unawaited = [self._line.submit(self._exchange, call) for call in calls]

    def is_usable(self) -> bool:
        return self.owner == os.getpid() and self.process.poll() is None

    def n_bytes(self) -> int:
        """In a virtual environment on Windows, `process` is a launcher with Python as its child."""
        root = psutil.Process(self.process.pid)
        return sum(part.memory_info().rss for part in (root, *root.children()))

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
        # A child that has gone may have said why.
        with suppress(OSError):
            pickle.dump(request, self.process.stdin, protocol=5)
            self.process.stdin.flush()
        if not self._has_greeted:
            self._load_failure, self._has_greeted = pickle.load(self.process.stdout), True
        if self._load_failure:
            raise _not_loaded(self._load_failure)
        return pickle.load(self.process.stdout)


_idle: list[Worker] = []
_n_busy = 0
_lock = threading.RLock()


def warm_up(*, whole: bool = False) -> None:
    """Start importing TensorFlow in the background, unless a worker is already there.

    With time to spare, ask for the `whole` of it, which a loop that is not on disk will need.
    """
    with _lock:
        _idle[:] = [worker for worker in _idle if worker.is_usable()]
        if not _idle and not _n_busy:
            _idle.append(Worker("--whole") if whole else Worker())


def ask_idle_worker(calls: Sequence[tuple[str, tuple[Any, ...]]]) -> None:
    """Whoever borrows it meanwhile waits for these, which is sooner than a new worker is ready."""
    with _lock:
        warm_up()
        if _idle and _idle[-1].n_bytes() < MAX_IDLE_BYTES:
            _idle[-1].call_ahead(calls)


@contextmanager
def borrowed_worker(*, stays: bool = True) -> Iterator[Worker]:
    """Unless it `stays` for the next job, it ends with the block and gives its memory back."""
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
    with _lock:
        while _idle:
            if (worker := _idle.pop()).is_usable():
                worker.close()
