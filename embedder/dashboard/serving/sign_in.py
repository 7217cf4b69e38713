"""What sign-in adds to the server: its page, the way back to a link, and tickets for downloads.

Streamlit serves a file to anyone who holds its address (streamlit#8148). So each file that a page
hands over gets a ticket, which keeps it for that person while they may see its runs. An address
without a ticket is refused: should Streamlit change its store, downloads fail, and do not leak.
"""

import threading
from dataclasses import dataclass
from html import escape
from typing import NoReturn
from urllib.parse import urlencode

import streamlit as st
from cachetools import LRUCache
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from embedder.dashboard.access import library_of, opened_runs
from embedder.dashboard.server import COOKIE, base_path, visitor_key
from embedder.dashboard.serving.visitors import (
    NotAdmitted,
    SignedOut,
    Visitor,
    providers,
    requester,
    sign_out,
    visitor,
)
from embedder.dashboard.text import md

# The link that led each browser to sign-in. A cookie would be too small for a long selection.
_links: LRUCache[str, str] = LRUCache(1000)
_OUTAGE = """<!doctype html><html lang="en"><title>Sign in to Embedder</title>
<body style="font-family: system-ui, sans-serif; margin: 3rem"><h1>Sign-in is not working</h1>
<p>The sign-in provider did not answer. Try again in a minute, or tell whoever runs this server.
<p><a href="{}">Back to Embedder</a>"""


def ask_to_sign_in(page: str, reason: SignedOut | NotAdmitted) -> NoReturn:
    """Draw the sign-in page in place of `page`, and remember the link to come back to."""
    st.title("Sign in to Embedder")
    if isinstance(reason, NotAdmitted):
        st.error(md(reason), icon=":material/lock:")
    else:
        st.markdown("Runs on this server are private until their makers share them.")
    for provider in providers():
        label = f"Sign in with {md(provider.capitalize())}" if provider else "Sign in"
        if st.button(label, type="primary"):
            _links[visitor_key()] = f"{page}?{urlencode(st.query_params.to_dict())}".rstrip("?")
            st.login(provider)
    if isinstance(reason, NotAdmitted):
        st.button("Sign out", on_click=sign_out)
    st.stop()


def show_account(who: Visitor) -> None:
    with st.sidebar.container(horizontal=True, vertical_alignment="center", key="account"):
        st.caption(md(who.person.address), width="content")
        if st.button("Sign out", type="tertiary"):
            sign_out()
            st.stop()


async def return_to_link(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Redirect to the link that led to sign-in, since Streamlit ends every sign-in at the root."""
    if request.url.path == base_path() and (
        link := _links.pop(request.cookies.get(COOKIE, ""), "")
    ):
        return RedirectResponse(base_path() + link)
    return await call_next(request)


async def explain_outage(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Replace Streamlit's bare error, which it gives when the provider does not answer."""
    response = await call_next(request)
    if request.url.path == f"{base_path()}auth/login" and response.status_code >= 400:
        return HTMLResponse(_OUTAGE.format(escape(base_path())), 502)
    return response


@dataclass
class Ticket:
    """One person's permission to fetch one file.

    `run_ids` are all the runs that the page opened, since the file may hold data from any of them.
    """

    file_name: str | None
    run_ids: frozenset[str]
    is_logged: bool = False


# The key is the file's id and the person's id.
_tickets: LRUCache[tuple[str, str], Ticket] = LRUCache(10_000)
_lock = threading.Lock()


def write_ticket(address: str, file_name: str | None) -> None:
    """Let the visitor fetch the file at this URL. It runs on the thread of the serving page."""
    who = visitor()
    assert who is not None
    ticket = Ticket(file_name, frozenset(opened_runs()))
    with _lock:
        _tickets[address.rpartition("/")[2], who.person.id] = ticket


async def check_ticket(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Serve a file only to a person who has its ticket and may still see its runs, and log it."""
    path, folder = request.scope["path"], f"{base_path()}media/"
    if not path.startswith(folder):
        return await call_next(request)
    who = requester(request)
    with _lock:
        ticket = _tickets.get((path.removeprefix(folder), who.person.id)) if who else None
    runs = library_of(who, {})
    if ticket is None or not all(run_id in runs for run_id in ticket.run_ids):
        return PlainTextResponse("File not found", 404)
    response = await call_next(request)
    response.headers["cache-control"] = "no-store"
    # Streamlit's page fetches a file twice: first to see that it is there.
    if response.status_code < 300 and not ticket.is_logged:
        ticket.is_logged = True
        runs.log("download", runs=sorted(ticket.run_ids), file=ticket.file_name)
    return response
