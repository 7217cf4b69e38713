"""What a query or a visitor may not do to a database, or learn from it."""

import io
import sqlite3
import zipfile
from contextlib import closing

import pytest
import sqlalchemy as sa

import embedder
from embedder import read_table
from embedder.base import limits
from embedder.tables.reading import Database, as_database, named_connection, table_names
from tests.postgres import PASSWORD
from tests.tables.reading.databases import AWKWARD, ENDLESS, execute, refusal


def test_a_table_name_is_never_sql(url):
    assert {AWKWARD, "db_shops"} <= set(table_names(as_database(url)))
    assert read_table(url, table=AWKWARD).columns == ["sky"]
    assert "has no table" in refusal(url, table="db_shops WHERE 1 = 1")
    assert len(read_table(url, table="DB_Shops")) == 600


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM db_shops",
        "SELECT 1; COMMIT; DELETE FROM db_shops; COMMIT",
        "WITH x AS (SELECT 1) DELETE FROM db_shops RETURNING sky",
        "WITH x AS (DELETE FROM db_shops RETURNING sky) SELECT * FROM x",
    ],
)
def test_nothing_can_be_changed(url, query):
    refusal(url, query=query)
    assert len(read_table(url, table="db_shops")) == 600


def test_postgres_is_read_only_inside_a_function_too(postgres):
    execute(postgres, "CREATE SEQUENCE db_counter")
    assert "read-only" in refusal(postgres, query="SELECT nextval('db_counter')")


def test_a_visitors_query_keeps_to_the_limits(urls, monkeypatch):
    database = Database.at(urls("sqlite"), is_confined=True)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
        assert "The limit is 1 MB" in refusal(database, query=ENDLESS.format("i"))
    monkeypatch.setattr(limits, "MAX_QUERY_SECONDS", 0)
    assert "takes longer" in refusal(database, query=ENDLESS.format("count(*)"))


def test_a_password_is_never_repeated_or_kept(urls, command, library, tmp_path, caplog):
    url = urls("postgresql")
    wrong = command("inspect", url.replace(PASSWORD, "wrong-pw"), exit_code=1).output
    assert "password authentication failed" in wrong
    assert "wrong-pw" not in wrong
    said = [
        refusal(url, query=f"SELECT '{PASSWORD}'::int"),
        refusal(url.replace(PASSWORD, f"x@{PASSWORD}")),
        refusal(url.replace("@127.0.0.1:", "@127.0.0.1:x")),
        repr(as_database(url)),
        command("show", url, exit_code=1).output,
        command("inspect", "a.csv", url, exit_code=2).output,
    ]
    query, out = "SELECT * FROM db_shops WHERE sky <> 'fog'", tmp_path / "run.embedder"
    twice = f"{url}?password={PASSWORD}&sslmode=disable"
    flags = ["--target=sales", "--epochs=1", "--members=1", "--out", out]
    said.append(command("train", twice, "--query", query, *flags).output)
    with zipfile.ZipFile(out) as archive:
        said += [archive.read(name).decode("latin-1") for name in archive.namelist()]
    assert not [text for text in (*said, caplog.text) if PASSWORD in text]
    origin = embedder.load(out).manifest.reading.origin
    assert origin.url == url.replace(f":{PASSWORD}", "") + "?sslmode=disable"
    assert origin.query == query

    command("report", out, "--out", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "a query of postgres" in report
    assert not [text for text in (PASSWORD, origin.url, "db_shops") if text in report]

    unasked = command("train", url, "--like", out, exit_code=1).output
    assert "--query 'SELECT * FROM db_shops WHERE" in unasked


def test_out_never_replaces_the_database(urls, command, shops_run_file):
    url = urls("sqlite")
    flags = ["--table=db_shops", "--out", as_database(url).path]
    assert "would replace" in command("train", url, "--target=sales", *flags, exit_code=1).output


def test_an_upload_reaches_no_file(tmp_path, urls):
    with closing(sqlite3.connect(path := tmp_path / "up.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 5 AS n")
    content, other = path.read_bytes(), as_database(urls("sqlite")).path
    assert read_table(content).numbers("n").tolist() == [5]
    assert read_table(io.BytesIO(content)).numbers("n").tolist() == [5]
    assert "malformed" in refusal(content[:150])
    for query in (f"ATTACH '{other}' AS other", f"VACUUM INTO '{tmp_path}/copy.db'"):
        assert "single SELECT" in refusal(content, query=query)
    assert "not authorized" in refusal(content, query=f"SELECT load_extension('{other}')")
    assert list(tmp_path.iterdir()) == [path]


def test_a_named_duckdb_reaches_no_file(urls, shops_csv):
    url, query = urls("duckdb"), f"SELECT * FROM read_csv('{shops_csv}')"
    assert len(read_table(url, query=query)) == 600
    confined = named_connection("shop", {"url": url}, is_confined=True)
    assert "disabled" in refusal(confined, query=query)
    assert len(read_table(confined, query="FROM db_shops")) == 600


@pytest.mark.parametrize(
    "call",
    [
        "enable_logging(storage_path='x.csv')",
        "system.main.\"Enable_Logging\" /* */ (storage_path='x.csv')",
        "enable_profiling(save_location='x.json')",
        "query('FROM enable_' || 'logging()')",
        "db_shops, LATERAL (FROM force_checkpoint())",
        "json_execute_serialized_sql(json_serialize_sql('SELECT 1'))",
        "duckdb_settings()",
        "(SELECT json_serialize_plan('FROM disable_logging()'))",
        "(SELECT write_log('x'))",
    ],
)
def test_a_visitor_has_none_of_duckdbs_functions_for_running_it(urls, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    confined = named_connection("shop", {"url": urls("duckdb")}, is_confined=True)
    assert "is disabled. Leave it out" in refusal(confined, query=f"SELECT * FROM {call}")
    assert not list(tmp_path.iterdir())


def test_a_visitor_keeps_duckdbs_functions_for_reading(urls):
    confined = named_connection("shop", {"url": urls("duckdb")}, is_confined=True)
    query = """SELECT sky AS query, histogram(store) AS summary, current_setting('memory_limit') m
        FROM db_shops, range(2), unnest([1]) GROUP BY ALL ORDER BY 1"""
    table = read_table(confined, query=query)
    assert list(table.labels("query")) == ["rain", "sun"]
    assert table.labels("m")[0] == "2.9 GiB"
    pivot = "PIVOT (SELECT store, sky FROM db_shops) ON sky {} USING count(*)"
    assert read_table(confined, query=pivot.format("IN ('sun')")).columns == ["store", "sun"]
    assert "list the values with IN" in refusal(confined, query=pivot.format(""))


def test_no_duckdb_query_changes_a_setting(urls, shops_csv):
    """A log that cannot be written would abort this process."""
    query = f"FROM enable_logging(storage_path='{shops_csv}/x.csv')"
    assert "has been locked" in refusal(urls("duckdb"), query=query)
    threads = read_table(f"{urls('duckdb')}?threads=3", query="SELECT current_setting('threads') n")
    assert threads.numbers("n").tolist() == [3]


def test_a_named_postgres_reaches_no_file_and_hides_its_address(urls, caplog):
    url = sa.make_url(urls("postgresql"))
    execute(url, "CREATE USER db_guest PASSWORD 'guest-pw'", "GRANT SELECT ON db_shops TO db_guest")
    parts = {"dialect": "postgresql", "host": url.host, "port": url.port, "database": url.database}

    def named(username, password):
        account = {"username": username, "password": password}
        return named_connection("shop", parts | account, is_confined=True)

    query = "SELECT pg_read_file('PG_VERSION')"
    assert "runs no queries" in refusal(named("analyst", PASSWORD), query=query)
    assert len(read_table(named("analyst", PASSWORD), table="db_shops")) == 600
    assert "permission denied" in refusal(named("db_guest", "guest-pw"), query=query)
    origin = read_table(named("db_guest", "guest-pw"), query="TABLE db_shops").choices([]).origin
    assert (origin.connection, origin.url) == ("shop", None)
    message = refusal(named("db_guest", "wrong-pw"))
    assert not [text for text in ("db_guest", url.host) if text in message]
    assert "password authentication failed" in caplog.text


def test_a_sqlite_schema_may_call_json_functions_and_none_that_load_code(tmp_path):
    execute(
        f"sqlite:///{tmp_path}/a.db",
        "CREATE TABLE t (doc TEXT, city TEXT AS (json_extract(doc, '$.city')))",
        "CREATE INDEX by_city ON t (json_extract(doc, '$.city'))",
        "CREATE VIEW v AS SELECT load_extension('none')",
        """INSERT INTO t VALUES ('{"city": "Oslo"}')""",
    )
    for source in (tmp_path / "a.db", (tmp_path / "a.db").read_bytes()):
        assert list(read_table(source, table="t").labels("city")) == ["Oslo"]
        assert "load_extension" in refusal(source, table="v")


def test_mysql_is_read_only_inside_a_function_too(mysql):
    execute(mysql, "CREATE SEQUENCE db_counter")
    assert "READ ONLY" in refusal(mysql, query="SELECT nextval(db_counter)")


def test_a_visitor_runs_no_query_where_mysqls_account_may_read_files(urls):
    ordinary = Database.at(urls("mysql"), is_confined=True)
    loader = Database.at(urls("mysql").replace("analyst", "loader"), is_confined=True)
    assert len(read_table(ordinary, query="SELECT 1")) == 1
    assert "may read files" in refusal(loader, query="SELECT 1")
    assert len(read_table(loader, table="db_shops")) == 600
