"""Writes an export into a folder, where it replaces only the files of an earlier export.

Those are recognised by what they hold. No list of them is kept, since it would be lost when the
files are moved, and would still name a file that its owner had since replaced.
"""

import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

import pyarrow.parquet as pq

from embedder.base.text import listed
from embedder.errors import EmbedderError
from embedder.runs.file import write_file

_TABLE_HEADER = r"category,rows(,[xyz])+(,v\d+)+"
_FIRST_LINES = {
    ".csv": _TABLE_HEADER,
    "-metadata.tsv": r"category\trows(\t(mean|share of) [^\t]*)*",
}
_PROJECTOR_CONFIG = (
    r'(embeddings \{\n  tensor_name: "(.+)"\n  tensor_path: "\2-vectors\.tsv"\n'
    r'  metadata_path: "\2-metadata\.tsv"\n\}\n)+'
)
_MAX_HEADER_LENGTH = 2**20


def write_export(files: Mapping[str, bytes], folder: Path) -> list[Path]:
    """Write the files and return their paths. Write nothing if any other file is in the way."""
    paths = [folder / name for name in files]
    if in_the_way := [path.name for path in paths if path.exists() and not _is_exported(path)]:
        raise EmbedderError(
            f"An export replaces only files that an export wrote, and {folder.resolve()} has "
            f"others of the same name: {listed(in_the_way)}. Nothing was written. Choose another "
            "folder, or move those files."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in zip(paths, files.values(), strict=True):
        write_file(path, content)
    return paths


def _is_exported(path: Path) -> bool:
    """Return whether the file looks like one that an export wrote."""
    try:
        return path.is_file() and _has_exported_content(path)
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile):
        return False


def _has_exported_content(path: Path) -> bool:
    for ending, pattern in _FIRST_LINES.items():
        if path.name.endswith(ending):
            with path.open(encoding="utf-8-sig") as file:
                return bool(re.fullmatch(pattern, file.readline(_MAX_HEADER_LENGTH).rstrip("\n")))
    if path.name.endswith("-vectors.tsv"):
        # Bare numbers say nothing of their origin, so the file of their labels decides.
        return _is_exported(
            path.with_name(f"{path.name.removesuffix('-vectors.tsv')}-metadata.tsv")
        )
    match path.suffix:
        case ".parquet":
            return bool(re.fullmatch(_TABLE_HEADER, ",".join(pq.read_schema(path).names)))
        case ".pbtxt":
            return bool(re.fullmatch(_PROJECTOR_CONFIG, path.read_text(encoding="utf-8")))
        case ".json":
            return {"categorical", "numeric", "target"} <= set(json.loads(path.read_bytes()))
        case ".keras":
            with zipfile.ZipFile(path) as archive:
                return bool(json.loads(archive.read("config.json"))["config"]["name"] == "embedder")
    return False
