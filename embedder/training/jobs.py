"""Runs long work in the background, job by job, so that many users cannot exhaust a machine."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from embedder.base.progress import Listener, Progress
from embedder.errors import Cancelled, EmbedderError

Result = TypeVar("Result")


class Job(Generic[Result]):
    """One piece of work. Once `finished` is set, it has either a `result` or an `error`."""

    def __init__(self, work: Callable[[Listener], Result]) -> None:
        self.progress = Progress("Starting", 0.0)
        self.started = False
        self.finished = threading.Event()
        self.result: Result | None = None
        self.error: EmbedderError | None = None
        self._work: Callable[[Listener], Result] | None = work
        self._cancelled = False
        self._lock = threading.Lock()

    def cancel(self) -> None:
        """End a waiting job at once, and a running one when it next reports its progress."""
        with self._lock:
            self._cancelled = True
            if not self.started:
                self._work, self.error = None, Cancelled()
                self.finished.set()

    def run(self) -> None:
        with self._lock:
            work, self._work, self.started = self._work, None, True
        if work is None:
            return
        try:
            self.result = work(self._listen)
        except EmbedderError as error:
            self.error = error.with_traceback(None)
        except MemoryError:
            self.error = EmbedderError("Memory ran out. Try again with fewer rows or columns.")
        except Exception as error:
            # A server that is stopping cancels its jobs, and pulls the threads from under them.
            if not self._cancelled:
                logging.getLogger(__name__).exception("A job failed")
            self.error = EmbedderError(
                f"Something went wrong ({type(error).__name__}). Try again; the server's log "
                "has the details."
            )
        self.finished.set()

    def _listen(self, progress: Progress) -> None:
        if self._cancelled:
            raise Cancelled
        self.progress = progress


class JobQueue:
    """Runs jobs in the order in which they came, `n_at_once` at a time."""

    def __init__(self, n_at_once: int = 1) -> None:
        self._pool = ThreadPoolExecutor(n_at_once, "job")
        self._jobs: list[Job] = []
        self._lock = threading.Lock()

    def submit(self, work: Callable[[Listener], Result]) -> Job[Result]:
        job = Job(work)
        with self._lock:
            self._jobs.append(job)
            self._pool.submit(job.run).add_done_callback(lambda _: self._jobs.remove(job))
        return job

    def position(self, job: Job) -> int:
        """Return a job's place in the queue: 1 for the next to start, or 0 if it is not waiting."""
        waiting = [j for j in list(self._jobs) if not j.started and not j.finished.is_set()]
        return waiting.index(job) + 1 if job in waiting else 0

    def close(self) -> None:
        for job in list(self._jobs):
            job.cancel()
        self._pool.shutdown(wait=False)
