"""Access control for runs. Pages, downloads and jobs all reach runs through a `VisitorLibrary`.

This is the only module that decides what a visitor may see or do. It decides again at every call,
so access that is taken away is gone in open tabs too. Get the object with `library()` while a page
is drawn, and pass it to any job, because a job's thread does not know the visitor.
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
    """Return the ids of the runs that this page has opened. On a job's thread it is empty."""
    return st.session_state.setdefault("opened", set()) if tab_id() else set()


@dataclass(frozen=True)
class VisitorLibrary:
    """The server's library as one visitor may use it.

    `unsaved` holds the visitor's runs that could not be saved to the library. `visitor` is None on
    a server without sign-in.
    """

    _library: Library
    unsaved: dict[str, StoredRun]
    visitor: Visitor | None

    def __contains__(self, run_id: str) -> bool:
        return run_id in self.unsaved or (run_id in self._library and self._has(run_id, Level.VIEW))

    def may(self, run_id: str, level: Level) -> bool:
        """Return whether the visitor has this level of access to the run.

        Pages use it to leave out a control. The action behind the control checks again.
        """
        is_allowed = run_id in self.unsaved or self._has(run_id, level)
        return is_allowed and (level <= Level.VIEW or not is_read_only())

    def listing(self) -> Listing:
        """List the runs that the visitor may see, as shared copies where they may not edit."""
        listing, level_of = self._library.listing(), self._level_rule()
        level_for_whole = math.inf if is_read_only() else Level.EDIT
        return Listing(
            [
                entry if level >= level_for_whole else entry.as_shared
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
        """Load a run. A visitor who may only view it gets its shared copy, on every page."""
        if run_id in self.unsaved and run_id not in self._library:
            return self.unsaved[run_id]
        run = self._require(run_id, Level.VIEW).load(run_id)
        opened_runs().add(run_id)
        return run if self.may(run_id, Level.EDIT) else shared_copy(run)

    def loss(self, run_id: str) -> str:
        """Return a warning if damage has cost the run some annotations, or else ""."""
        return "" if run_id in self.unsaved else self._require(run_id, Level.VIEW).loss(run_id)

    def download(self, run_id: str, columns: Sequence[str] = ()) -> bytes:
        """Return the file of the run's shared copy, with these columns or with all of them."""
        return shared_file(self.load(run_id), columns=columns or None).to_bytes()

    def download_whole(self, run_id: str) -> bytes:
        """Return the file of the whole run, which only its owner may have."""
        if run_id not in self.unsaved:
            self._require(run_id, Level.OWN)
        return self.load(run_id).to_bytes()

    def add(self, run: StoredRun) -> Added:
        """Save a run to the library, where a new run is private.

        If its id is that of a run which the visitor may not edit, it is saved as a copy of their
        own, and nothing tells them that the other run exists.
        """
        who, library = self.visitor, self._writable()
        with library.writing():
            while run.id in library and not self._has(run.id, Level.EDIT):
                run = _copy_for(who, run)
            added = library.add(run, Sharing(owner=who.person.named) if who else None)
        self.unsaved.pop(run.id, None)
        self.log("add" if added.is_new else "merge", runs=[run.id], name=added.name)
        return added

    def annotate(self, run_id: str, change: Callable[[Annotations], Annotations]) -> None:
        """Change a run's annotations. Only its owner may change the privacy settings."""
        if run_id not in self._library and run_id in self.unsaved:
            self.add(self.unsaved[run_id])

        def checked(stored: Annotations) -> Annotations:
            changed = change(stored)
            if (changed.min_rows, changed.people) != (stored.min_rows, stored.people):
                self._require(run_id, Level.OWN)
            return changed

        self._require(run_id, Level.EDIT).annotate(run_id, checked)

    def delete(self, run_id: str) -> None:
        names = [entry.name for entry in self._library.listing().entries if entry.id == run_id]
        self._require(run_id, Level.OWN).delete(run_id)
        self.log("delete", runs=[run_id], name=next(iter(names), None))

    def sharing(self, run_id: str) -> Sharing:
        return self._require(run_id, Level.VIEW).sharing(run_id)

    def share(self, run_id: str, change: Callable[[Sharing], Sharing]) -> None:
        library = self._require(run_id, Level.OWN)
        with library.writing():
            library.share(run_id, change)
            self.log("share", runs=[run_id], sharing=library.sharing(run_id).stored())

    def people(self) -> People:
        return self._library.people()

    def log(self, action: str, **details: object) -> None:
        """Record an action in the library's log, if the server has sign-in."""
        if self.visitor is not None:
            self._library.log(self.visitor.person, action, **details)

    def _level_rule(self) -> Callable[[Sharing], Level]:
        """Return a function that gives this visitor's level of access from a run's sharing."""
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
            return self._level_rule()(self._library.sharing(run_id)) >= level
        except EmbedderError:
            return False

    def _require(self, run_id: str, level: Level) -> Library:
        """Return the library if the visitor has this level of access, and raise otherwise.

        A run that the visitor may not see is reported as missing.
        """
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
    """Return the run under a new id, derived from its own id and the visitor's.

    The id is the same each time, so a second import is merged with the first.
    """
    digest = hashlib.sha256(f"{who and who.person.id} {run.id}".encode()).hexdigest()
    return replace(run, manifest=run.manifest.model_copy(update={"id": digest[: len(run.id)]}))


def library_of(who: Visitor | None, unsaved: dict[str, StoredRun]) -> VisitorLibrary:
    return VisitorLibrary(Library(), unsaved, who)


def library() -> VisitorLibrary:
    """Return the library of the visitor whose page is being drawn."""
    return library_of(visitor(), workspace().unsaved)
