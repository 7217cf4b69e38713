"""Refuses requests under a foreign name, so that a web page cannot get in by DNS rebinding.

Such a page points its own name at this machine, and the browser then sends that name with this
server's port. A proxy passes on its own name with its own port, or none, and so is let through.
Streamlit's `server.allowedHosts` ignores ports, and would shut proxies out.
"""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from embedder.dashboard.launcher import is_loopback

REFUSAL = (
    "This server does not answer to that name. Open it by the address that it printed, or start "
    "`embedder app` with --allow-host NAME."
)


def is_foreign(host: str, names: Collection[str], own_port: int) -> bool:
    try:
        parts = urlsplit(f"//{host}")
        name, port = (parts.hostname or "").rstrip("."), parts.port
    except ValueError:
        return True
    # A browser leaves the usual ports of HTTP and HTTPS unsaid.
    is_direct = own_port in ((80, 443) if port is None else (port,))
    return is_direct and not is_loopback(name) and name not in names


def own_names_only(app: ASGIApp, names: Collection[str]) -> ASGIApp:
    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan":
            host, own_port = Headers(scope=scope).get("host", ""), scope["server"][1]
            if is_foreign(host, names, own_port):
                is_http = scope["type"] == "http"
                answer = PlainTextResponse(REFUSAL, 400) if is_http else WebSocketClose(1008)
        await answer(scope, receive, send)

    return checked
