"""What the tests of databases share."""

import pytest
import sqlalchemy as sa

from embedder import read_table
from embedder.errors import EmbedderError

KINDS = ["sqlite", "duckdb", "postgresql", "mysql"]
AWKWARD = 'a"; DROP TABLE db_shops; -- 100% :x'
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT {} FROM n"


def execute(url, *statements):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        as_typed = connection.execution_options(no_parameters=True)
        results = [as_typed.exec_driver_sql(statement) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


def refusal(source, **options):
    with pytest.raises(EmbedderError) as caught:
        read_table(source, **options)
    return str(caught.value)
