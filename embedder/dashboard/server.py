"""Server-wide parts: the job queue, the map's static files, and the cookie that names a browser."""

import re
import secrets

import streamlit as st
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from embedder.dashboard.launcher import is_read_only, scheduler_address
from embedder.plots.viewer import assets
from embedder.training.jobs import JobQueue

COOKIE = "embedder_visitor"
# On a cluster the scheduler does the queueing, and a job here only waits for its answer.
CLUSTER_JOBS = 8

QUEUE = JobQueue(CLUSTER_JOBS if scheduler_address() else 1)


def _is_key(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[0-9a-f]{48}", value))


def visitor_key() -> str:
    """Return a key that identifies the browser across reloads, or the tab if cookies are off."""
    cookie = st.context.cookies.get(COOKIE, "")
    return cookie if _is_key(cookie) else st.session_state.setdefault(COOKIE, secrets.token_hex(24))


def base_path() -> str:
    """Return the path that the dashboard is served under, with a slash at each end."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}/".replace("//", "/")


async def give_cookie(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Set the visitor cookie on a page's response, if the browser has no valid one."""
    response = await call_next(request)
    is_page = response.headers.get("content-type", "").startswith("text/html")
    if is_page and not _is_key(request.cookies.get(COOKIE)):
        response.set_cookie(COOKIE, secrets.token_hex(24), httponly=True, samesite="lax")
        response.headers["cache-control"] = "no-store"
    return response


async def leave_the_root(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Send the root URL on to the first page, by a redirect so that Back does not return to it."""
    if request.url.path == base_path() and "text/html" in request.headers.get("accept", ""):
        first_page = "library" if is_read_only() else "data"
        return RedirectResponse(f"{first_page}?{request.url.query}".rstrip("?"))
    return await call_next(request)


def _serve_script(request: Request) -> Response:
    """Serve a file of the map, or Plotly. The URL has a version, so browsers may cache the file."""
    name = request.path_params["name"]
    if request.path_params["version"] != assets.version() or name not in assets.files():
        return Response(status_code=404)
    return Response(
        assets.files()[name],
        media_type="text/css" if name.endswith(".css") else "text/javascript",
        headers={"cache-control": "public, max-age=31536000, immutable"},
    )


ROUTES = [Route("/{base:path}viewer/{version}/{name:path}", _serve_script)]
