"""A run as files for other programs, and how to know such files again.

docs/cli.md describes each format. An export replaces only files that an export wrote. Those are
recognised by what they hold. No list of them is kept, since it would be lost when the files are
moved, and would still name a file that its owner had since replaced.
"""

import codecs
import io
import json
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from embedder.base.text import listed
from embedder.errors import EmbedderError
from embedder.exports.file_names import distinct_file_names
from embedder.exports.keras_export import keras_files
from embedder.exports.spreadsheet import csv_bytes
from embedder.plots.projection import project
from embedder.runs import DEFAULT_VIEW, Column, StoredRun, TargetColumn, View
from embedder.runs.file import write_file

Format = Literal["csv", "parquet", "projector", "keras"]
# Projector refuses a vector of one number.
_MIN_AXES = 2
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


def export_files(run: StoredRun, format: Format, view: View = DEFAULT_VIEW) -> dict[str, bytes]:
    """Return each file's name and content. A Keras model always holds the weights view."""
    if format == "keras":
        return keras_files(run.with_target("A Keras model"))
    if format == "projector":
        return projector_files(run, view)
    files = {}
    for name, stem in distinct_file_names(run.columns).items():
        column = run.embedded[name]
        points = project(column, view).points
        table = coordinate_table(column, points=points, vectors=column.vectors(view))
        content = csv_bytes(table) if format == "csv" else table.to_parquet(index=False)
        files[f"{stem}.{format}"] = content
    return files


def export_zip(run: StoredRun, format: Format, view: View = DEFAULT_VIEW) -> bytes:
    """Return the export as a zip to download, whose CSV files have a byte-order mark for Excel."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in export_files(run, format, view).items():
            archive.writestr(name, codecs.BOM_UTF8 + content if name.endswith(".csv") else content)
    return buffer.getvalue()


def coordinate_table(
    column: Column, *, points: np.ndarray | None = None, vectors: np.ndarray | None = None
) -> pd.DataFrame:
    """Return category and rows, then x, y and z for `points`, then v1, v2, ... for `vectors`."""
    table = {"category": pd.array(column.labels, dtype="str"), "rows": column.counts}
    if points is not None:
        table |= dict(zip("xyz", points.T, strict=False))
    if vectors is not None:
        table |= {f"v{axis}": values for axis, values in enumerate(vectors.T, start=1)}
    return pd.DataFrame(table)


def projector_files(run: StoredRun, view: View) -> dict[str, bytes]:
    """Return the files that TensorBoard's Embedding Projector reads."""
    files, config = {}, []
    for name, stem in distinct_file_names(run.columns).items():
        column = run.embedded[name]
        vectors = column.vectors(view).astype(np.float32)
        vectors = np.pad(vectors, [(0, 0), (0, max(0, _MIN_AXES - vectors.shape[1]))])
        files[f"{stem}-vectors.tsv"] = _tsv(vectors)
        files[f"{stem}-metadata.tsv"] = _tsv(_metadata(column))
        config.append(
            f'embeddings {{\n  tensor_name: "{stem}"\n  tensor_path: "{stem}-vectors.tsv"\n'
            f'  metadata_path: "{stem}-metadata.tsv"\n}}\n'
        )
    return files | {"projector_config.pbtxt": "".join(config).encode()}


def _target_means(column: Column) -> dict[str, np.ndarray]:
    """Return the categories' means of the target by title, or nothing if there is no target."""
    if not isinstance(column, TargetColumn):
        return {}
    target = column.target
    classes = target.class_labels[-target.n_outputs :]
    titles = [f"share of {label}" for label in classes] or [f"mean {target.name}"]
    return dict(zip(titles, column.means.T, strict=True))


def _metadata(column: Column) -> list[Sequence[object]]:
    """Return the Projector's metadata. It has several columns, so it starts with a header."""
    measures = _target_means(column)
    rows = zip(column.labels, column.counts, *measures.values(), strict=True)
    return [("category", "rows", *measures), *rows]


def _tsv(rows: Iterable[Iterable[object]]) -> bytes:
    # The format has no quoting, so a tab or a line break in a label would shift the others.
    lines = ("\t".join(re.sub(r"[\t\r\n]", " ", str(cell)) for cell in row) for row in rows)
    return "".join(f"{line}\n" for line in lines).encode()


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
