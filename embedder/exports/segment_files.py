"""Writes segments and matches as files: SQL, or a workbook with the notes needed to read it."""

from collections.abc import Iterable

import pandas as pd

from embedder.analysis.figures import figures_meaning
from embedder.analysis.segments.matching import Matches, meaning
from embedder.analysis.segments.profiles import across_table, profile_table, segment_profiles
from embedder.analysis.segments.segmentation import SURENESS_MEANING, Segmentation
from embedder.base.notes import Note, Remedy
from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.exports.file_names import file_name
from embedder.exports.spreadsheet import sheets_bytes
from embedder.runs import Column, StoredRun

# Side by side, each test category has a line for every level of every other column.
MAX_SIDE_BY_SIDE = 200
DIALECTS = {
    "postgres": "PostgreSQL",
    "mysql": "MySQL or MariaDB",
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "snowflake": "Snowflake",
    "bigquery": "BigQuery",
}
# Keeps a statement well within BigQuery's limit of a megabyte.
ROWS_PER_INSERT = 1_000
# MySQL's usual collations ignore case, accents and trailing spaces, so a join would find several
# lines for a row. The exact one has a name in each server, which skips the other's comment.
MYSQL_TEXT = (
    "TEXT CHARACTER SET utf8mb4"
    " /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */"
)
NO_SPELLINGS = (
    "This run does not hold the other spellings of its categories. If the source table has "
    "several, join on LOWER(TRIM(...)) of both sides, or rows will be missed."
)


def _notes_sheet(run: StoredRun, column: Column, remarks: Iterable[str]) -> pd.DataFrame:
    """Return a sheet of notes: where the figures come from, and how to read them."""
    manifest = run.manifest
    chosen = f" where {manifest.roles.where_phrase}" if manifest.roles.where else ""
    source = (
        f"From run {run.id}, trained {manifest.created:%d %b %Y} on {manifest.n_rows:,} rows of "
        f"{manifest.table_name}{chosen}."
    )
    notes = dict.fromkeys([source, *remarks, figures_meaning(column, with_subject=True)])
    return pd.DataFrame({"notes": list(filter(None, notes))})


def _stacked(tables: dict[str, pd.DataFrame], title: str) -> pd.DataFrame:
    """Stack the tables into one, with their keys in a first column called `title`."""
    return pd.concat(tables, names=[title]).reset_index(level=title)


def segments_workbook(run: StoredRun, segmentation: Segmentation) -> bytes:
    """Return a workbook of the segments' members, profiles and responses, with notes."""
    profiles = segment_profiles(run, segmentation)
    sheets = {"members": segmentation.table(details=True), "profiles": profile_table(profiles)}
    responses = {
        profile.name: across_table(profile.contrast.difference, ("segment", "the rest"))
        for profile in profiles
        if profile.contrast.difference
    }
    if responses:
        sheets["responses"] = _stacked(responses, "name")
    notes = _notes_sheet(run, segmentation.column, [*segmentation.notes(), SURENESS_MEANING])
    return sheets_bytes(sheets | {"notes": notes})


def usual_table_name(column: Column) -> str:
    """Return the default name of the SQL table for a column's segments."""
    stem = file_name(column.name).lower().replace("-", "_")[:40]
    return f"{stem}_segments" if stem.isidentifier() else "segments"


def segments_sql(segmentation: Segmentation, dialect: str, table_name: str | None = None) -> bytes:
    """Return SQL for a table of segments, with a line for each spelling of each category.

    A join to the source table then finds every row. A category's rows are counted on the line of
    its label alone, so that they still add up.
    """
    table = segmentation.table()[["category", "rows", "segment", "name"]]
    categories = segmentation.column.categories
    others = table.assign(
        category=list(map((categories.spellings or {}).get, categories.labels)), rows=0
    )
    table = pd.concat([table, others.explode("category").dropna()]).sort_index(kind="stable")
    script = sql_bytes(table, table_name or usual_table_name(segmentation.column), dialect)
    if categories.spellings is None and categories.part is None:
        return f"-- {NO_SPELLINGS}\n".encode() + script
    return script


def matches_workbook(run: StoredRun, matches: Matches) -> bytes:
    """Return a workbook of the matches, and of each test category beside its controls."""
    column, notes = matches.space.column, [*meaning(matches.space), *matches.notes]
    matched = [test for test, controls in matches.controls.items() if len(controls)]
    sheets = {"matches": matches.table(details=True)}
    if len(matched) > MAX_SIDE_BY_SIDE:
        notes.append(f"Only the first {MAX_SIDE_BY_SIDE} test categories are shown side by side.")
    sides = {
        column.labels[test]: across_table(comparison, ("test", "controls"))
        for test in matched[:MAX_SIDE_BY_SIDE]
        if (comparison := matches.beside_controls(test))
    }
    if sides:
        sheets["side by side"] = _stacked(sides, "category")
    return sheets_bytes(sheets | {"notes": _notes_sheet(run, column, notes)})


def sql_bytes(frame: pd.DataFrame, table_name: str, dialect: str) -> bytes:
    """Return SQL that creates and fills a table of text and whole numbers.

    SQLGlot quotes for each dialect. `table_name` may have a schema before a dot. The script drops
    nothing, so it fails where the table exists.
    """
    from sqlglot import exp
    from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

    parts = table_name.split(".")
    if len(parts) > 3 or not all(part.replace("-", "_").isidentifier() for part in parts):
        fact = f"A table's name is letters, digits and underscores, unlike {quoted(table_name)}."
        example = Remedy("Choose another", "table", ("analytics.store_segments",))
        raise EmbedderError(Note(fact, "table-name", example))
    for text in frame.select_dtypes(exclude="number").to_numpy().ravel():
        if "\0" in text:
            raise EmbedderError(
                f"SQL text cannot hold the null character in {quoted(repr(text))}. Export CSV or "
                "a workbook instead."
            )

    def name(text: str) -> exp.Identifier:
        # "rows" needs its quotes. In the database's own letter case, the others then need none.
        folded = normalize_identifiers(exp.Identifier(this=text), dialect=dialect).name
        return exp.Identifier(this=folded, quoted=True)

    def table() -> exp.Table:
        # In BigQuery the case of a table's name counts, though that of a column's does not.
        names = (
            exp.to_identifier(p, quoted=True) if dialect == "bigquery" else name(p)
            for p in parts[::-1]
        )
        return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))

    kinds = ("BIGINT" if pd.api.types.is_integer_dtype(dtype) else "TEXT" for dtype in frame.dtypes)
    columns = [
        exp.ColumnDef(this=name(title), kind=exp.DataType.build(kind))
        for title, kind in zip(frame, kinds, strict=True)
    ]
    create = exp.Create(kind="TABLE", this=exp.Schema(this=table(), expressions=columns))
    statements = [create.sql(dialect)]
    if dialect == "mysql":
        statements = ["SET NAMES utf8mb4", statements[0].replace("` TEXT", f"` {MYSQL_TEXT}")]
    rows = [tuple(row) for row in frame.astype(object).to_numpy()]
    for start in range(0, len(rows), ROWS_PER_INSERT):
        insert = exp.Insert(
            this=exp.Schema(this=table(), expressions=list(map(name, frame))),
            expression=exp.values(rows[start : start + ROWS_PER_INSERT]),
        )
        statements.append(insert.sql(dialect, copy=False))
    return "".join(f"{statement};\n" for statement in statements).encode()
