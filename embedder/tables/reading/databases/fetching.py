"""Lists a database's tables, and fetches all the rows of a table or query, or none of them."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from embedder.base import limits
from embedder.base.notes import Note, Remedy
from embedder.base.progress import Listener, Progress, ignore_progress
from embedder.base.text import counted, listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.databases.address import Database
from embedder.tables.reading.databases.snapshot import Snapshot
from embedder.tables.reading.options import refusal

if TYPE_CHECKING:
    from embedder.tables.reading.databases.connections import Connection

Result = TypeVar("Result")
_SECONDS_BETWEEN_REPORTS = 0.2
_TRIES_TO_INTERRUPT = 10
_FIRST_WORDS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT", "(")
_SQLGLOT_NAMES = {"postgresql": "postgres", "mssql": "tsql", "mariadb": "mysql"}


def table_names(database: Database, listener: Listener = ignore_progress) -> list[str]:
    """Return the names of tables and views. One outside the default schema is schema.name."""
    return _Worker(database, listener).run(
        lambda connection: [_full_name(*table) for table in connection.tables()]
    )


def fetch(
    database: Database,
    table: str | None,
    query: str | None,
    listener: Listener = ignore_progress,
    *,
    in_memory: bool,
    most_rows: int | None = None,
) -> Snapshot:
    """Fetch the rows of a table or a query into a `Snapshot`.

    If neither is given, the database's only table is taken. `most_rows` is for previews.
    """
    if table is not None and query is not None:
        raise refusal("A table and a query are both given.", table="Leave one out")
    statement = None if query is None else _one_select(query, database.kind)
    worker = _Worker(database, listener)

    def work(connection: "Connection") -> Snapshot:
        if statement is None:
            schema_and_name = _find_table(connection, table)
            name = _full_name(*schema_and_name)
            origin = database.origin(name, None)
            header, blocks = connection.run(connection.whole_table(*schema_and_name))
        else:
            if database.is_confined:
                connection.check_may_query(statement)
            name, origin = f"a query of {database.name}", database.origin(None, statement)
            header, blocks = connection.run(statement)
        snapshot = Snapshot(name, origin, header, in_memory=in_memory)
        snapshot.notes += database.cautions
        snapshot.durations_may_be_times = database.kind in ("mysql", "mariadb")
        for block in blocks:
            snapshot.add([column[:most_rows] for column in block])
            worker.count(snapshot.n_rows)
            if most_rows:
                break
        if not snapshot.n_rows:
            fact = (
                "The query gave no rows. Check its conditions."
                if statement
                else f"The table {quoted(name)} has no rows. Choose another."
            )
            raise EmbedderError(" ".join([fact, *database.cautions]))
        return snapshot

    return worker.run(work)


def _full_name(schema: str | None, name: str) -> str:
    return f"{schema}.{name}" if schema else name


def _find_table(connection: "Connection", wanted: str | None) -> tuple[str | None, str]:
    """Return the schema and name of the `wanted` table, as the database lists it.

    Only a name that the database itself lists is ever put into SQL, and then quoted.
    """
    default = connection.sql.dialect.default_schema_name
    tables, alike = [], []
    for schema, name in connection.tables():
        spellings = (_full_name(schema, name), _full_name(schema or default, name))
        if wanted in spellings:
            return schema, name
        tables.append((schema, name))
        if wanted is None or wanted.casefold() in map(str.casefold, spellings):
            alike.append((schema, name))
    if len(alike) == 1:
        return alike[0]
    where, names = connection.database.name, [_full_name(*table) for table in tables]
    if not tables:
        fact = f"The database {where} has no tables. Check that it is the right one."
        raise EmbedderError(" ".join([fact, *connection.database.cautions]))
    lacks = "" if wanted is None else f" has no table {quoted(wanted)}. It"
    fact = f"The database {where}{lacks} has {listed(names, 30)}."
    remedies = Remedy("Name one", "table"), Remedy("Or write a query", "query")
    raise EmbedderError(Note(fact, "no-table", *remedies))


def _one_select(query: str, kind: str) -> str:
    """Check that the query is a single SELECT, and return it without a closing semicolon.

    A second statement could lift the limits that the first runs under.
    """
    from sqlglot import Dialect, TokenType
    from sqlglot.errors import TokenError

    try:
        tokens = (Dialect.get(_SQLGLOT_NAMES.get(kind, kind)) or Dialect)().tokenize(query)
    except TokenError:
        raise EmbedderError("The query leaves a quote or a comment open. Close it.") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        query = query[: tokens.pop().start]
    is_one = all(token.token_type != TokenType.SEMICOLON for token in tokens)
    if not (tokens and is_one and tokens[0].text.upper() in _FIRST_WORDS):
        raise EmbedderError(
            "Embedder only reads, so a query is a single SELECT, such as SELECT * FROM sales."
        )
    return query.strip()


class _Worker:
    """Runs work on one connection, in a thread of its own.

    A driver blocks for as long as the database takes. The caller's thread stays free to report
    progress and, on Cancel or Ctrl-C, to tell the database to stop.
    """

    def __init__(self, database: Database, listener: Listener) -> None:
        self._database, self._listener = database, listener
        self._connection: Connection | None = None
        self._n_rows, self._is_stopped = 0, False

    def count(self, n_rows: int) -> None:
        """Record the number of rows so far, and end the work if it has been cancelled."""
        self._n_rows = n_rows
        if self._is_stopped:
            raise InterruptedError

    def run(self, work: Callable[["Connection"], Result]) -> Result:
        if self._database.asks_password and self._database.lacks_password:
            raise _needs_password(self._database)
        outcome: Future[Result] = Future()
        threading.Thread(target=self._work, args=(work, outcome), daemon=True).start()
        started = time.monotonic()
        try:
            while wait([outcome], _SECONDS_BETWEEN_REPORTS).not_done:
                self._report(time.monotonic() - started)
        except BaseException:
            self._is_stopped = True
            for _ in range(_TRIES_TO_INTERRUPT):
                # There may be no connection yet or any more, and a driver may have no way to stop.
                with suppress(Exception):
                    self._connection.interrupt()  # type: ignore[union-attr]
                if wait([outcome], _SECONDS_BETWEEN_REPORTS).done:
                    break
            raise
        return outcome.result()

    def _report(self, seconds: float) -> None:
        if self._database.is_confined and seconds > limits.MAX_QUERY_SECONDS:
            raise EmbedderError(
                f"The limit is {limits.MAX_QUERY_SECONDS // 60} minutes for a query, and this one "
                "takes longer. Ask for fewer rows."
            )
        waiting, n_rows = f"Waiting for {self._database.name}", self._n_rows
        self._listener(Progress(f"Fetching, {n_rows:,} rows so far" if n_rows else waiting, 0.0))

    def _work(self, work: Callable[["Connection"], Result], outcome: Future[Result]) -> None:
        try:
            from embedder.tables.reading.databases.connections import connect

            self._connection = connection = connect(self._database)
            try:
                connection.restrict()
                self.count(0)
                result = work(connection)
            finally:
                with suppress(Exception):
                    connection.close()
            outcome.set_result(result)
        except EmbedderError as error:
            outcome.set_exception(error.with_traceback(None))
        # Drivers share no class of error, and their tracebacks may hold the password.
        except Exception as error:
            outcome.set_exception(self._explained(error))

    def _explained(self, error: Exception) -> EmbedderError:
        """Turn a driver's error into one for the user, with no secrets in it."""
        database, name = self._database, self._database.name
        cause = getattr(error, "orig", None) or error
        # The reason comes first. A LINE repeats the query as the driver wrapped it.
        lines = database.without_secrets(str(cause)).strip().splitlines() or [type(cause).__name__]
        reason = quoted(" ".join(line for line in lines[:2] if not line.startswith("LINE ")), 400)
        if self._connection is None:
            return _not_connected(database, cause, reason)
        if getattr(error, "connection_invalidated", False):
            return EmbedderError(
                f"The connection to {name} was lost after {counted(self._n_rows, 'row')}: "
                f"{reason}. None of them were used. Try again."
            )
        if self._n_rows:
            return EmbedderError(
                f"The database stopped after {counted(self._n_rows, 'row')}: {reason}. None of "
                "them were used. Put that right and try again."
            )
        return EmbedderError(f"The database could not give the rows: {reason}. Put that right.")


def _needs_password(database: Database) -> EmbedderError:
    return EmbedderError(Note(f"The database {database.name} needs a password.", "no-password"))


def _not_connected(database: Database, cause: Exception, reason: str) -> EmbedderError:
    name, attempt = database.name, getattr(cause, "pgconn", None)
    if getattr(attempt, "needs_password", False):
        return _needs_password(database)
    advice = "Check the password, the user, the address, and that the database is running."
    if database.path or database.content:
        advice = "Check the file."
    elif getattr(attempt, "used_password", False):
        advice = "It answered, and refused the sign-in. Check the password and the names."
    if database.label and database.content is None:
        # A visitor is not to learn the host and account behind a name.
        logging.getLogger(__name__).warning("Could not connect to %s: %s", name, reason)
        return EmbedderError(f"Could not connect to {name}. {advice} The server's log has more.")
    return EmbedderError(f"Could not connect to {name}: {reason}. {advice}")
