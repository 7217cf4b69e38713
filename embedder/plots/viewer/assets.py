"""The map's scripts and styles: as files for a server, or inside a page that stands alone."""

import base64
import hashlib
import posixpath
import re
from functools import cache
from pathlib import Path

from plotly.offline import get_plotlyjs

FOLDER = Path(__file__).parent
_RELATIVE_IMPORT = re.compile(r'(?<=from ")\.[^"]+')


@cache
def files() -> dict[str, str]:
    """Return the text of each file that the map needs, by its relative path."""
    paths = [FOLDER / "viewer.css", *sorted(FOLDER.glob("js/**/*.js"))]
    sources = {
        path.relative_to(FOLDER).as_posix(): path.read_text(encoding="utf-8") for path in paths
    }
    return sources | {"plotly.js": get_plotlyjs()}


@cache
def version() -> str:
    """Return a hash that changes with any file, so that a browser may cache them for good."""
    return hashlib.sha256("".join(files().values()).encode()).hexdigest()[:12]


def _inline(name: str) -> str:
    """Return a module as a data URL. Its imports get full names, as it has no path of its own."""
    folder = posixpath.dirname(name)
    source = _RELATIVE_IMPORT.sub(lambda to: posixpath.normpath(f"{folder}/{to[0]}"), files()[name])
    return f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"


def import_map() -> dict[str, dict[str, str]]:
    """Return an import map that embeds every module in a standalone page."""
    return {"imports": {name: _inline(name) for name in files() if name.startswith("js/")}}
