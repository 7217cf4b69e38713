"""TensorBoard Projector's files: tab-separated vectors and metadata, and their configuration."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from embedder.outputs.names import distinct_file_names
from embedder.run import Column, StoredRun, View

# Projector refuses a vector of one number.
_MIN_AXES = 2


def projector_files(run: StoredRun, view: View) -> dict[str, bytes]:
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


def _metadata(column: Column) -> list[Sequence[object]]:
    """Metadata of several columns starts with a header."""
    target = column.target
    classes = target.class_labels[-target.n_outputs :]
    measures = [f"share of {label}" for label in classes] or [f"mean {target.name}"]
    rows = zip(column.labels, column.counts, *column.means.T, strict=True)
    return [("category", "rows", *measures), *rows]


def _tsv(rows: Iterable[Iterable[object]]) -> bytes:
    # The format has no quoting, so a tab or a line break in a label would shift the others.
    lines = ("\t".join(re.sub(r"[\t\r\n]", " ", str(cell)) for cell in row) for row in rows)
    return "".join(f"{line}\n" for line in lines).encode()
