"""The dashboard's one way to runs. Pages, downloads and jobs all go through a `VisitorLibrary`.

What a visitor may see or do is decided here and nowhere else, and afresh at every call, so access
that is taken away is gone in open tabs too. Get the object with `library()` while a page is drawn,
and hand it to any job: that runs on a thread that knows no visitor.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import streamlit as st

from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.serving.visitors import Visitor, visitor
from embedder.dashboard.streamlit_internals import tab_id
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.exports.shared_copy import shared_copy, shared_file
from embedder.runs import StoredRun
from embedder.runs.annotations import Annotations
from embedder.runs.library import Added, Library, Listing
from embedder.runs.library.folder import no_such_run
from embedder.runs.library.permissions import Level, People, Sharing

_TOO_LOW = {
    Level.EDIT: "You may view this run, but not change it. Ask its owner to let you edit it.",
    Level.OWN: "Only this run's owner, or an administrator, may do that.",
}


def opened_runs() -> set[str]:
    """The ids of the runs that this page has opened. A job's thread has no page."""
    return st.session_state.setdefault("opened", set()) if tab_id() else set()


@dataclass(frozen=True)
class VisitorLibrary:
    """The server's library, and the visitor's own runs that it would not take.

    `visitor` is None on a server without sign-in.
    """

    _library: Library
    unsaved: dict[str, StoredRun]
    visitor: Visitor | None

    def __contains__(self, run_id: str) -> bool:
        return run_id in self.unsaved or (run_id in self._library and self._has(run_id, Level.VIEW))

    def may(self, run_id: str, level: Level) -> bool:
        """For a page to leave out a control. The action itself checks again."""
        is_allowed = run_id in self.unsaved or self._has(run_id, level)
        return is_allowed and (level <= Level.VIEW or not is_read_only())

    def listing(self) -> Listing:
        listing, level_of = self._library.listing(), self._judge()
        whole_from = math.inf if is_read_only() else Level.EDIT
        return Listing(
            [
                entry if level >= whole_from else entry.as_shared
                for entry in listing.entries
                if (level := level_of(entry.sharing))
            ],
            {
                n: why
                for n, why in listing.damaged.items()
                if self._has(PurePath(n).stem, Level.VIEW)
            },
        )

    def load(self, run_id: str) -> StoredRun:
        """Whoever may only view a run gets its copy to share, and so does every page of theirs."""
        if run_id in self.unsaved and run_id not in self._library:
            return self.unsaved[run_id]
        run = self._allowed(run_id, Level.VIEW).load(run_id)
        opened_runs().add(run_id)
        return run if self.may(run_id, Level.EDIT) else shared_copy(run)

    def loss(self, run_id: str) -> str:
        return "" if run_id in self.unsaved else self._allowed(run_id, Level.VIEW).loss(run_id)

    def download(self, run_id: str, columns: Sequence[str] = ()) -> bytes:
        return shared_file(self.load(run_id), columns=columns or None).to_bytes()

    def download_whole(self, run_id: str) -> bytes:
        if run_id not in self.unsaved:
            self._allowed(run_id, Level.OWN)
        return self.load(run_id).to_bytes()

    def add(self, run: StoredRun) -> Added:
        """A new run is private. If its id is that of a run which the visitor may not edit, it
        becomes a copy of their own, and nothing tells them that the other exists."""
        who, library = self.visitor, self._writable()
        with library.writing():
            while run.id in library and not self._has(run.id, Level.EDIT):
                run = _copy_for(who, run)
            added = library.add(run, Sharing(owner=who.person.named) if who else None)
        self.unsaved.pop(run.id, None)
        self.log("add" if added.is_new else "merge", runs=[run.id], name=added.name)
        return added

    def annotate(self, run_id: str, change: Callable[[Annotations], Annotations]) -> None:
        if run_id not in self._library and run_id in self.unsaved:
            self.add(self.unsaved[run_id])

        def checked(now: Annotations) -> Annotations:
            changed = change(now)
            if (changed.min_rows, changed.people) != (now.min_rows, now.people):
                self._allowed(run_id, Level.OWN)
            return changed

        self._allowed(run_id, Level.EDIT).annotate(run_id, checked)

    def delete(self, run_id: str) -> None:
        names = [entry.name for entry in self._library.listing().entries if entry.id == run_id]
        self._allowed(run_id, Level.OWN).delete(run_id)
        self.log("delete", runs=[run_id], name=next(iter(names), None))

    def sharing(self, run_id: str) -> Sharing:
        return self._allowed(run_id, Level.VIEW).sharing(run_id)

    def share(self, run_id: str, change: Callable[[Sharing], Sharing]) -> None:
        library = self._allowed(run_id, Level.OWN)
        with library.writing():
            library.share(run_id, change)
            self.log("share", runs=[run_id], sharing=library.sharing(run_id).stored())

    def people(self) -> People:
        return self._library.people()

    def log(self, action: str, **details: object) -> None:
        if self.visitor is not None:
            self._library.log(self.visitor.person, action, **details)

    def _judge(self) -> Callable[[Sharing], Level]:
        who = self.visitor
        if who is None:
            # A second server on a team's library must not lay its private runs open.
            return lambda sharing: Level.OWN if sharing.is_open_without_sign_in else Level.NONE
        if not who.is_admitted:
            return lambda _: Level.NONE
        if who.is_admin:
            return lambda _: Level.OWN
        return lambda sharing: sharing.level(who.person)

    def _has(self, run_id: str, level: Level) -> bool:
        try:
            return self._judge()(self._library.sharing(run_id)) >= level
        except EmbedderError:
            return False

    def _allowed(self, run_id: str, level: Level) -> Library:
        if not self._has(run_id, level):
            is_seen = self._has(run_id, Level.VIEW)
            raise EmbedderError(_TOO_LOW[level]) if is_seen else no_such_run(run_id)
        return self._library if level <= Level.VIEW else self._writable()

    def _writable(self) -> Library:
        if is_read_only():
            raise EmbedderError("This server is read-only.")
        if self.visitor is not None and not self.visitor.is_admitted:
            raise EmbedderError("You may no longer use this server.")
        return self._library


def _copy_for(who: Visitor | None, run: StoredRun) -> StoredRun:
    """The id is the same each time, so that a second import adds to the first."""
    digest = hashlib.sha256(f"{who and who.person.id} {run.id}".encode()).hexdigest()
    return replace(run, manifest=run.manifest.model_copy(update={"id": digest[: len(run.id)]}))


def library_of(who: Visitor | None, unsaved: dict[str, StoredRun]) -> VisitorLibrary:
    return VisitorLibrary(Library(), unsaved, who)


def library() -> VisitorLibrary:
    return library_of(visitor(), workspace().unsaved)
