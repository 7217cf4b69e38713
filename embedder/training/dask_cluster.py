"""Runs work on a Dask cluster, with progress and Cancel. Dask is an optional extra.

Work travels inside its task and not as scattered data, so the scheduler can always hand it to
another worker when one dies.
"""

import pickle
import secrets
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, replace
from functools import partial
from typing import Any, TypeVar

from embedder.base.notes import Note, Remedy
from embedder.base.progress import Listener, Progress
from embedder.errors import Cancelled, EmbedderError

Result = TypeVar("Result")
Work = Callable[[Listener], Result]

CONNECT_SECONDS = 5
REPORT_SECONDS = 0.2
TOPIC = "embedder-progress"


def run_on_cluster(scheduler: str, work: Work[Result], listener: Listener) -> Result:
    """Run `work` on a worker and return its result.

    It must be picklable, such as a `functools.partial` of a module's function.
    """
    (result,) = run_each([work], listener, scheduler)
    return result


def run_each(
    works: Sequence[Work[Result]], listener: Listener, scheduler: str | None = None
) -> Generator[Result, None, None]:
    """Yield the results in order: from a cluster's workers or, with no scheduler, from here."""
    if scheduler is None:
        for done, work in enumerate(works):
            yield work(partial(_report_share, listener, done, len(works)))
        return
    with _connected(scheduler) as client, closing(_Tasks(client, scheduler)) as tasks:
        upcoming = deque(works)
        for done in range(len(works)):
            # Only a few results wait at a time, however slowly the caller takes them.
            while upcoming and len(tasks.futures) < 2 * max(1, tasks.n_threads()):
                tasks.submit(upcoming.popleft())
            yield tasks.next_result(partial(_report_share, listener, done, len(works)))


def _report_share(listener: Listener, n_done: int, n_works: int, progress: Progress) -> None:
    """Report one job's progress as a share of all the jobs."""
    listener(replace(progress, fraction=(n_done + progress.fraction) / n_works))


def _no_cluster_error(fact: str) -> EmbedderError:
    remedy = Remedy("Or work on this machine, with no scheduler", "scheduler")
    return EmbedderError(Note(fact, "no-cluster", remedy))


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise _no_cluster_error(
            "A scheduler needs Dask, which is not installed. Install it with "
            "`pip install 'dask[distributed]'`."
        ) from None
    try:
        # Given no address, Dask would start a cluster of its own.
        if not scheduler.strip():
            raise ValueError("no address")
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError):
        raise _no_cluster_error(
            f"No Dask scheduler answers at '{scheduler}'. Give the address that `dask scheduler` "
            "prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        yield client


class _Tasks:
    """One caller's tasks, oldest first, with the latest progress of each."""

    def __init__(self, client: Any, scheduler: str) -> None:
        self.client, self.scheduler = client, scheduler
        self.futures: deque[Any] = deque()
        self._progress: dict[str, Progress] = {}
        client.subscribe_topic(TOPIC, self._on_progress)

    def n_threads(self) -> int:
        with self._translating_errors():
            return sum(self.client.nthreads().values())

    def submit(self, work: Work[Any]) -> None:
        key = f"embedder-{secrets.token_hex(8)}"
        self._progress[key] = Progress("Waiting for a worker", 0.0)
        with self._translating_errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self.futures.append(
                self.client.submit(_run_on_worker, key, pickle.dumps(work), key=key)
            )

    def next_result(self, listener: Listener) -> Any:
        """Wait for the oldest task and return its result.

        The listener gets that task's stage, and the sum of all tasks' fractions.
        """
        oldest = self.futures[0]
        while True:
            fraction = sum(self._progress[future.key].fraction for future in self.futures)
            listener(replace(self._progress[oldest.key], fraction=fraction))
            with self._translating_errors(), suppress(TimeoutError):
                if self.client.status != "running":
                    raise ConnectionError
                oldest.exception(timeout=REPORT_SECONDS)
                result = oldest.result()
                break
        self.futures.popleft().release()
        del self._progress[oldest.key]
        if isinstance(result, EmbedderError):
            raise result
        return result

    def close(self) -> None:
        for future in self.futures:
            future.release()

    def _on_progress(self, event: tuple[float, Any]) -> None:
        key, stage, fraction, curve = event[1]
        if key in self._progress:
            self._progress[key] = Progress(stage, fraction, tuple(map(tuple, curve)))

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turn Dask's errors into ones that say what to do."""
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            raise EmbedderError(
                "Several workers in turn died while running this job, perhaps for lack of memory. "
                "Raise the memory limit of Dask's workers, or use fewer rows."
            ) from None
        except (CancelledError, OSError):
            raise _no_cluster_error(
                f"Lost the Dask scheduler at '{self.scheduler}'. Start it again and retry."
            ) from None
        except Exception as error:
            raise EmbedderError(
                f"The cluster could not run this job ({type(error).__name__}: {str(error)[:200]}). "
                "The scheduler and every worker need the same version of Embedder as this machine."
            ) from error


def _run_on_worker(key: str, pickled_work: bytes) -> Any:
    """Run the work. An EmbedderError is returned, or Dask would log it with the user's rows."""
    from distributed import get_worker

    worker, last_report = get_worker(), 0.0

    def report(progress: Progress) -> None:
        nonlocal last_report
        # Dask marks a running task so when its caller lets it go, or has gone away itself.
        if worker.state.tasks[key].state == "cancelled":
            raise Cancelled
        if time.monotonic() - last_report >= REPORT_SECONDS:
            last_report = time.monotonic()
            stage, fraction, curve = astuple(progress)
            points = [[float(value) for value in point] for point in curve]
            worker.log_event(TOPIC, [key, stage, float(fraction), points])

    try:
        return pickle.loads(pickled_work)(report)
    except EmbedderError as error:
        return error.with_traceback(None)
