"""Lists a library's runs, with a cache that makes thousands list as fast as a few.

The files are the source of truth. A run is opened again only when the time or size of one of its
files has changed, and an index in the folder carries the cache over a restart.
"""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from embedder.errors import EmbedderError
from embedder.runs import file
from embedder.runs.library import sidecars
from embedder.runs.library.permissions import Sharing
from embedder.runs.privacy.manifest import shared_filter
from embedder.runs.privacy.people import marked_people
from embedder.tables.roles.conditions import joined

INDEX = ".index.json"
# The index is rewritten when it lacks this many runs. Fewer open in a tenth of a second.
MAX_UNINDEXED = 50
# Embedder writes by renaming, which changes the folder's time, so one look at that time replaces a
# look at every file. File systems round it, by two seconds at worst (FAT).
ROUNDING_SECONDS = 2
# A file that is edited in place leaves the folder's time alone, and is noticed this much later.
TRUSTED_SECONDS = 30

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class Entry:
    """One run in the list.

    `columns` are the embedded columns, and `sources` are the table's input columns. `lost` names
    the parts of the annotations that are damaged. `is_copy` says that the file is a shared copy,
    and not the whole run.
    """

    id: str
    name: str
    usual_name: str
    notes: str
    created: datetime
    task: str
    table_name: str
    n_rows: int
    where: str
    shared_where: str
    columns: tuple[str, ...]
    sources: tuple[str, ...]
    sharing: Sharing
    lost: tuple[str, ...]
    is_copy: bool

    @cached_property
    def title(self) -> str:
        # The mark comes first, since a narrow list cuts the end off.
        name = f"Copy of {self.name}" if self.is_copy else self.name
        return f"{name} ({self.created.astimezone():%d %b %H:%M}, id {self.id[:4]})"

    @cached_property
    def as_shared(self) -> "Entry":
        """The entry as the run's shared copy would be listed."""
        return replace(self, where=self.shared_where)

    @cached_property
    def _search_text(self) -> str:
        known = (self.id, self.name, self.notes, self.table_name, self.usual_name, *self.sources)
        return "\n".join(known).casefold()

    def matches(self, words: str) -> bool:
        """Whether every word of a search is in what the run is called or was trained on."""
        return not words or all(word in self._search_text for word in words.casefold().split())


@dataclass(frozen=True)
class Listing:
    """The runs, the newest first, and the reason for each file that would not open."""

    entries: list[Entry]
    damaged: dict[str, str]


Known = dict[str, tuple[Stamp, Entry]]


def _read_entry(path: Path) -> Entry:
    manifest, packed = file.read_description(path)
    if path.stem != manifest.id:
        raise EmbedderError("It was copied in under another name. Import it instead.")
    annotations, lost = sidecars.read_annotations(path, packed)
    encoder, people = manifest.encoder, marked_people(manifest, annotations.people)
    return Entry(
        id=manifest.id,
        name=annotations.name or manifest.usual_name,
        usual_name=manifest.usual_name,
        notes=annotations.notes,
        created=manifest.created,
        task=manifest.task,
        table_name=manifest.table_name,
        n_rows=manifest.n_rows,
        where=manifest.roles.where_phrase,
        shared_where=joined(shared_filter(manifest, annotations.min_rows, people)),
        columns=tuple(column.name for column in encoder.categorical if len(column)),
        sources=tuple(encoder.sources),
        sharing=sidecars.read_sharing(path),
        lost=lost,
        is_copy=manifest.left_out is not None,
    )


def _stamps(folder: Path) -> dict[str, Stamp]:
    """Return the times and sizes of each run file and of its sidecars, by the file's stem."""
    files: dict[str, Stamp] = {}
    with suppress(OSError), os.scandir(folder) as items:
        for item in items:
            with suppress(OSError):
                status = item.stat()
                files[item.name] = status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return {
        stem: stamp
        + files.get(stem + sidecars.ANNOTATIONS, (0,))
        + files.get(stem + sidecars.SHARING, (0,))
        for name, stamp in files.items()
        if (stem := name.removesuffix(file.SUFFIX)) != name
    }


class Catalogue:
    """The cached listing of one folder, which threads may share."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._known: Known | None = None
        self._n_unindexed = 0
        self._listing = Listing([], {})
        self._folder_time = self._scan_time = 0.0

    def listing(self) -> Listing:
        """Return the listing, after scanning the folder if it may have changed."""
        with self._lock:
            now, folder_time = time.time(), 0.0
            with suppress(OSError):
                folder_time = self._folder.stat().st_mtime
            is_settled = self._folder_time == folder_time < self._scan_time - ROUNDING_SECONDS
            if not is_settled or now > self._scan_time + TRUSTED_SECONDS:
                self._scan()
                self._folder_time, self._scan_time = folder_time, now
            return self._listing

    def _scan(self) -> None:
        """Read the runs that are new or changed, and rewrite the index if it is far behind."""
        before = self._read_index() if self._known is None else self._known
        known: Known = {}
        damaged = {}
        for stem, stamp in _stamps(self._folder).items():
            if stem in before and before[stem][0] == stamp:
                known[stem] = before[stem]
                continue
            try:
                known[stem] = stamp, _read_entry(self._folder / f"{stem}{file.SUFFIX}")
                self._n_unindexed += 1
            except (EmbedderError, OSError) as error:
                damaged[f"{stem}{file.SUFFIX}"] = str(error)
        entries = [entry for _, entry in known.values()]
        entries.sort(key=lambda entry: (-entry.created.timestamp(), entry.id))
        self._known, self._listing = known, Listing(entries, dict(sorted(damaged.items())))
        # A deleted run's name and notes must not linger in the index.
        is_outdated = before.keys() - known.keys() and (self._folder / INDEX).exists()
        if self._n_unindexed >= MAX_UNINDEXED or is_outdated:
            self._n_unindexed = 0
            with suppress(EmbedderError):
                sidecars.write_private(self._folder / INDEX, TypeAdapter(Known).dump_json(known))

    def _read_index(self) -> Known:
        try:
            data = (self._folder / INDEX).read_bytes()
            return TypeAdapter(Known).validate_json(data)
        except (OSError, ValueError):
            return {}
