"""One visitor's work in hand. It is held in memory only, and no other visitor can reach it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from embedder.dashboard.server import QUEUE, visitor_key
from embedder.dashboard.tags import Tags
from embedder.jobs import Job
from embedder.progress import Listener
from embedder.reading import ReadOptions, Table, open_table
from embedder.run import StoredRun
from embedder.run.manifest import Manifest
from embedder.settings import Settings

IDLE_SECONDS = 8 * 3600


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes


@dataclass
class Workspace:
    """`like` is a run whose roles and settings the next file takes. `unsaved` is a finished run
    that the library would not take. A page keeps anything else of its own in `extras`."""

    upload: Upload | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    table: Table | None = None
    tags: Tags | None = None
    settings: Settings = field(default_factory=Settings)
    like: Manifest | None = None
    first_map: str | None = None
    run_id: str | None = None
    unsaved: StoredRun | None = None
    jobs: dict[str, Job[Any]] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    last_seen: float = 0.0

    def take(self, upload: Upload) -> None:
        self.upload, self.options = upload, ReadOptions()
        self.table = self.tags = self.first_map = None
        self.settings = self.like.settings if self.like else Settings()

    def read(self, options: ReadOptions) -> Table:
        """Tags are kept where the columns stay the same."""
        assert self.upload is not None
        if self.table is None or options != self.options:
            self.options, self.table = options, None
            remembered = self.like.reading if self.like else None
            name, data = self.upload.name, self.upload.data
            self.table = open_table(data, options, name=name, remembered=remembered)
        if self.tags is None or list(self.tags.roles) != self.table.columns:
            self.tags = (
                Tags.like(self.table, self.like.roles) if self.like else Tags.suggested(self.table)
            )
        return self.table

    def start(self, kind: str, work: Callable[[Listener], Any]) -> None:
        """A visitor has one job of each kind: a new one takes the place of the last."""
        if kind in self.jobs:
            self.jobs[kind].cancel()
        self.jobs[kind] = QUEUE.submit(work)

    def is_busy(self, kind: str) -> bool:
        return kind in self.jobs and not self.jobs[kind].finished.is_set()


_workspaces: dict[str, Workspace] = {}
_lock = threading.Lock()


def workspace() -> Workspace:
    now = time.monotonic()
    with _lock:
        own = _workspaces.setdefault(visitor_key(), Workspace())
        own.last_seen = now
        for key, other in list(_workspaces.items()):
            if now - other.last_seen > IDLE_SECONDS and not any(map(other.is_busy, other.jobs)):
                del _workspaces[key]
    return own
