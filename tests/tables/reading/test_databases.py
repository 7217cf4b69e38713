"""Tables and queries of real databases: SQLite, DuckDB and the tests' own servers."""

import io
import sqlite3
import sys
import threading
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

import embedder
from embedder import read_table
from embedder.api.sources import open_source
from embedder.base.progress import ignore_progress
from embedder.errors import Cancelled
from embedder.runs.migration import reading_rules
from embedder.tables.reading import (
    ReadOptions,
    Remembered,
    as_database,
    fetch,
    open_table,
    read,
    read_batches,
    table_names,
)
from embedder.tables.roles.column_types import suggest_role
from tests.tables.reading.databases import ENDLESS, KINDS, execute, refusal


def test_one_table_gives_the_same_vectors_from_every_source(sales, urls, small, tmp_path):
    sales.to_csv(tmp_path / "a.csv", index=False)
    sales.to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as writer:
        sales.to_excel(writer, index=False)
        for cell in writer.sheets["Sheet1"]["A"]:
            cell.data_type = "s"
    sources = [(tmp_path / f"a.{suffix}", {}) for suffix in ("csv", "xlsx", "parquet")]
    sources += [(urls(kind), {"table": "db_shops"}) for kind in KINDS]
    first, *others = (
        embedder.train(source, "sales", library=False, **named, **small | {"epochs": 3})
        for source, named in sources
    )
    assert {"store", "sky", "promo", "floor"} < set(first.columns)
    assert {"7", "007", "NA", "=1+1"} < set(first.vectors("store").index)
    for run in others:
        assert run.columns == first.columns
        for column in first.columns:
            expected = first.vectors(column)
            # MySQL has no yes or no of its own, and stores 1 or 0.
            if column == "promo" and run is others[KINDS.index("mysql") + 2]:
                expected = expected.rename({"False": "0", "True": "1"})
            pd.testing.assert_frame_equal(run.vectors(column), expected, check_exact=True)


def test_a_query_is_run_as_typed(url, sales):
    query = "-- in the sun\nSELECT store, ':x; 5%' AS mark FROM db_shops WHERE sky LIKE 's%';\n"
    frame = read_table(url, query=query).to_frame()
    assert frame["store"].tolist() == sales["store"][sales["sky"] == "sun"].tolist()
    assert set(frame["mark"]) == {":x; 5%"}


def test_mistakes_are_named(url):
    assert "nowhere" in refusal(url, query="SELECT nowhere FROM db_shops")
    assert "gave no rows" in refusal(url, query="SELECT * FROM db_shops WHERE price < 0")
    assert "quote" in refusal(url, query="SELECT 'open")
    assert '"db_shops"' in refusal(url)
    assert "both" in refusal(url, table="db_shops", query="SELECT 1")


def test_what_is_no_database_is_named(tmp_path, shops_csv, monkeypatch):
    assert "no database file" in refusal(f"sqlite:///{tmp_path}/none.db")
    assert not list(tmp_path.iterdir())
    assert "not a database" in refusal(f"sqlite:///{shops_csv}")
    assert "no database" in refusal(shops_csv, table="shops")
    assert "No database driver for nosuch" in refusal("nosuch:///shop")
    monkeypatch.setitem(sys.modules, "pg8000", None)
    assert "module pg8000" in refusal("postgresql+pg8000:///shop")
    monkeypatch.setitem(sys.modules, "pymysql", None)
    assert "entity-embedder[mysql]" in refusal("mysql+pymysql:///shop")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "entity-embedder[postgres]" in refusal("postgres:///shop")


def test_postgres_types_and_schemas(postgres, shops_run_file, command, tmp_path):
    execute(
        postgres,
        "CREATE SCHEMA db_other",
        """CREATE MATERIALIZED VIEW db_other.typed AS SELECT
            '007'::char(5) AS store, 'sun' AS sky, 2.50::numeric(8, 2) AS price,
            12345678901234567890 + i AS id, (ARRAY['2024-02-29', 'infinity'])[i]::date AS until,
            '2024-01-01 08:35'::timestamp AS at, '{"a": 1}'::jsonb AS more, NULL::int AS nothing,
            '00000000-0000-0000-0000-00000000000a'::uuid AS key FROM generate_series(1, 2) i""",
    )
    table = read_table(postgres, table="db_other.typed")
    assert list(table.labels("store")) == ["007", "007"]
    assert list(table.labels("id")) == ["12345678901234567891", "12345678901234567892"]
    assert table.numbers("price").tolist() == [2.5, 2.5]
    assert table.dates("until").tolist() == [datetime(2024, 2, 29), None]
    assert table.labels("more")[0] == '{"a": 1}'
    assert table.labels("key")[0] == "00000000-0000-0000-0000-00000000000a"
    out = tmp_path / "out.parquet"
    command("predict", shops_run_file, postgres, "--table=db_other.typed", "--out", out)
    row = pq.read_table(out).to_pylist()[0]
    assert (row["price"], row["until"]) == (Decimal("2.50"), date(2024, 2, 29))
    assert row["at"] == datetime(2024, 1, 1, 8, 35)


@pytest.mark.parametrize("kind", ["duckdb", "postgresql"])
def test_intervals_are_seconds_and_infinity_is_a_blank(urls, kind):
    query = """SELECT span::interval AS span, day::date AS day, day::timestamp AS moment FROM
        (VALUES ('1 year 1 month 2 hours', '2024-02-29'), (NULL, '-infinity')) v(span, day)"""
    table = read_table(urls(kind), query=query)
    np.testing.assert_equal(table.numbers("span"), [395 * 86_400 + 7_200, np.nan])
    for name in ("day", "moment"):
        assert table.dates(name).tolist() == [datetime(2024, 2, 29), None]


def test_a_column_has_one_type_in_every_batch():
    query = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
        SELECT iif(i < 300, 7, '007') AS code, iif(i < 300, 1, 0.5) AS share,
        iif(i < 300, NULL, 3) AS late FROM n"""
    options = ReadOptions(query=query)
    batches = list(read_batches("sqlite://", options, batch_rows=100, new_rows=True))
    for name, kind in {"code": "string", "share": "double", "late": "int64"}.items():
        assert [str(batch.stored(name).type) for batch in batches] == [kind] * 3
    assert list(batches[-1].labels("code")[-2:]) == ["7", "007"]


def test_a_large_result_is_fetched_once_for_all_passes(postgres, monkeypatch):
    monkeypatch.setattr(read, "_LARGE_CELLS", 10)
    query = "SELECT random() AS x FROM generate_series(1, 1000)"
    source = open_source(postgres, ReadOptions(query=query), ignore_progress)
    assert source.path is not None
    for _ in range(2):
        numbers = np.concatenate([batch.numbers("x") for _, batch in source.batches()])
        assert numbers.tolist() == source.sample.numbers("x").tolist()
    assert source.where("x < 0.5").n_rows == (numbers < 0.5).sum()


@pytest.mark.parametrize(
    ("failure", "message"),
    [("pg_terminate_backend(pg_backend_pid())::int", "was lost after"), ("1 / (i - i)", "by zero")],
)
def test_a_failure_half_way_gives_no_run_and_no_rows(
    postgres, command, library, shops_run_file, failure, message
):
    query = f"""SELECT '7' AS store, 'sun' AS sky, 1 AS price,
        CASE WHEN i = 500 THEN {failure} ELSE i END AS sales FROM generate_series(1, 99999) i"""
    for arguments in (["train", "--target=sales"], ["predict", shops_run_file]):
        result = command(*arguments, postgres, "--query", query, exit_code=1)
        assert message in result.stderr
        assert "None of them were used" in result.stderr
        assert not result.stdout
    assert not library.listing().entries


def cancel(progress):
    raise Cancelled


@pytest.mark.parametrize("selected", ["i", "count(*)"])
def test_cancel_stops_a_query_that_never_ends(url, selected):
    before, query = set(threading.enumerate()), ENDLESS.format(selected)
    # MariaDB ends a recursion after 1,000 rounds.
    if url.startswith("mysql"):
        query = f"SELECT {selected} FROM (SELECT seq AS i FROM seq_1_to_99999999999) n WHERE i % 2"
    with pytest.raises(Cancelled):
        fetch(as_database(url), None, query, cancel, in_memory=True)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


def test_like_fetches_the_table_afresh(shops, command, library, tmp_path):
    path = tmp_path / "my shop?.db"
    with closing(sqlite3.connect(path)) as connection:
        shops[:300].to_sql("sales", connection, index=False)
        first = command("train", path, "--target=sales", "--epochs=1", "--members=1").stdout.strip()
        shops[300:].to_sql("sales", connection, index=False, if_exists="append")
        shops[:20].to_sql("other", connection, index=False)
    second = command("train", path, "--like", first).stdout.strip()
    assert [library.load(run).manifest.n_rows for run in (first, second)] == [300, 600]
    assert table_names(as_database(library.load(second).manifest.reading.origin.url)) == [
        "other",
        "sales",
    ]


def test_predict_gives_what_it_gives_for_the_file(urls, command, shops_run_file, shops_csv):
    named = [urls("sqlite"), "--query", "SELECT store, sky, price, sales FROM db_shops"]
    from_file, fetched = (
        pd.read_csv(io.StringIO(command("predict", shops_run_file, *source).stdout), dtype=str)
        for source in ([shops_csv], named)
    )
    pd.testing.assert_frame_equal(
        fetched[["store", "prediction"]], from_file[["store", "prediction"]]
    )


def test_an_upload_without_its_log_says_that_rows_may_be_missing(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "live.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n")
        assert "Recent rows may be missing" in refusal(path.read_bytes())
        connection.executescript("PRAGMA wal_checkpoint; INSERT INTO t VALUES (2), (3)")
        upload = read_table(path.read_bytes())
        assert len(upload) == 1 and "VACUUM INTO 'copy.db'" in upload.notes[-1]
        connection.execute(f"VACUUM INTO '{tmp_path}/copy.db'")
        for whole in map(read_table, (path, (tmp_path / "copy.db").read_bytes())):
            assert whole.notes == ["Fetched 3 rows from t."]


def test_a_duckdb_file_is_known_by_its_path(urls):
    path = as_database(urls("duckdb")).path
    assert len(read_table(path, table="db_shops")) == 600
    assert "opened only by its path" in refusal(path.read_bytes())


@pytest.mark.parametrize("styles", [("German", "iso_8601"), ("SQL,DMY", "sql_standard")])
def test_postgres_in_any_style_of_dates_and_intervals(postgres, styles):
    settings = "-c DateStyle={} -c IntervalStyle={} -c TimeZone=UTC".format(*styles)
    query = """SELECT '2024-02-01 08:35+00'::timestamptz AS at, '1 day 2 hours'::interval AS span,
        '01/02/2024'::date AS day"""
    table = read_table(sa.make_url(postgres).set(query={"options": settings}), query=query)
    assert table.dates("at").tolist() == [datetime(2024, 2, 1, 8, 35)]
    assert table.dates("day").tolist() == [datetime(2024, 2, 1)]
    assert table.numbers("span").tolist() == [93_600]


@pytest.mark.parametrize("scheme", ["mysql", "mariadb"])
def test_mysql_types(mysql, scheme):
    execute(
        mysql,
        """CREATE OR REPLACE TABLE db_typed (open BIT, price DECIMAL(8, 2), id BIGINT UNSIGNED,
            day DATE, span TIME, size ENUM('S', 'L'), city TEXT)""",
        """INSERT INTO db_typed VALUES
            (1, 2.5, 18446744073709551615, '2024-02-29', '48:30:00', 'L', '東京 🙂'),
            (0, NULL, 1, '0000-00-00', '00:00:01', 'S', 'Köln')""",
    )
    table = read_table(mysql.replace("mysql+pymysql", scheme), table="db_typed")
    assert list(table.labels("open")) == ["1", "0"]
    assert list(table.labels("id")) == ["18446744073709551615", "1"]
    assert list(table.labels("city")) == ["東京 🙂", "Köln"]
    assert table.dates("day").tolist() == [datetime(2024, 2, 29), None]
    assert (table.numbers("span").tolist(), table.numbers("price")[0]) == ([174_600, 1], 2.5)


@pytest.mark.filterwarnings("error")
def test_a_preview_does_not_wait_for_the_rest_of_a_mysql_result(mysql):
    query = "SELECT seq FROM seq_1_to_99999999999"
    assert fetch(as_database(mysql), None, query, in_memory=True, most_rows=5).n_rows == 5


def test_a_mysql_time_is_a_time_of_day_unless_an_older_run_learnt_its_seconds(mysql):
    query = "SELECT TIME '08:35' AS opens, TIME '-01:00:00.5' AS drift UNION SELECT NULL, NULL"
    table = read_table(mysql, query=query)
    assert suggest_role(table, "opens") == ("date", "times of day")
    assert (str(table.dates("opens")[0])[11:], table.numbers("drift")[0]) == ("08:35:00", -3600.5)
    earlier = Remembered(rules=reading_rules(3))
    table = open_table(mysql, ReadOptions(query=query), remembered=earlier, new_rows=True)
    assert table.labels("opens")[0] == "30900"
