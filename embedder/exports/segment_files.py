"""Segments and matches as files: SQL, or a workbook with the notes needed to read it rightly."""

from collections.abc import Iterable

import pandas as pd

from embedder.analysis.explain import explain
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


def _notes(run: StoredRun, column: Column, own: Iterable[str]) -> pd.DataFrame:
    manifest = run.manifest
    chosen = f" where {manifest.roles.where_phrase}" if manifest.roles.where else ""
    source = (
        f"From run {run.id}, trained {manifest.created:%d %b %Y} on {manifest.n_rows:,} rows of "
        f"{manifest.table_name}{chosen}."
    )
    notes = dict.fromkeys([source, *own, explain(column).figures_note()])
    return pd.DataFrame({"notes": list(filter(None, notes))})


def _stacked(tables: dict[str, pd.DataFrame], title: str) -> pd.DataFrame:
    return pd.concat(tables, names=[title]).reset_index(level=title)


def segments_workbook(run: StoredRun, found: Segmentation) -> bytes:
    profiles = segment_profiles(run, found)
    sheets = {"members": found.table(details=True), "profiles": profile_table(profiles)}
    responses = {
        own.name: across_table(own.contrast.difference, ("segment", "the rest"))
        for own in profiles
        if own.contrast.difference
    }
    if responses:
        sheets["responses"] = _stacked(responses, "name")
    notes = _notes(run, found.column, [*found.notes(), SURENESS_MEANING])
    return sheets_bytes(sheets | {"notes": notes})


def usual_table_name(column: Column) -> str:
    stem = file_name(column.name).lower().replace("-", "_")[:40]
    return f"{stem}_segments" if stem.isidentifier() else "segments"


def segments_sql(found: Segmentation, dialect: str, table_name: str | None = None) -> bytes:
    """A line for each spelling, so that a join to the source finds every row.

    A category's rows are counted on the line of its label alone, so that they still add up.
    """
    table, about = found.table(), found.column.categories
    others = table.assign(category=list(map((about.spellings or {}).get, about.labels)), rows=0)
    table = pd.concat([table, others.explode("category").dropna()]).sort_index(kind="stable")
    script = sql_bytes(table, table_name or usual_table_name(found.column), dialect)
    is_unknown = about.spellings is None and about.part is None
    return f"-- {NO_SPELLINGS}\n".encode() * is_unknown + script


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


def sql_bytes(frame: pd.DataFrame, table_name: str, dialect: str) -> bytes:
    """SQL that creates and fills a table. SQLGlot quotes for each dialect.

    For columns of text and whole numbers. `table_name` may have a schema before a dot.
    It drops nothing, so it fails where the table exists.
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

    kinds = ("BIGINT" if pd.api.types.is_integer_dtype(own) else "TEXT" for own in frame.dtypes)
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
