"""Reads and writes the run file, a zip of JSON and NumPy arrays (docs/run-format.md).

A file may come from anyone, so its sizes, shapes and values are checked before they are used.
"""

import io
import json
import math
import os
import secrets
import shutil
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from filelock import SoftFileLock

from embedder.errors import EmbedderError
from embedder.network.encoding.folds import FINGERPRINT_FOLDS, FINGERPRINTS
from embedder.runs import migration
from embedder.runs.annotations import Annotations
from embedder.runs.arrays import SPECS, unknown
from embedder.runs.manifest import FORMAT_VERSION, Manifest, read_manifest

SUFFIX = ".embedder"
MAX_JSON_BYTES = 200 * 2**20
MAX_ARRAY_BYTES = 2_000 * 2**20
NPY_HEADER_BYTES = 4096
# A file may unpack to this much, plus so many times its own size.
FREE_BYTES = 16 * 2**20
MAX_PACKING = 10
ABANDONED_SECONDS = 3600
LOCK_SECONDS = 120
# Every other array holds floats.
_INTEGER_TYPES = {FINGERPRINTS: ("<u4",), FINGERPRINT_FOLDS: ("|u1",)}
_PARTIAL = ".embedder-{}.partial"

RunFile = Path | bytes


def _may_be_unknown(name: str) -> bool:
    """Return whether this array may hold NaN. If it holds nothing else, it is not written."""
    owner, _, array_name = name.partition("/")
    if owner.startswith("combination"):
        return array_name == "rows"
    return array_name in SPECS and not SPECS[array_name].is_required


def run_bytes(
    manifest: Manifest, arrays: Mapping[str, np.ndarray], annotations: Annotations
) -> bytes:
    """Return the contents of a run file."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, record in {"run.json": manifest, "annotations.json": annotations}.items():
            text = record.model_dump_json().encode()
            packing = zipfile.ZIP_DEFLATED if len(text) < FREE_BYTES / 2 else zipfile.ZIP_STORED
            # With no date, one run always has the same bytes, which caches of pickles rely on.
            archive.writestr(zipfile.ZipInfo(name), text, packing)
        for name, array in arrays.items():
            if _may_be_unknown(name) and np.isnan(array).all():
                continue
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
    return buffer.getvalue()


def _not_written(path: Path, error: OSError) -> EmbedderError:
    return EmbedderError(
        f"Could not write {path}: {error.strerror or error}. Check that the folder exists, "
        "can be written to and has free space, or choose another."
    )


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write under a temporary name and rename, so that `path` is never seen half written."""
    real = Path(os.path.realpath(path))
    partial = real.parent / _PARTIAL.format(secrets.token_hex(6))
    try:
        # A device or a pipe must be written to and not replaced.
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                yield file
            return
        _remove_abandoned(real.parent)
        with partial.open("xb") as file:
            with suppress(OSError):
                shutil.copymode(real, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(real)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _not_written(path, error) from None
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def _remove_abandoned(folder: Path) -> None:
    """Delete the old temporary files that killed writers left in the folder."""
    for partial in folder.glob(_PARTIAL.format("*")):
        with suppress(OSError):
            if partial.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                partial.unlink()


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Write `data` to `path` atomically, expanding a leading ~."""
    with replacing(Path(os.path.expanduser(path))) as file:  # noqa: PTH111 (the method can raise)
        file.write(data)


@contextmanager
def _opened(source: RunFile) -> Iterator[zipfile.ZipFile]:
    """Open the zip, and turn any failure to read it into an error that a user can act on."""
    name = f"'{source.name}'" if isinstance(source, Path) else "This"
    try:
        with zipfile.ZipFile(source if isinstance(source, Path) else io.BytesIO(source)) as archive:
            _check_packing(
                archive, len(source) if isinstance(source, bytes) else source.stat().st_size
            )
            yield archive
    except EmbedderError:
        raise
    except PermissionError:
        raise EmbedderError(f"There is no permission to read {name}.") from None
    # A damaged zip, JSON or array header can raise nearly any kind of error.
    except Exception as error:
        raise EmbedderError(
            f"{name} is not a run file, or it is damaged. Get a fresh copy, or train again."
        ) from error


def _check_packing(archive: zipfile.ZipFile, n_bytes: int) -> None:
    """Refuse a zip that would unpack to far more than its own size (a zip bomb)."""
    members = archive.infolist()
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("unknown compression")
    limit, unpacked = FREE_BYTES + MAX_PACKING * n_bytes, sum(m.file_size for m in members)
    if unpacked > limit:
        raise EmbedderError(
            f"The limit for a run file of this size is {limit >> 20:,} MB once unpacked, and this "
            f"one claims {unpacked >> 20:,} MB. It is damaged or not a run: get a fresh copy."
        )


def _read_json(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.file_size > MAX_JSON_BYTES:
        raise EmbedderError(
            f"This run's description is over the limit of {MAX_JSON_BYTES >> 20} MB. "
            "Train again with fewer categories."
        )
    with archive.open(member) as file:
        return file.read(member.file_size)


def _read_manifest(archive: zipfile.ZipFile) -> tuple[Manifest, int]:
    """Return the manifest in the current format, and the format of the file's arrays."""
    description = json.loads(_read_json(archive, "run.json"))
    version = description["format"]
    if version > FORMAT_VERSION:
        raise EmbedderError(
            f"This run was saved by a newer Embedder (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade Embedder to open it."
        )
    manifest = read_manifest(migration.upgraded(description))
    return manifest, migration.arrays_format(description)


def _read_array(archive: zipfile.ZipFile, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """Read one array, and check its shape, type and values."""
    member = archive.getinfo(f"{name}.npy")
    with archive.open(member) as file:
        start = io.BytesIO(file.read(NPY_HEADER_BYTES))
        np.lib.format.read_magic(start)
        stored_shape, by_column, dtype = np.lib.format.read_array_header_1_0(start)
        if stored_shape != shape or dtype.str not in _INTEGER_TYPES.get(name, ("<f4", "<f8")):
            raise ValueError(f"{name} is {dtype} {stored_shape}, and should have the shape {shape}")
        n_bytes = math.prod(shape) * dtype.itemsize
        if member.file_size != start.tell() + n_bytes:
            raise ValueError(f"{name} has the wrong size")
        data = start.read() + file.read(n_bytes)
    array = np.frombuffer(data, dtype).reshape(shape, order="F" if by_column else "C")
    known = array[~np.isnan(array)] if _may_be_unknown(name) else array
    is_no_count = name.endswith("/counts") and not ((array >= 1) & (array <= 2**53)).all()
    if not np.isfinite(known).all() or is_no_count:
        raise ValueError(f"{name} holds impossible values")
    return array


def _read_arrays(
    archive: zipfile.ZipFile, manifest: Manifest, format: int
) -> dict[str, np.ndarray]:
    """Read every array that the manifest declares, and upgrade them to the current format."""
    shapes = manifest.array_shapes() | migration.retired_shapes(manifest, format)
    members = set(archive.namelist())
    absent = {name for name in shapes if _may_be_unknown(name) and f"{name}.npy" not in members}
    if 4 * sum(math.prod(shapes[name]) for name in shapes.keys() - absent) > MAX_ARRAY_BYTES or any(
        4 * math.prod(shapes[name]) > MAX_ARRAY_BYTES for name in absent
    ):
        raise EmbedderError(
            f"This run's arrays are over the limit of {MAX_ARRAY_BYTES >> 20:,} MB. "
            "Train again with fewer categories or members."
        )
    stored = {
        name: unknown(shape) if name in absent else _read_array(archive, name, shape)
        for name, shape in shapes.items()
    }
    manifest.check(stored)
    return migration.upgraded_arrays(manifest, stored, format)


def _read_annotations(archive: zipfile.ZipFile) -> Annotations:
    return Annotations.model_validate_json(_read_json(archive, "annotations.json"))


def read_description(source: RunFile) -> tuple[Manifest, Annotations]:
    """Read the manifest and the annotations, without the arrays."""
    with _opened(source) as archive:
        return _read_manifest(archive)[0], _read_annotations(archive)


def read_run(source: RunFile) -> tuple[Manifest, dict[str, np.ndarray], Annotations]:
    """Read the manifest, the arrays and the annotations."""
    with _opened(source) as archive:
        manifest, format = _read_manifest(archive)
        return manifest, _read_arrays(archive, manifest, format), _read_annotations(archive)


def annotate(path: Path, change: Callable[[Annotations], Annotations]) -> None:
    """Change the annotations in a run file, under a lock so that two writers lose no work."""
    try:
        # A soft lock's file is there only while it is held, so the user's folder stays clean.
        with SoftFileLock(path.resolve().with_name(".embedder.lock"), timeout=LOCK_SECONDS):
            manifest, arrays, annotations = read_run(path)
            write_file(path, run_bytes(manifest, arrays, change(annotations)))
    except OSError as error:
        raise _not_written(path, error) from None
