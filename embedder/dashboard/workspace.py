"""The workspace, which holds all that the server keeps for one visitor.

It is in memory only, and no other visitor can reach it. A visitor's tabs share one workspace, and
each tab runs on a thread of its own.
"""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from embedder.dashboard.launcher import idle_seconds
from embedder.dashboard.server import visitor_key
from embedder.dashboard.serving.visitors import visitor
from embedder.dashboard.streamlit_internals import tab_id
from embedder.runs import StoredRun
from embedder.training.jobs import Job

# A run's page values can refer to its arrays, so only so many runs keep theirs.
MAX_RUNS_KEPT = 12


@dataclass(frozen=True)
class Started:
    """A job, with the file and the revision of the draft that it was started from."""

    job: Job[Any]
    upload_id: str
    table_name: str
    revision: int


@dataclass(frozen=True)
class RunValues:
    """What pages keep for one run, for as long as the visitor's `access` to it stays the same."""

    access: str
    values: dict[str, Any] = field(default_factory=dict)


@dataclass
class Workspace:
    """One visitor's jobs, unsaved runs and page values.

    `run_id` is the run that was shown last, and `unsaved` has the runs that could not be saved to
    the library. `values` and `runs` hold what pages keep: see state.py.
    """

    run_id: str | None = None
    unsaved: dict[str, StoredRun] = field(default_factory=dict)
    jobs: dict[str, Started] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    runs: LRUCache[str, RunValues] = field(default_factory=lambda: LRUCache(MAX_RUNS_KEPT))
    tabs: set[str] = field(default_factory=set)
    last_seen: float = 0.0
    lock: threading.RLock = field(default_factory=threading.RLock)

    def is_busy(self, kind: str) -> bool:
        return kind in self.jobs and not self.jobs[kind].job.finished.is_set()


_workspaces: dict[str, Workspace] = {}
_lock = threading.Lock()


def workspace() -> Workspace:
    """Return the visitor's workspace: one per person with sign-in, or else one per browser."""
    key = who.person.id if (who := visitor()) else visitor_key()
    with _lock:
        space = _workspaces.setdefault(key, Workspace())
        space.last_seen = time.monotonic()
        if tab := tab_id():
            space.tabs.add(tab)
    return space


def workspaces() -> list[Workspace]:
    with _lock:
        return list(_workspaces.values())


def drop_idle() -> list[Workspace]:
    """Remove and return the idle workspaces. Idle time starts only when all jobs have ended."""
    now = time.monotonic()
    with _lock:
        for space in _workspaces.values():
            if any(map(space.is_busy, list(space.jobs))):
                space.last_seen = now
        idle = [key for key, s in _workspaces.items() if now - s.last_seen > idle_seconds()]
        return [_workspaces.pop(key) for key in idle]
