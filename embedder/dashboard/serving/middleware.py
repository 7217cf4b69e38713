"""What app.py wraps around the pages: the checks on each request, and the idle timer."""

import asyncio
import ipaddress
import socket
import sys
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from embedder.dashboard import launcher, server
from embedder.dashboard import streamlit_internals as internals
from embedder.dashboard.serving import accounts, memory, sign_in, visitors
from embedder.dashboard.workspace import drop_idle, workspaces

MAX_SECONDS_BETWEEN_SWEEPS = 60
FOREIGN_HOST = (
    "This server does not answer to that name. Open it by the address that it printed. If this is "
    "the name of your proxy, tunnel or container, start `embedder app` with --allow-host NAME, or "
    'put EMBEDDER_ALLOWED_HOSTS = "NAME" at the top of its secrets.'
)
FOREIGN_ORIGIN = (
    "This server answers only its own pages. A proxy must pass on the Host header, with its port."
)
OTHER_ACCOUNT = (
    "This server answers only to the account that started it, and could not tell that this request "
    "is from that account. To let others in, start `embedder app` with --sign-in or "
    "--open-to-everyone, or behind a proxy or tunnel with --allow-host NAME."
)


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_own_host(host: str, names: Collection[str]) -> bool:
    """Return whether a Host header names this server."""
    try:
        name = (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return False
    if launcher.is_loopback(name) or name in names:
        return True
    # An open server may be reached at any address, and DNS rebinding needs a name.
    return launcher.is_open_to_everyone() and _is_ip_address(name)


async def _refuse(refusal: Response, scope: Scope, receive: Receive, send: Send) -> None:
    await (refusal if scope["type"] == "http" else WebSocketClose(1008))(scope, receive, send)


def _own_account_only(app: ASGIApp) -> ASGIApp:
    """Wrap the app to refuse the machine's other accounts, as the library's folder does."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or accounts.is_from_own_account(scope):
            return await app(scope, receive, send)
        await _refuse(PlainTextResponse(OTHER_ACCOUNT, 403), scope, receive, send)

    return checked


def _own_pages_only(app: ASGIApp, names: Collection[str]) -> ASGIApp:
    """Wrap the app so that it refuses requests made by other web pages.

    A page can point its own name at this machine (DNS rebinding), and then the Host header gives
    it away. Or it can call this server by its real name, and then the Origin header does.
    Streamlit's own check of the origin ignores ports, so it lets in any page on localhost.
    """

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not _is_own_host(host, names):
            refusal = PlainTextResponse(FOREIGN_HOST, 400)
        elif origin is not None and origin.partition("://")[2] != host:
            refusal = PlainTextResponse(FOREIGN_ORIGIN, 403)
        else:
            return await app(scope, receive, send)
        await _refuse(refusal, scope, receive, send)

    return checked


async def _uploads_need_sign_in(request: Request, call_next: RequestResponseEndpoint) -> Response:
    if internals.is_upload(request.scope) and visitors.requester(request) is None:
        return PlainTextResponse("Sign in first.", 403)
    return await call_next(request)


def middleware() -> list[Middleware]:
    """Return the middleware for the server's options, the outermost first.

    With sign-in, secrets that are missing or wrong stop the server here, before it listens.
    """
    # Streamlit makes the top-level secrets environment variables, so they can stand for flags.
    st.secrets.load_if_toml_exists()
    names = {*launcher.allowed_hosts(), str(st.get_option("server.address")).lower()}
    if launcher.is_open_to_everyone():
        machine = socket.gethostname().lower()
        names |= {machine, machine.partition(".")[0]}
    steps = [server.leave_the_root, server.give_cookie]
    if launcher.has_sign_in():
        visitors.providers()
        visitors.rules()
        names.add(visitors.public_name())
        steps = [
            _uploads_need_sign_in,
            sign_in.check_ticket,
            sign_in.return_to_link,
            sign_in.explain_outage,
            *steps,
        ]
    guards = [Middleware(_own_pages_only, names)]
    if sys.platform == "linux" and not launcher.serves_others():
        guards.append(Middleware(_own_account_only))
    return [
        *guards,
        *(Middleware(BaseHTTPMiddleware, dispatch=step) for step in steps),
        Middleware(memory.uploads_within_budget),
    ]


async def _sweep_for_ever() -> None:
    """Keep dropping idle visitors' tables, and what Streamlit holds for idle and closed tabs."""
    away: set[str] = set()
    while True:
        await asyncio.sleep(min(MAX_SECONDS_BETWEEN_SWEEPS, launcher.idle_seconds() / 4))
        was_away, away = away, set()
        ended = {tab for space in drop_idle() for tab in space.tabs}
        # A tab that is not connected at two sweeps in a row was closed or reloaded.
        for tabs in [space.tabs for space in workspaces()]:
            away |= {tab for tab in tabs.copy() if not internals.is_tab_connected(tab)}
            tabs -= away & was_away
        ended |= away & was_away
        for tab in ended:
            await internals.close_tab(tab)
        if ended:
            # A closed tab's thread needs a moment to end, and holds its table until then.
            await asyncio.sleep(1)
            memory.give_back()


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    """Set up uploads, download tickets and the idle timer, and close the job queue at the end."""
    # Starlette would pass an upload of over a megabyte through a file on disk.
    MultiPartParser.spool_max_size = sys.maxsize
    if launcher.has_sign_in():
        internals.watch_served_files(sign_in.write_ticket)
    timer = asyncio.create_task(_sweep_for_ever())
    try:
        yield
    finally:
        timer.cancel()
        server.QUEUE.close()
