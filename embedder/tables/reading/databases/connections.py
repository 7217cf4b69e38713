"""Opens each kind of database so that nothing can be changed, and runs a query on it.

Nothing is ever committed. A confined query must also stay inside its database: SQLite and DuckDB
run in this process and are sandboxed, and a server's account must have no right to files.
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib.util import find_spec
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa

from embedder.base import limits
from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.databases.address import Database
from embedder.tables.reading.databases.columns import as_column, from_duckdb

Block = list[pa.Array]
Tables = Iterator[tuple[str | None, str]]
CONNECT_SECONDS = 10
# Drivers give each cell as a Python object of 30 to 100 bytes, so a block stays near 20 MB.
_BLOCK_CELLS = 200_000
_FIRST_ROWS = 100
# What SQLite or DuckDB may take of this process's memory for a visitor.
_MOST_BYTES = limits.MAX_UPLOAD_BYTES + limits.MAX_UNPACKED_BYTES
_SYSTEM_SCHEMAS = ("information_schema", "mysql", "performance_schema", "sys")


class Connection:
    """A connection to any database that SQLAlchemy has a driver for."""

    def __init__(self, database: Database) -> None:
        self.database = database
        engine = sa.create_engine(self.url(), poolclass=sa.NullPool, **self.engine_options())
        self.sql = engine.connect()
        self.driver: Any = self.sql.connection.driver_connection
        self.unfinished: sa.CursorResult | None = None

    def url(self) -> sa.URL:
        return self.database.url

    def engine_options(self) -> dict[str, Any]:
        return {}

    def restrict(self) -> None:
        """Make the connection read-only, where the database has a way to do so."""
        if self.database.kind == "oracle":
            self.sql.exec_driver_sql("SET TRANSACTION READ ONLY")

    def check_may_query(self, query: str) -> None:
        """Raise an error if a confined query could not be kept inside the database."""
        if self.reaches_files():
            raise EmbedderError(
                f"The account of {self.database.name} may read files on its server, so it gives "
                "whole tables and runs no queries. Choose a table, or ask whoever runs this "
                "dashboard to give the connection an ordinary account."
            )

    def reaches_files(self) -> bool:
        """Return whether the account may use files on the database's server."""
        return False

    def interrupt(self) -> None:
        """Stop the running query. This is called from another thread."""
        self.driver.cancel()

    def close(self) -> None:
        with closing(self.sql):
            if self.unfinished is not None:
                self.unfinished.close()

    def tables(self) -> Tables:
        """Yield each table's schema and name. The default schema comes first, as None."""
        inspector = sa.inspect(self.sql)
        others = set(inspector.get_schema_names()) - {inspector.default_schema_name}
        for schema in (None, *sorted(s for s in others if s.lower() not in _SYSTEM_SCHEMAS)):
            yield from ((schema, name) for name in sorted(self.names_in(inspector, schema)))

    def names_in(self, inspector: Any, schema: str | None) -> list[str]:
        return inspector.get_table_names(schema) + inspector.get_view_names(schema)

    def whole_table(self, schema: str | None, name: str) -> sa.Select:
        return sa.select(sa.text("*")).select_from(sa.table(name, schema=schema))

    def run(self, query: str | sa.Select) -> tuple[list[str], Iterator[Block]]:
        """Return the columns' names, and the rows in blocks. The first is small, for a preview."""
        self.unfinished = result = self.execute(query)
        names = list(result.keys())

        def blocks() -> Iterator[Block]:
            n_rows = _FIRST_ROWS
            while rows := result.fetchmany(n_rows):
                block = [as_column(values) for values in zip(*rows, strict=True)]
                # A long text counts as many cells.
                n_cells = len(names) + sum(array.nbytes for array in block) // len(rows) // 50
                n_rows = max(1, _BLOCK_CELLS // n_cells)
                yield block
            self.unfinished = None

        return names, blocks()

    def execute(self, query: str | sa.Select) -> sa.CursorResult:
        if isinstance(query, str):
            # Without parameters, a % or a :name in the query stays as typed.
            as_typed = {"stream_results": True, "no_parameters": True}
            return self.sql.exec_driver_sql(query, execution_options=as_typed)
        return self.sql.execute(query, execution_options={"stream_results": True})


class PostgreSQL(Connection):
    _SETTINGS: ClassVar = {
        # A scan could otherwise join another half-way, and give the rows in another order.
        "synchronize_seqscans": "off",
        # The forms that drivers can parse. The order of day and month in a query stays as it is.
        "DateStyle": "ISO",
        "IntervalStyle": "postgres",
    }
    _REACHES_FILES = """
        SELECT bool_or(pg_has_role(session_user, oid, 'MEMBER')) FROM pg_catalog.pg_roles
        WHERE rolsuper OR rolname IN
            ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')"""

    def url(self) -> sa.URL:
        url = self.database.url
        if not url.get_driver_name().startswith("psycopg"):
            return url
        # Without probes, a connection that falls silent would be waited on for hours.
        patience = {"connect_timeout": str(CONNECT_SECONDS), "keepalives_idle": "30"}
        patience["keepalives_interval"] = "10"
        return url.set(query={**patience, "client_encoding": "utf8", **url.query})

    def restrict(self) -> None:
        self.sql.exec_driver_sql("SET TRANSACTION READ ONLY")
        # A database that only speaks PostgreSQL's protocol may lack a setting.
        change = sa.text(
            "SELECT set_config(name, :value, true) FROM pg_settings WHERE name = :name"
        )
        for name, value in self._SETTINGS.items():
            self.sql.execute(change, {"name": name, "value": value})
        if self.sql.dialect.driver == "psycopg":
            for name in ("date", "timestamp", "timestamptz"):
                self._read_infinity_as_blank(name)

    def _read_infinity_as_blank(self, type_name: str) -> None:
        """Load "infinity" as None. It is PostgreSQL's "no end", and Python has no such date."""
        from psycopg.adapt import Loader
        from psycopg.pq import Format

        adapters = self.driver.adapters
        usual = adapters.get_loader(adapters.types[type_name].oid, Format.TEXT)

        class Finite(Loader):
            def __init__(self, oid: int, context: Any = None) -> None:
                self.load_finite = usual(oid, context).load

            def load(self, data: Any) -> Any:
                return None if data[-8:] == b"infinity" else self.load_finite(data)

        adapters.register_loader(type_name, Finite)

    def reaches_files(self) -> bool:
        return bool(self.sql.exec_driver_sql(self._REACHES_FILES).scalar())

    def names_in(self, inspector: Any, schema: str | None) -> list[str]:
        others = (inspector.get_materialized_view_names, inspector.get_foreign_table_names)
        return super().names_in(inspector, schema) + [n for names in others for n in names(schema)]


class MySQL(Connection):
    """A connection to MySQL or MariaDB."""

    def url(self) -> sa.URL:
        url = self.database.url
        # SQLAlchemy's own choice, mysqlclient, needs a compiler.
        if "+" not in url.drivername and not find_spec("MySQLdb"):
            url = url.set(drivername=f"{url.drivername}+pymysql")
        if url.get_driver_name() not in ("pymysql", "mysqldb"):
            return url
        usual = {"connect_timeout": str(CONNECT_SECONDS), "charset": "utf8mb4"}
        return url.set(query={**usual, **url.query})

    def restrict(self) -> None:
        self.sql.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
        self._id = self.sql.exec_driver_sql("SELECT CONNECTION_ID()").scalar()

    def reaches_files(self) -> bool:
        grants = self.sql.exec_driver_sql("SHOW GRANTS").scalars()
        return any(re.search(r"\b(FILE|ALL PRIVILEGES)\b.* ON \*\.\* TO ", row) for row in grants)

    def interrupt(self) -> None:
        with self.sql.engine.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {self._id}")

    def close(self) -> None:
        # The driver closes a result by reading all the rest, which a preview must not wait for.
        if self.unfinished is not None:
            with suppress(sa.exc.DBAPIError):
                self.interrupt()
        super().close()

    def engine_options(self) -> dict[str, Any]:
        if self.url().get_driver_name() != "pymysql":
            return {}
        from pymysql.constants.FIELD_TYPE import BIT
        from pymysql.converters import conversions

        # A BIT, as a yes or no is often declared, would come as a control character.
        return {"connect_args": {"conv": conversions | {BIT: int.from_bytes}}}


class SQLite(Connection):
    """A connection to a SQLite file, or to an upload that is held in memory."""

    _PRAGMAS = ("data_version", "database_list", "page_size", "table_info", "table_xinfo")
    _FUNCTIONS_THAT_LOAD_CODE = ("fts3_tokenizer", "load_extension")
    _DECLARED: ClassVar = {"BOOL": pa.bool_(), "DATETIME": pa.timestamp("us")}
    _DECLARED |= {"TIMESTAMP": pa.timestamp("us"), "DATE": pa.date32()}

    def url(self) -> sa.URL:
        return sa.URL.create("sqlite")

    def engine_options(self) -> dict[str, Any]:
        return {"creator": self._open}

    def _open(self) -> sqlite3.Connection:
        if (path := self.database.path) is not None:
            return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
        opened = sqlite3.connect(":memory:")
        if content := self.database.content:
            # Bytes 18 and 19 may ask for a write-ahead log, which a copy in memory cannot have.
            opened.deserialize(b"".join([content[:18], b"\1\1", memoryview(content)[20:]]))
            # An upload is never written to disk, even to be sorted, so its memory needs a bound.
            opened.execute("PRAGMA temp_store = MEMORY")
            opened.execute(f"PRAGMA hard_heap_limit = {_MOST_BYTES}")
        return opened

    def restrict(self) -> None:
        # The authorizer also sees the functions in a file's views. `trusted_schema = OFF` would
        # add nothing, and SQLite 3.40 then refuses any schema that calls a JSON function.
        if self.database.is_confined:
            self.driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 10 * limits.MAX_CELL_CHARACTERS)
        self.driver.set_authorizer(self._authorize)

    def _authorize(self, action: int, first: str | None, second: str | None, *_: Any) -> int:
        is_refused = (
            action == sqlite3.SQLITE_ATTACH
            or (action == sqlite3.SQLITE_PRAGMA and first not in self._PRAGMAS)
            or (action == sqlite3.SQLITE_FUNCTION and second in self._FUNCTIONS_THAT_LOAD_CODE)
        )
        return sqlite3.SQLITE_DENY if is_refused else sqlite3.SQLITE_OK

    def interrupt(self) -> None:
        self.driver.interrupt()

    def run(self, query: str | sa.Select) -> tuple[list[str], Iterator[Block]]:
        """Run the query, and restore the declared types of its columns.

        SQLite holds dates as text and booleans as numbers, and only a view of the query tells which
        columns those are.
        """
        text = query if isinstance(query, str) else str(query.compile(self.sql))
        self.execute(f"CREATE TEMP VIEW embedder_result AS {text}")
        described = self.execute("PRAGMA temp.table_info(embedder_result)")
        declared = [column.type.upper() for column in described]
        names, blocks = super().run(text)
        return names, (list(map(self._as_declared, block, declared)) for block in blocks)

    def _as_declared(self, column: pa.Array, declared: str) -> pa.Array:
        kind = next((k for start, k in self._DECLARED.items() if declared.startswith(start)), None)
        if kind == pa.bool_():
            fits = set(column.unique().to_pylist()) <= {0, 1, None}
        else:
            fits = kind is not None and column.type == pa.string()
        with suppress(pa.ArrowException):
            return column.cast(kind) if fits else column
        return column


class DuckDB(Connection):
    """A connection to DuckDB.

    Its table functions can change settings, write logs, follow pointers and run SQL from a text,
    and each release adds more. So a confined query gets only those that are listed here.
    """

    _TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "range", "repeat", "unnest")
    # The first plans SQL from a text, and so calls the table functions in it.
    _REFUSED_FUNCTIONS = ("json_serialize_plan", "sleep_ms", "write_log")
    _SANDBOX: ClassVar = {
        "enable_external_access": False,
        "autoload_known_extensions": False,
        "memory_limit": f"{_MOST_BYTES}B",
    }

    def url(self) -> sa.URL:
        path = self.database.path
        return self.database.url.set(database=str(path)) if path else self.database.url

    def engine_options(self) -> dict[str, Any]:
        # A query that turned on a log which cannot be written would abort the whole process.
        config = {"lock_configuration": True, "allowed_configs": list(self.database.url.query)}
        config |= self._SANDBOX if self.database.is_confined else {}
        return {"connect_args": {"read_only": self.database.path is not None, "config": config}}

    def check_may_query(self, query: str) -> None:
        """Refuse a query that calls a function which is not allowed.

        The check uses DuckDB's own parse of the query, so that no spelling of a name gets past.
        """
        built_in = self.driver.execute(
            "SELECT function_name FROM duckdb_functions() "
            "WHERE internal AND function_type IN ('table', 'table_macro')"
        )
        refused = {name for (name,) in built_in.fetchall()} - set(self._TABLE_FUNCTIONS)

        def check(node: dict[str, Any]) -> dict[str, Any]:
            as_table = node.get("function", {}).get("function_name", "").lower()
            as_value = node.get("function_name", "").lower()
            if as_table in refused or as_value in self._REFUSED_FUNCTIONS:
                raise EmbedderError(
                    f"A query here only reads the tables of {self.database.name}, so the function "
                    f"{as_table or as_value} is disabled. Leave it out."
                )
            return node

        [(tree,)] = self.driver.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
        parsed = json.loads(tree, object_hook=check)
        if parsed["error"]:
            raise EmbedderError(
                f"The query could not be checked: {quoted(parsed['error_message'], 300)}. Write a "
                "single SELECT. In a PIVOT, list the values with IN."
            )

    def interrupt(self) -> None:
        self.driver.interrupt()

    def tables(self) -> Tables:
        result = self.sql.exec_driver_sql(
            "SELECT nullif(table_schema, current_schema()), table_name "
            "FROM information_schema.tables WHERE table_catalog = current_database() "
            "ORDER BY 1 NULLS FIRST, 2"
        )
        yield from ((schema, name) for schema, name in result.all())

    def run(self, query: str | sa.Select) -> tuple[list[str], Iterator[Block]]:
        text = query if isinstance(query, str) else str(query.compile(self.sql))
        batches = self.driver.sql(text).to_arrow_reader(_BLOCK_CELLS // 10)
        return batches.schema.names, (list(map(from_duckdb, batch.columns)) for batch in batches)


_KINDS = {"postgresql": PostgreSQL, "sqlite": SQLite, "duckdb": DuckDB}
_KINDS |= {"mysql": MySQL, "mariadb": MySQL}
_EXTRAS = {"postgresql": "postgres", "postgresql+psycopg": "postgres", "duckdb": "duckdb"}
_EXTRAS |= dict.fromkeys(("mysql", "mysql+pymysql", "mariadb", "mariadb+pymysql"), "mysql")


def connect(database: Database) -> Connection:
    """Open a connection, or say which file or driver is missing."""
    if database.path is not None and not database.path.is_file():
        shown = database.label or str(database.path)
        raise EmbedderError(
            f"There is no database file {quoted(shown, 300)}. Check the path: in a URL, an "
            "absolute one follows three slashes, which makes four."
        )
    driver = database.url.drivername
    try:
        return _KINDS.get(database.kind, Connection)(database)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        if extra := _EXTRAS.get(driver):
            advice = f"Install it with: pip install 'entity-embedder[{extra}]'"
        elif module := getattr(error, "name", None):
            advice = f"Install the package that has the Python module {module}."
        else:
            advice = "Install its SQLAlchemy dialect. If the URL is a file's, download it first."
        raise EmbedderError(f"No database driver for {driver} is installed. {advice}") from None
