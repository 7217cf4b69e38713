"""The small files beside a run, with its annotations and its permissions.

Damage to one never keeps the run from opening.
"""

import json
from contextlib import suppress
from pathlib import Path

from embedder.runs import file
from embedder.runs.annotations import Annotations
from embedder.runs.library.permissions import Sharing

ANNOTATIONS = ".json"
SET_ASIDE = ".damaged.json"
SHARING = ".sharing.json"
_PARTS = {
    "name": "name",
    "notes": "notes",
    "min_rows": "threshold for sharing",
    "people": "columns that name people",
    "views": "saved views",
    "segmentations": "segments",
    "lookups": "look-ups",
    "orders": "orders",
}


def write_private(path: Path, data: bytes) -> None:
    """Write a file that only this account may read, where the file system has permissions."""
    file.write_file(path, data)
    with suppress(OSError):
        path.chmod(0o600)


def read_annotations(run_file: Path, packed: Annotations) -> tuple[Annotations, tuple[str, ...]]:
    """Return a run's annotations, and the names of the parts that were lost to damage.

    The annotations that are `packed` in the run file stand in for those parts.
    """
    stored = None
    try:
        data = run_file.with_suffix(ANNOTATIONS).read_bytes()
        with suppress(ValueError):
            return Annotations.model_validate_json(data), ()
        stored = json.loads(data)
    except FileNotFoundError:
        return packed, ()
    except (OSError, ValueError, RecursionError):
        pass
    if not isinstance(stored, dict):
        return packed, tuple(_PARTS)
    lost = tuple(part for part in _PARTS if part in stored and not _is_valid(part, stored[part]))
    whole = stored | packed.model_dump(include=set(lost))
    return Annotations.model_validate(whole), lost


def _is_valid(part: str, value: object) -> bool:
    with suppress(ValueError):
        return bool(Annotations.model_validate({part: value}))
    return False


def filled_parts(annotations: Annotations) -> list[str]:
    """Name the parts that people have filled in. One from a later release has its stored name."""
    return [
        _PARTS.get(part, part)
        for part, value in annotations
        if value != getattr(Annotations(), part, None)
    ]


def loss_sentence(run_id: str, lost: tuple[str, ...]) -> str:
    return (
        f"The library's file {run_id}{ANNOTATIONS} is damaged. The maps are whole, but what was "
        f"saved in it is lost: {', '.join(_PARTS[part] for part in lost)}. Restore that file from "
        "a backup, or import a copy of the run."
    )


def read_sharing(run_file: Path) -> Sharing:
    """Return a run's permissions, with safe defaults if their file is missing or damaged."""
    try:
        return Sharing.model_validate_json(run_file.with_suffix(SHARING).read_bytes())
    except FileNotFoundError:
        return Sharing(owner=None, is_decided=False)
    except (OSError, ValueError):
        # The run may have been private, so damage leaves it to the administrators.
        return Sharing(owner=None)
