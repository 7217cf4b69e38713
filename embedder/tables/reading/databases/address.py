"""The address of a database, and the parts of it that are safe to show or to store."""

import io
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from embedder.base.notes import Note
from embedder.errors import SECRET_NAME, EmbedderError, without_passwords
from embedder.tables.reading.formats.sources import DUCKDB_START, as_source
from embedder.tables.reading.options import Origin

if TYPE_CHECKING:
    from sqlalchemy import URL

_SQLITE_START = b"SQLite format 3\0"
_FILE_STARTS = {"sqlite": _SQLITE_START, "duckdb": DUCKDB_START}
# Drivers take secrets under many names, so only the parameters that are known to be none are kept.
_PLAIN_PARAMETERS = frozenset(
    {"charset", "dbname", "driver", "host", "port", "role", "schema", "service", "service_name"}
    | {"sslmode", "sslrootcert", "user", "warehouse"}
)
_EXAMPLE = "postgresql://user:password@host/database or sqlite:///file.db"


@dataclass(frozen=True, repr=False)
class Database:
    """A database at `url`, or the `content` of a SQLite file.

    `label` is all that is shown or kept of an uploaded file or of a connection that a server offers
    by name. `is_confined` is for queries from someone who may not use this machine as they please.
    One that `asks_password` is not contacted without a password, since its driver would then sign
    in with whatever this machine's account has, such as PGPASSWORD or ~/.pgpass.
    """

    url: "URL"
    content: bytes | None = field(default=None, compare=False)
    label: str | None = None
    is_confined: bool = False
    asks_password: bool = False

    @classmethod
    def at(cls, text: str, **how: Any) -> Self:
        """Parse a SQLAlchemy URL. `how` holds the other fields."""
        from sqlalchemy import make_url
        from sqlalchemy.exc import ArgumentError

        # No message repeats the text, since a password in a broken URL cannot be picked out.
        try:
            url = make_url(re.sub("^postgres(?=[:+])", "postgresql", text.strip()))
        except (ArgumentError, ValueError):
            raise EmbedderError(f"That is no database URL. Write it as {_EXAMPLE}.") from None
        if url.password is not None and text.split(":", 2)[2].count("@") > 1:
            raise EmbedderError("The URL has a second @. Write one in a password as %40.")
        return cls(url, **how)

    def __repr__(self) -> str:
        return f"<Database {self.name!r}>"

    @property
    def kind(self) -> str:
        return self.url.get_backend_name()

    @property
    def path(self) -> Path | None:
        """The path of a SQLite or DuckDB file, or None for any other database."""
        name = (self.url.database or ":memory:").removeprefix("file:")
        if self.kind not in _FILE_STARTS or name.startswith((":memory:", "md:")):
            return None
        return Path(os.path.expanduser(name)).absolute()  # noqa: PTH111

    @property
    def name(self) -> str:
        return self.label or (self.path.name if self.path else self.url.database) or self.kind

    @property
    def cautions(self) -> list[Note]:
        """A warning if an uploaded SQLite file may lack its latest rows.

        Byte 18 of the file is 2 if its latest changes are kept in a second file.
        """
        if self.content is None or self.content[18:19] != b"\2":
            return []
        fact = (
            f"Recent rows may be missing: {self.name} is in WAL mode, which keeps them in a second "
            "file, ending in -wal, while a program has it open. To save them all in one file, run "
            "VACUUM INTO 'copy.db' in SQLite, and upload that copy."
        )
        return [Note(fact, "missing-rows")]

    def origin(self, table: str | None, query: str | None) -> Origin:
        """Return what a run may store of where its rows came from, which excludes any secret."""
        if self.content is not None:
            return Origin(table=table, query=query)
        if self.label is not None:
            return Origin(connection=self.label, table=table, query=query)
        plain = {k: value for k, value in self.url.query.items() if k.lower() in _PLAIN_PARAMETERS}
        database = str(self.path) if self.path else self.url.database
        url = self.url._replace(password=None, database=database).set(query=plain)
        return Origin(url=url.render_as_string(), table=table, query=query)

    @property
    def secrets(self) -> list[str]:
        """The password, and any parameter that may stand for one."""
        given = self.url.normalized_query
        values = [value for key in given if re.search(SECRET_NAME, key) for value in given[key]]
        return [secret for secret in (self.url.password, *values) if secret]

    @property
    def lacks_password(self) -> bool:
        return self.kind not in _FILE_STARTS and not self.secrets

    def without_secrets(self, text: str) -> str:
        """Mask the secrets in a driver's message, which may repeat a password outside any URL."""
        for secret in self.secrets:
            text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return without_passwords(text)


def as_database(source: Any, name: str | None = None) -> Database | None:
    """Return the database that a URL, a path or a file's bytes stand for, or else None."""
    if isinstance(source, Database):
        return source
    if isinstance(source, str) and "://" in source:
        return Database.at(source)
    if type(source).__module__ == "sqlalchemy.engine.url":
        return Database(source)
    if isinstance(source, io.BufferedIOBase) and source.seekable():
        source.seek(0)
        if source.read(len(_SQLITE_START)) == _SQLITE_START:
            whole = as_source(source, name)
            source, name = whole.content, whole.name
    if isinstance(source, bytes) and source.startswith(_SQLITE_START):
        return Database(_url("sqlite"), source, name or "database", is_confined=True)
    if isinstance(source, str | os.PathLike):
        path = os.path.expanduser(source)  # noqa: PTH111
        # What is read from a pipe is lost to the next reader.
        if os.path.isfile(path):  # noqa: PTH113
            with suppress(OSError), Path(path).open("rb") as file:
                head = file.read(16)
                for kind, start in _FILE_STARTS.items():
                    if re.match(start, head, re.DOTALL):
                        return Database(_url(kind, database=path))
    return None


def named_connection(name: str, settings: Mapping[str, Any], *, is_confined: bool) -> Database:
    """Build a database from the settings of a Streamlit SQL connection: a `url`, or its parts."""
    asks = settings.get("use_server_credentials") is not True
    how: dict[str, Any] = {"label": name, "is_confined": is_confined, "asks_password": asks}
    if "url" in settings:
        return Database.at(str(settings["url"]), **how)
    texts = ("username", "password", "host", "database")
    parts: dict[str, Any] = {part: str(settings[part]) for part in texts if part in settings}
    driver = "+".join(settings[part] for part in ("dialect", "driver") if part in settings)
    try:
        url = _url(driver, port=settings.get("port"), query=settings.get("query", {}), **parts)
    except (TypeError, ValueError):
        raise EmbedderError(
            f"The connection {name} has a wrong port or query. Correct it in the secrets."
        ) from None
    return Database(url, **how)


def _url(driver: str, **parts: Any) -> "URL":
    from sqlalchemy import URL

    return URL.create(driver, **parts)
