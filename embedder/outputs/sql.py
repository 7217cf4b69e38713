"""A small table as SQL that creates and fills it. SQLGlot quotes for each dialect."""

import pandas as pd

from embedder.errors import EmbedderError
from embedder.notes import Note, Remedy
from embedder.phrases import quoted

DIALECTS = {
    "postgres": "PostgreSQL",
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "snowflake": "Snowflake",
    "bigquery": "BigQuery",
}
# Keeps a statement well within BigQuery's limit of a megabyte.
ROWS_PER_INSERT = 1_000


def sql_bytes(frame: pd.DataFrame, table_name: str, dialect: str) -> bytes:
    """For columns of text and whole numbers. `table_name` may have a schema before a dot.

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
        return exp.Table(
            **dict(zip(("this", "db", "catalog"), map(name, parts[::-1]), strict=False))
        )

    kinds = ("BIGINT" if pd.api.types.is_integer_dtype(own) else "TEXT" for own in frame.dtypes)
    columns = [
        exp.ColumnDef(this=name(title), kind=exp.DataType.build(kind))
        for title, kind in zip(frame, kinds, strict=True)
    ]
    create = exp.Create(kind="TABLE", this=exp.Schema(this=table(), expressions=columns))
    statements = [create.sql(dialect)]
    rows = [tuple(row) for row in frame.astype(object).to_numpy()]
    for start in range(0, len(rows), ROWS_PER_INSERT):
        insert = exp.Insert(
            this=exp.Schema(this=table(), expressions=list(map(name, frame))),
            expression=exp.values(rows[start : start + ROWS_PER_INSERT]),
        )
        statements.append(insert.sql(dialect, copy=False))
    return "".join(f"{statement};\n" for statement in statements).encode()
