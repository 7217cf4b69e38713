"""Segments and matches as files. A workbook also carries what is needed to read them rightly."""

from collections.abc import Iterable

import pandas as pd

from embedder.analysis.profiles import main_output
from embedder.analysis.wording import adjusted_meaning, outcome
from embedder.outputs.names import file_name
from embedder.outputs.spreadsheet import sheets_bytes
from embedder.outputs.sql import sql_bytes
from embedder.run import Column, StoredRun
from embedder.segments.matching import Matches, meaning
from embedder.segments.profiles import across_table, profile_table, segment_profiles
from embedder.segments.segmentation import SURENESS_MEANING, Segmentation

# Side by side, each test category has a line for every level of every other column.
MAX_SIDE_BY_SIDE = 200


def _notes(run: StoredRun, column: Column, own: Iterable[str]) -> pd.DataFrame:
    manifest = run.manifest
    chosen = f" where {manifest.roles.where_phrase}" if manifest.roles.where else ""
    source = (
        f"From run {run.id}, trained {manifest.created:%d %b %Y} on {manifest.n_rows:,} rows of "
        f"{manifest.table_name}{chosen}."
    )
    figures = f"The figures are of {outcome(column.target, main_output(column))}."
    return pd.DataFrame({"notes": [source, *own, f"{figures} {adjusted_meaning(column)}"]})


def _stacked(tables: dict[str, pd.DataFrame], title: str) -> pd.DataFrame:
    return pd.concat(tables, names=[title]).reset_index(level=title)


def segments_workbook(run: StoredRun, found: Segmentation) -> bytes:
    profiles = segment_profiles(run, found)
    responses = {p.name: across_table(p.difference, ("segment", "the rest")) for p in profiles}
    return sheets_bytes(
        {
            "members": found.table(details=True),
            "profiles": profile_table(profiles),
            "responses": _stacked(responses, "name"),
            "notes": _notes(run, found.column, [*found.notes(), SURENESS_MEANING]),
        }
    )


def usual_table_name(column: Column) -> str:
    stem = file_name(column.name).lower().replace("-", "_")[:40]
    return f"{stem}_segments" if stem.isidentifier() else "segments"


def segments_sql(found: Segmentation, dialect: str, table_name: str | None = None) -> bytes:
    return sql_bytes(found.table(), table_name or usual_table_name(found.column), dialect)


def matches_workbook(run: StoredRun, found: Matches) -> bytes:
    column, notes = found.space.column, [*meaning(found.space), *found.notes]
    matched = [test for test, own in found.controls.items() if len(own)]
    sheets = {"matches": found.table(details=True)}
    if len(matched) > MAX_SIDE_BY_SIDE:
        notes.append(f"Only the first {MAX_SIDE_BY_SIDE} test categories are shown side by side.")
    sides = {
        column.labels[test]: across_table(found.beside_controls(test), ("test", "controls"))
        for test in matched[:MAX_SIDE_BY_SIDE]
    }
    if sides:
        sheets["side by side"] = _stacked(sides, "category")
    return sheets_bytes(sheets | {"notes": _notes(run, column, notes)})
