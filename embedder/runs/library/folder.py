"""Reads and changes a library. It checks no permissions, since the command line has full access."""

import json
import logging
import os
import re
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path

from cachetools import LRUCache, cached
from filelock import FileLock
from platformdirs import user_data_path

from embedder.errors import EmbedderError
from embedder.runs import StoredRun, file
from embedder.runs.annotations import Annotations
from embedder.runs.library import sidecars
from embedder.runs.library.catalogue import INDEX, Catalogue, Listing
from embedder.runs.library.permissions import Named, People, Person, Sharing
from embedder.runs.manifest import ID_PATTERN

LOCK_SECONDS = 30
LOCK = ".lock"
PEOPLE = "people.json"
ACTIVITY = "activity.log"
# A folder with an empty file for each sign-in that was ended, named by its id.
SIGNED_OUT = "signed-out"
_OWN_FILES = re.compile(
    rf".*{file.SUFFIX}|({ID_PATTERN.strip('^$')})\..*json|{PEOPLE}|{ACTIVITY}|{INDEX}|{LOCK}"
)
_FOR_OTHERS = stat.S_IRWXG | stat.S_IRWXO
# Open runs are kept up to this size: 64 small ones, or two of any size.
CACHE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Added:
    """The outcome of adding a run, which the library lists under `name`.

    If the run was there already, `has_notes` and `gains` say what its annotations gained.
    """

    name: str
    is_new: bool = True
    has_notes: bool = False
    gains: dict[str, int] = field(default_factory=dict)


def no_such_run(run_id: str) -> EmbedderError:
    """Return the error for a run that is missing or private. It does not reveal which."""
    return EmbedderError(
        f"The library has no run '{run_id[:40]}'. It may have been deleted, or not be shared with "
        "you. Choose another run, or import its file."
    )


def _version(path: Path) -> tuple[int, int]:
    """Return a file's time and size, so that a cache notices when the file changes."""
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _cache_cost(run: StoredRun) -> int:
    """Return the bytes that a run counts for in the cache."""
    n_bytes = sum(array.nbytes for array in run.arrays.values())
    return min(max(n_bytes, CACHE_BYTES // 64), CACHE_BYTES // 2)


@cached(LRUCache(CACHE_BYTES, _cache_cost), condition=threading.Condition())
def _cached_run(path: Path, version: tuple[int, int]) -> StoredRun:
    return StoredRun.from_file(path)


@lru_cache(maxsize=1)
def _cached_people(path: Path, version: tuple[int, int]) -> People:
    return People.model_validate_json(path.read_bytes())


_catalogue = cache(Catalogue)


def _close_to_others(folder: Path) -> None:
    """Take away any access that other accounts have to the library and to its files."""
    try:
        mode = folder.stat().st_mode
        if os.name != "posix" or not stat.S_ISDIR(mode) or not mode & _FOR_OTHERS:
            return
        # The sticky bit marks a folder that all accounts need, such as /tmp.
        is_communal = mode & stat.S_ISVTX
        library_files = [path for path in folder.iterdir() if _OWN_FILES.fullmatch(path.name)]
        files = [path for path in library_files if not path.is_symlink()]
        for path in files if is_communal else [folder, *files]:
            if (mode := path.stat().st_mode) & _FOR_OTHERS:
                path.chmod(mode & ~_FOR_OTHERS)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        _warn_once(f"Could not close the library at {folder} to other accounts: {error.strerror}.")


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


class Library:
    """A folder of runs: by default EMBEDDER_HOME, or else the user's data folder."""

    def __init__(self, folder: Path | None = None) -> None:
        home = os.environ.get("EMBEDDER_HOME") or user_data_path("embedder", appauthor=False)
        self.folder = folder or Path(home).expanduser()
        _close_to_others(self.folder)

    def __contains__(self, run_id: str) -> bool:
        return bool(re.fullmatch(ID_PATTERN, run_id)) and os.path.isfile(self.path(run_id))  # noqa: PTH113

    def path(self, run_id: str) -> Path:
        return self.folder / f"{run_id}{file.SUFFIX}"

    def listing(self) -> Listing:
        return _catalogue(self.folder).listing()

    def load(self, run_id: str) -> StoredRun:
        """Open a run with its annotations. It takes only an id, so no URL can name a path."""
        return self._opened(run_id)[0]

    def loss(self, run_id: str) -> str:
        """Return a message on what damage has cost the run's annotations, or "" if nothing."""
        lost = self._opened(run_id)[1]
        return sidecars.loss_sentence(run_id, lost) if lost else ""

    def has_file(self, stem: str) -> bool:
        """Return whether `stem` is a run's id, or the name of a file that is listed as damaged."""
        return stem in self or f"{stem}{file.SUFFIX}" in self.listing().damaged

    def sharing(self, run_id: str) -> Sharing:
        if not self.has_file(run_id):
            raise no_such_run(run_id)
        return sidecars.read_sharing(self.path(run_id))

    def add(self, run: StoredRun, sharing: Sharing | None = None) -> Added:
        """Store a run. One that is here already keeps its annotations, and gains the new ones.

        `sharing` applies only to a run that is new here.
        """
        with self.writing():
            if run.id in self:
                with suppress(EmbedderError):
                    return self._merge(run)
            elif sharing is not None:
                # This is written first, so that the run is never there without its owner.
                self._write_sharing(run.id, sharing)
            sidecars.write_private(self.path(run.id), run.to_bytes())
        return Added(run.name)

    def annotate(self, run_id: str, change: Callable[[Annotations], Annotations]) -> None:
        """Replace a run's annotations by `change(annotations)`, under the library's lock."""
        with self.writing():
            self._write_annotations(run_id, change(self.load(run_id).annotations))

    def share(self, run_id: str, change: Callable[[Sharing], Sharing]) -> None:
        """Replace a run's permissions by `change(sharing)`, under the library's lock."""
        with self.writing():
            self._write_sharing(run_id, change(self.sharing(run_id)))

    def delete(self, stem: str) -> None:
        """Delete a run with its sidecars, or a damaged file."""
        if not self.has_file(stem):
            raise no_such_run(stem)
        with self.writing():
            is_run = stem in self
            self.path(stem).unlink(missing_ok=True)
            for suffix in (
                (sidecars.ANNOTATIONS, sidecars.SET_ASIDE, sidecars.SHARING) if is_run else ()
            ):
                self.path(stem).with_suffix(suffix).unlink(missing_ok=True)

    def people(self) -> People:
        """Return the record of everyone who has signed in."""
        path = self.folder / PEOPLE
        try:
            return _cached_people(path, _version(path))
        except (FileNotFoundError, NotADirectoryError):
            return People()
        except (OSError, ValueError):
            raise EmbedderError(
                f"The library's file {PEOPLE} is damaged. Ask whoever runs this server to restore "
                "it from a backup, or to remove it."
            ) from None

    def meet(self, named: Named) -> Person:
        """Record someone who has signed in, and return them as a `Person`.

        A failure to write is ignored, so that a read-only library still shows its runs.
        """
        if named not in self.people().seen:
            with suppress(EmbedderError), self.writing():
                people = People(seen=tuple(dict.fromkeys((*self.people().seen, named))))
                sidecars.write_private(self.folder / PEOPLE, people.model_dump_json().encode())
        return self.people().person(named)

    def log(self, person: Person, action: str, **details: object) -> None:
        """Append a line to the activity log, as JSON so that no name can forge another line."""
        when = datetime.now(UTC).isoformat(timespec="seconds")
        who = {"address": person.address, "person": person.id}
        line = json.dumps({"time": when, **who, "action": action, **details})
        try:
            (self.folder / ACTIVITY).touch(0o600)
            with (self.folder / ACTIVITY).open("a", encoding="utf-8") as log:
                log.write(f"{line}\n")
        except OSError:
            logging.getLogger(__name__).warning("Could not write to %s: %s", ACTIVITY, line)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock that keeps other threads and processes from writing. It is re-entrant."""
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(self.folder / LOCK, LOCK_SECONDS, mode=0o600, is_singleton=True):
                yield
        except OSError as error:
            raise EmbedderError(
                f"Could not write to the library at {self.folder}: {error.strerror or error}. "
                "Free some space, make it writable, or set EMBEDDER_HOME to another folder."
            ) from None

    def _merge(self, copy: StoredRun) -> Added:
        """Add the annotations of `copy` to those of the same run in the library."""
        old = self.load(copy.id).annotations
        new = old.merged(copy.annotations)
        self._write_annotations(copy.id, new)
        gains = {
            "saved view": len(new.views) - len(old.views),
            "segmentation": len(new.segmentations) - len(old.segmentations),
            "look-up": sum(map(len, new.lookups.values())) - sum(map(len, old.lookups.values())),
            "order": len(new.orders) - len(old.orders),
        }
        name = new.name or copy.manifest.usual_name
        return Added(name, is_new=False, has_notes=new.notes != old.notes, gains=gains)

    def _opened(self, run_id: str) -> tuple[StoredRun, tuple[str, ...]]:
        """Return the run, and the parts of its annotations that were lost to damage."""
        if run_id not in self:
            raise no_such_run(run_id)
        path = self.path(run_id)
        run = _cached_run(path, _version(path))
        annotations, lost = sidecars.read_annotations(path, run.annotations)
        return replace(run, annotations=annotations), lost

    def _write_annotations(self, run_id: str, annotations: Annotations) -> None:
        path = self.path(run_id).with_suffix(sidecars.ANNOTATIONS)
        if self.loss(run_id):
            path.replace(path.with_suffix(sidecars.SET_ASIDE))
        sidecars.write_private(path, annotations.model_dump_json().encode())

    def _write_sharing(self, run_id: str, sharing: Sharing) -> None:
        path = self.path(run_id).with_suffix(sidecars.SHARING)
        sidecars.write_private(path, json.dumps(sharing.stored()).encode())


# Signing in and out come before any check of access, so their code is given no `Library`.


def met(named: Named) -> Person:
    """Record a sign-in in the default library, and return the person."""
    return Library().meet(named)


def note_sign_out(sign_in_id: str) -> None:
    """Record that a sign-in has ended, so that it cannot be used again."""
    with (library := Library()).writing():
        (library.folder / SIGNED_OUT).mkdir(0o700, exist_ok=True)
        (library.folder / SIGNED_OUT / sign_in_id).touch(0o600)


def has_signed_out(sign_in_id: str) -> bool:
    return os.path.exists(Library().folder / SIGNED_OUT / sign_in_id)  # noqa: PTH110
