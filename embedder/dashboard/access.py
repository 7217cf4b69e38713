"""The dashboard's one way to runs. Pages, downloads and jobs all go through a `VisitorLibrary`.

What a visitor may see or do is decided here and nowhere else. Get the object with `library()` while
a page is drawn, and hand it to any download or job: those run on threads that know no visitor.
"""

from collections.abc import Callable
from dataclasses import dataclass

from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.library import Added, Library, Listing
from embedder.run import StoredRun
from embedder.run.annotations import Annotations


@dataclass(frozen=True)
class VisitorLibrary:
    """The server's library, and the visitor's own runs that it would not take."""

    _library: Library
    unsaved: dict[str, StoredRun]

    def __contains__(self, run_id: str) -> bool:
        return run_id in self._library or run_id in self.unsaved

    def listing(self) -> Listing:
        return self._library.listing()

    def load(self, run_id: str) -> StoredRun:
        if run_id in self.unsaved and run_id not in self._library:
            return self.unsaved[run_id]
        return self._library.load(run_id)

    def download(self, run_id: str) -> bytes:
        return self.load(run_id).to_bytes()

    def add(self, run: StoredRun) -> Added:
        added = self._writable().add(run)
        self.unsaved.pop(run.id, None)
        return added

    def annotate(self, run_id: str, change: Callable[[Annotations], Annotations]) -> None:
        if run_id not in self._library and run_id in self.unsaved:
            self.add(self.unsaved[run_id])
        self._writable().annotate(run_id, change)

    def delete(self, run_id: str) -> None:
        self._writable().delete(run_id)

    def _writable(self) -> Library:
        if is_read_only():
            raise EmbedderError("This server is read-only.")
        return self._library


def library() -> VisitorLibrary:
    return VisitorLibrary(Library(), workspace().unsaved)
