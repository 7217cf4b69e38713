"""Serves the map's scripts and Plotly's, at addresses that a browser may cache for good."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from embedder.viewer import assets


def asset_address(name: str) -> str:
    """Relative to a page, so that it holds under any base path."""
    return f"viewer/{assets.version()}/{name}"


def _serve(request: Request) -> Response:
    name = request.path_params["name"]
    if request.path_params["version"] != assets.version() or name not in assets.files():
        return Response(status_code=404)
    return Response(
        assets.files()[name],
        media_type="text/css" if name.endswith(".css") else "text/javascript",
        headers={"cache-control": "public, max-age=31536000, immutable"},
    )


ASSET_ROUTE = Route("/{base:path}viewer/{version}/{name:path}", _serve)
