"""The library: a folder of run files, each with what people added later in a file beside it."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from embedder.errors import EmbedderError
from embedder.run import StoredRun, file
from embedder.run.annotations import Annotations
from embedder.run.manifest import ID_PATTERN, Manifest
from embedder.run.stored import run_name

LOCK_SECONDS = 30


@dataclass(frozen=True)
class Entry:
    """A line of the library's list."""

    id: str
    name: str
    notes: str
    manifest: Manifest

    def matches(self, words: str) -> bool:
        """Whether every word of a search is in what the run is called or was trained on."""
        manifest = self.manifest
        known = [self.id, self.name, self.notes, manifest.table_name, manifest.roles.target]
        text = "\n".join(known + manifest.encoder.sources).casefold()
        return all(word in text for word in words.casefold().split())


@dataclass(frozen=True)
class Listing:
    """Runs, the newest first, and for each file that would not open, the reason."""

    entries: list[Entry]
    damaged: dict[str, str]


@dataclass(frozen=True)
class Added:
    """`name` is what the library lists. The rest is what a run that was there already gained."""

    name: str
    is_new: bool = True
    has_notes: bool = False
    n_views: int = 0
    n_segmentations: int = 0
    n_lookups: int = 0
    n_orders: int = 0


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=512)
def _description(path: Path, version: tuple[int, int]) -> tuple[Manifest, Annotations]:
    return file.read_description(path)


@lru_cache(maxsize=8)
def _run(path: Path, version: tuple[int, int]) -> StoredRun:
    return StoredRun.from_file(path)


class Library:
    def __init__(self, folder: Path | None = None) -> None:
        home = os.environ.get("EMBEDDER_HOME") or user_data_path("embedder", appauthor=False)
        self.folder = folder or Path(home).expanduser()

    def __contains__(self, run_id: str) -> bool:
        return bool(re.fullmatch(ID_PATTERN, run_id)) and os.path.isfile(self.path(run_id))  # noqa: PTH113

    def path(self, run_id: str) -> Path:
        return self.folder / f"{run_id}{file.SUFFIX}"

    def listing(self) -> Listing:
        entries, damaged = [], {}
        for path in sorted(self.folder.glob(f"*{file.SUFFIX}")):
            try:
                manifest, packed = _description(path, _version(path))
                if path != self.path(manifest.id):
                    raise EmbedderError("It was copied in under another name. Import it instead.")
                added = self._annotations(manifest.id, packed)
                entries.append(Entry(manifest.id, run_name(manifest, added), added.notes, manifest))
            except (EmbedderError, OSError) as error:
                damaged[path.name] = str(error)
        return Listing(sorted(entries, key=lambda e: -e.manifest.created.timestamp()), damaged)

    def load(self, run_id: str) -> StoredRun:
        """By id only, so that an address can never name a path."""
        self._require(run_id)
        run = _run(self.path(run_id), _version(self.path(run_id)))
        return replace(run, annotations=self._annotations(run_id, run.annotations))

    def add(self, run: StoredRun) -> Added:
        """A run that is here already keeps what was added to it, and gains what the copy brings."""
        with self._writing():
            if run.id in self:
                with suppress(EmbedderError):
                    return self._merge(run)
            file.write_file(self.path(run.id), run.to_bytes())
        return Added(run.name)

    def annotate(self, run_id: str, change: Callable[[Annotations], Annotations]) -> None:
        with self._writing():
            self._write_annotations(run_id, change(self.load(run_id).annotations))

    def delete(self, run_id: str) -> None:
        self._require(run_id)
        with self._writing():
            self.path(run_id).unlink(missing_ok=True)
            self._beside(run_id).unlink(missing_ok=True)

    def _merge(self, copy: StoredRun) -> Added:
        old = self.load(copy.id).annotations
        new = old.merged(copy.annotations)
        self._write_annotations(copy.id, new)
        return Added(
            run_name(copy.manifest, new),
            is_new=False,
            has_notes=new.notes != old.notes,
            n_views=len(new.views) - len(old.views),
            n_segmentations=len(new.segmentations) - len(old.segmentations),
            n_lookups=sum(map(len, new.lookups.values())) - sum(map(len, old.lookups.values())),
            n_orders=len(new.orders) - len(old.orders),
        )

    def _require(self, run_id: str) -> None:
        if run_id not in self:
            raise EmbedderError(
                f"The library has no run '{run_id[:40]}'. It may have been deleted, or be in "
                "someone else's library. Choose another run, or import its file."
            )

    def _beside(self, run_id: str) -> Path:
        return self.folder / f"{run_id}.json"

    def _annotations(self, run_id: str, packed: Annotations) -> Annotations:
        path = self._beside(run_id)
        try:
            return Annotations.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return packed
        except (OSError, ValueError):
            raise EmbedderError(
                f"The name, notes and saved views in '{path.name}' are damaged. Restore that file "
                "from a backup, or remove it to open the run without them."
            ) from None

    def _write_annotations(self, run_id: str, annotations: Annotations) -> None:
        file.write_file(self._beside(run_id), annotations.model_dump_json().encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock", timeout=LOCK_SECONDS):
                yield
        except OSError as error:
            raise EmbedderError(
                f"Could not write to the library at {self.folder}: {error.strerror or error}. "
                "Free some space, make it writable, or set EMBEDDER_HOME to another folder."
            ) from None
