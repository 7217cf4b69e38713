"""The Data page's form for a database: choose one, browse it, preview some rows, and read them all.

A visitor can reach only their own file and the connections offered in the server's secrets, unless
the server was started to take URLs. That holds for a server on loopback too, because it may be
behind a proxy.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

import pandas as pd
import streamlit as st

from embedder.base.progress import Listener, Progress
from embedder.dashboard.launcher import allows_database_urls, serves_others
from embedder.dashboard.server import QUEUE
from embedder.dashboard.serving.memory import room_to_read
from embedder.dashboard.serving.visitors import may_train, offers_connection
from embedder.dashboard.setup.draft import Upload
from embedder.dashboard.setup.drafts import DRAFTS, current_draft, offer
from embedder.dashboard.setup.training import follow
from embedder.dashboard.state import State, control
from embedder.dashboard.streamlit_internals import secrets_section
from embedder.dashboard.text import md
from embedder.errors import Cancelled, EmbedderError
from embedder.tables.reading import (
    Database,
    Origin,
    ReadOptions,
    Snapshot,
    as_database,
    fetch,
    named_connection,
    open_table,
    table_names,
)
from embedder.training.earlier_run import EarlierRun
from embedder.training.jobs import Job

PREVIEW_ROWS = 50
# The page waits this long for the list of tables or a preview. Reading all the rows is a job.
WAIT_SECONDS = 20


@dataclass(frozen=True)
class Place:
    """Where a database is: in an uploaded file, behind a named connection, or at a typed URL."""

    kind: Literal["upload", "connection", "url"]
    name: str = ""


def _offered_connections() -> dict[str, Mapping[str, Any]]:
    """Return the settings of each SQL connection that the server offers to this visitor.

    Streamlit keeps connections of other kinds under the same heading of its secrets.
    """
    return {
        name: settings
        for name, settings in (secrets_section("connections") or {}).items()
        if offers_connection(name)
        and isinstance(settings, Mapping)
        and settings.get("type", "sql") == "sql"
        and ("url" in settings or "dialect" in settings)
    }


@dataclass
class DatabaseChoice:
    """The state of the database form.

    `database` is the one that has answered. Its password is held there alone, in memory. `url`
    fills the URL field, and so never has a password. `upload_id` is of the upload that was current
    when the form opened, and the form closes once that is replaced.
    """

    is_open: bool = False
    upload_id: str | None = None
    earlier: EarlierRun | None = None
    uploaded: Database | None = None
    place: Place | None = None
    url: str = ""
    database: Database | None = None
    needs_password: bool = False
    tables: list[str] = field(default_factory=list)
    uses_query: bool = False
    table: str | None = None
    query: str = ""
    preview: pd.DataFrame | None = None
    error: EmbedderError | None = None
    job: Job[Snapshot] | None = None

    def like(self, earlier: EarlierRun) -> Self:
        """Close this form, and return a new one that is filled in from that run.

        The run's address is not contacted, and its query is not run, until the visitor clicks.
        """
        self.close()
        origin, fresh = earlier.manifest.reading.origin, type(self)(earlier=earlier)
        if origin is not None:
            fresh.table, fresh.query = origin.table, origin.query or ""
            fresh.url, fresh.uses_query = origin.url or "", origin.query is not None
            place = Place("connection", origin.connection) if origin.connection else Place("url")
            if (origin.connection or origin.url) and place in fresh.places():
                fresh.place = place
        return fresh

    def places(self) -> list[Place]:
        """Return the places from which this visitor may read."""
        if not may_train():
            return []
        places = [Place("upload", self.uploaded.name)] if self.uploaded else []
        places += [Place("connection", name) for name in _offered_connections()]
        if allows_database_urls():
            places.append(Place("url"))
        return places

    @property
    def is_withdrawn(self) -> bool:
        """Whether the chosen place is no longer offered, as the server's secrets can change."""
        return self.place is not None and self.place not in self.places()

    def choose(self, place: Place | None) -> None:
        self.cancel()
        self.place, self.database, self.needs_password = place, None, False
        self.change()

    def change(self, **chosen: Any) -> None:
        """Set these fields, and clear the preview and the error, which they make outdated."""
        vars(self).update(chosen, preview=None, error=None)

    def connect(self, typed_url: str, password: str, listener: Listener) -> None:
        """Connect to the chosen place, and list its tables."""
        self.change(database=None)
        database = self._chosen_database(typed_url)
        self.needs_password = database.lacks_password
        if password:
            database = replace(database, url=database.url.set(password=password))
        self.tables = table_names(database, _with_deadline(listener))
        self.database, self.needs_password = database, False
        self.url = database.origin(None, None).url or self.url
        if self.table not in self.tables:
            self.table = self.tables[0] if len(self.tables) == 1 else None

    @property
    def is_complete(self) -> bool:
        return self.database is not None and (self.uses_query or self.table is not None)

    def fetch_preview(self, listener: Listener) -> None:
        self.change()
        rows = self._row_fetcher()(_with_deadline(listener), most_rows=PREVIEW_ROWS)
        self.preview = open_table(rows, ReadOptions()).head(PREVIEW_ROWS)

    def start(self) -> None:
        """Queue the job that reads all the rows."""
        self.cancel()
        if self.is_withdrawn:
            return
        fetching = self._row_fetcher()
        self.error = None
        self.job = QUEUE.submit(lambda listener: fetching(_within_budget(listener)))

    def cancel(self) -> None:
        if self.job is not None:
            self.job.cancel()
        self.job = None

    def close(self) -> None:
        self.cancel()
        self.is_open = False

    def _row_fetcher(self) -> partial[Snapshot]:
        assert self.database is not None
        table, query = (None, self.query) if self.uses_query else (self.table, None)
        return partial(fetch, self.database, table, query, in_memory=True)

    def _chosen_database(self, typed_url: str) -> Database:
        if self.place is None or self.is_withdrawn:
            raise EmbedderError("This server does not offer that database. Choose another.")
        if self.place.kind == "url":
            return Database.at(typed_url)
        if self.place.kind == "upload" and self.uploaded is not None:
            return self.uploaded
        name = self.place.name
        # Whoever may type a URL can reach the server's files already.
        is_confined = not allows_database_urls()
        return named_connection(name, _offered_connections()[name], is_confined=is_confined)


def _within_budget(listener: Listener) -> Listener:
    """Return a listener that also checks the server's memory budget at each step.

    A result's size is not known beforehand, so it is checked as it grows.
    """

    def listen(progress: Progress) -> None:
        with room_to_read(None):
            listener(progress)

    return listen


def _with_deadline(listener: Listener) -> Listener:
    """Return a listener that checks the memory budget, and gives up after `WAIT_SECONDS`."""
    deadline = time.monotonic() + WAIT_SECONDS

    def listen(progress: Progress) -> None:
        if time.monotonic() > deadline:
            raise EmbedderError(
                f"The database gave no answer in {WAIT_SECONDS} seconds. Try again. A slow query "
                "can be read without a preview."
            )
        _within_budget(listener)(progress)

    return listen


# Unlike other state this is changed in place, because it holds a connection and a job.
_CHOICE = State("database", DatabaseChoice, "visit", is_shared=True)
_WAYS = {False: "A table", True: "A query"}


def take_upload(upload: Upload) -> None:
    """Open the form for a SQLite file, and have any other file read as a table."""
    choice = _choice()
    if (database := as_database(upload.data, upload.name)) is None:
        choice.close()
        offer(upload, ReadOptions())
    else:
        choice.uploaded = database
        choice.choose(Place("upload", database.name))
        _open(choice)


def database_form() -> bool:
    """Draw the form, or the button that opens it. Return whether the form is open."""
    choice = _choice()
    if choice.upload_id != _current_upload_id():
        choice.close()
    if choice.is_withdrawn:
        choice.choose(None)
    _take_result(choice)
    if not choice.is_open:
        label, icon = "Or read from a database", ":material/database:"
        st.button(label, icon=icon, type="tertiary", on_click=_open, args=(choice,))
        return False
    with st.container(border=True):
        if choice.job is not None:
            follow(choice.job)
            return True
        _show_places(choice)
        if choice.database is not None:
            _show_rows_wanted(choice)
        elif origin := _origin(choice):
            _show_origin(origin)
        if isinstance(choice.error, Cancelled):
            st.info("Cancelled. No rows were kept.")
        elif choice.error is not None and choice.error.note.kind == "no-password":
            st.info(md(choice.error), icon=":material/key:")
        elif choice.error is not None:
            st.error(md(choice.error), icon=":material/error:")
        if choice.preview is not None:
            st.caption("The first rows:")
            height = min(220, 38 + 35 * len(choice.preview))
            st.dataframe(choice.preview, hide_index=True, height=height, placeholder="")
    return True


def _choice() -> DatabaseChoice:
    """Return the form's state, which follows the run that the visitor is training again, if any."""
    choice = _CHOICE.get()
    earlier = DRAFTS.get().earlier
    if earlier is not None and earlier is not choice.earlier:
        _CHOICE.set(choice := choice.like(earlier))
        choice.is_open, choice.upload_id = _origin(choice) is not None, _current_upload_id()
    elif earlier is None and choice.earlier is not None:
        choice.earlier = None
        choice.close()
    return choice


def _origin(choice: DatabaseChoice) -> Origin | None:
    return choice.earlier.manifest.reading.origin if choice.earlier else None


def _current_upload_id() -> str | None:
    return draft.upload.id if (draft := current_draft()) else None


def _open(choice: DatabaseChoice) -> None:
    choice.is_open, choice.upload_id = True, _current_upload_id()
    DRAFTS.change(incoming=None)
    if choice.place is None and len(places := choice.places()) == 1:
        choice.choose(places[0])


def _take_result(choice: DatabaseChoice) -> None:
    """Once the job has finished, keep its error or pass its rows on to be read."""
    if (job := choice.job) is None or not job.finished.is_set():
        return
    choice.job, choice.error = None, job.error
    if job.result is not None:
        choice.close()
        offer(Upload(job.result.name, job.result), ReadOptions())


def _attempt(choice: DatabaseChoice, work: Callable[[Listener], None]) -> None:
    """Do the work, and keep any error for the form to show.

    It shows progress, because Streamlit can stop a page for a new click only when it draws.
    """
    slot = st.empty()

    def report(progress: Progress) -> None:
        slot.caption(md(progress.stage))

    try:
        work(report)
    except EmbedderError as error:
        choice.error = error.with_traceback(None)
    slot.empty()


def _show_places(choice: DatabaseChoice) -> None:
    places = choice.places()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if places:
            st.selectbox(
                "Database",
                places,
                index=None,
                format_func=lambda place: place.name or "Another, by its URL",
                placeholder="Choose one",
                **control("db-place", choice.place, choice.choose),
            )
        else:
            st.markdown("Upload a SQLite file above, to read one of its tables.", width="stretch")
        st.button("Close", on_click=choice.close)
    if choice.place is not None and choice.database is None:
        is_typed = choice.place.kind == "url"
        if not is_typed and choice.error is None:
            _attempt(choice, partial(choice.connect, "", ""))
        if choice.database is None:
            _show_sign_in(choice, is_typed)
    elif choice.place == Place("url") and choice.database is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Connected to {md(choice.url)}", width="content")
            st.button("Disconnect", type="tertiary", on_click=choice.choose, args=(choice.place,))
    if not allows_database_urls() and choice.database is None:
        advice = (
            "To offer a database here, name it under `[connections]` in the server's "
            "`.streamlit/secrets.toml`."
        )
        if serves_others():
            advice += ' Then list it there as `connections = ["NAME"]` under `[embedder]`.'
        st.caption(
            f"{advice} To type a URL, start the server with `embedder --allow-database-urls`."
        )


def _show_sign_in(choice: DatabaseChoice, is_typed: bool) -> None:
    # Streamlit's own state holds what is typed, and forgets it once the fields are gone.
    with (
        st.form("db-sign-in", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        url, password = choice.url, ""
        if is_typed:
            url = st.text_input("URL", url, placeholder="postgresql://user@host/database")
        if is_typed or choice.needs_password:
            password = st.text_input(
                "Password, if it needs one", type="password", autocomplete="off", width=260
            )
        is_sent = st.form_submit_button("Connect", type="primary")
    if is_sent:
        _attempt(choice, partial(choice.connect, url, password))
        st.rerun()


def _show_origin(origin: Origin) -> None:
    """Show the table or the query that the earlier run read."""
    where = md(origin.connection or origin.url or "an uploaded SQLite file")
    if origin.query is None:
        st.markdown(f"The run read the table **{md(origin.table)}** of {where}.")
    else:
        st.markdown(f"The run asked this of {where}. It runs again only when you say so.")
        st.code(origin.query, "sql", wrap_lines=True)


def _show_rows_wanted(choice: DatabaseChoice) -> None:
    """Draw the choice of a table or a query, and fetch a preview when one is due."""

    def field(name: str) -> dict[str, Any]:
        return control(
            f"db-{name}", getattr(choice, name), lambda new: choice.change(**{name: new})
        )

    st.radio(
        "What to read",
        list(_WAYS),
        format_func=_WAYS.__getitem__,
        horizontal=True,
        label_visibility="collapsed",
        **field("uses_query"),
    )
    if choice.uses_query:
        st.text_area("Query", placeholder="SELECT * FROM sales WHERE …", **field("query"))
    else:
        st.selectbox("Table", choice.tables, index=None, placeholder="Choose one", **field("table"))
    with st.container(horizontal=True):
        waits = not choice.is_complete
        st.button("Read all the rows", type="primary", disabled=waits, on_click=choice.start)
        is_asked = choice.uses_query and st.button("Preview")
    is_unseen = not choice.uses_query and choice.preview is None and choice.error is None
    if is_asked or (is_unseen and choice.is_complete):
        _attempt(choice, choice.fetch_preview)
