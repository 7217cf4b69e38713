"""A run as files for other programs. docs/cli.md describes each format."""

import codecs
import io
import zipfile
from typing import Literal, get_args

from embedder.errors import EmbedderError
from embedder.maps.projection import project
from embedder.outputs.keras_export import keras_files
from embedder.outputs.names import distinct_file_names
from embedder.outputs.projector import projector_files
from embedder.outputs.spreadsheet import csv_bytes
from embedder.outputs.tables import coordinate_table
from embedder.run import DEFAULT_VIEW, StoredRun, View

Format = Literal["csv", "parquet", "projector", "keras"]
FORMATS: tuple[Format, ...] = get_args(Format)


def export_files(run: StoredRun, format: Format, view: View = DEFAULT_VIEW) -> dict[str, bytes]:
    """Each file's name and content. A Keras model always holds the weights view."""
    if format not in FORMATS:
        raise EmbedderError(f"There is no format '{format}'. Choose one of: {', '.join(FORMATS)}.")
    if format == "keras":
        return keras_files(run)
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
    """For the pages, whose CSV files carry a byte-order mark for Excel."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in export_files(run, format, view).items():
            archive.writestr(name, codecs.BOM_UTF8 + content if name.endswith(".csv") else content)
    return buffer.getvalue()
