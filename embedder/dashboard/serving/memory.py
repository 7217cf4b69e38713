"""Keep uploads within the server's memory budget, measured by what its processes really hold."""

import gc
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pyarrow as pa
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from embedder.dashboard.launcher import memory_budget
from embedder.dashboard.streamlit_internals import UploadedFile, is_upload
from embedder.errors import EmbedderError

# At its peak, reading a CSV file takes about this many times its size, besides the file itself.
READING_FACTOR = 4
REFUSED = "application/x-embedder-refused"

_n_reserved = 0
_lock = threading.Lock()


class NoRoom(EmbedderError):
    """A file cannot be read within the memory budget."""

    def __init__(self) -> None:
        super().__init__(
            f"There is no room for this file in the server's memory budget of "
            f"{memory_budget() >> 20:,} MB. What you had before is kept. Try a smaller file or try "
            "later, train from the command line, or ask whoever runs the server for more."
        )


def bytes_in_use() -> int:
    """Return the resident memory of the server and its training processes."""
    server, n_bytes = psutil.Process(), 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.Error):
            n_bytes += process.memory_info().rss
    return n_bytes


def give_back() -> None:
    """Release the freed memory that Python and Arrow keep until they are asked for it."""
    gc.collect()
    pa.default_memory_pool().release_unused()


def _require(n_bytes: int) -> None:
    """Raise `NoRoom` unless this many more bytes fit in the budget."""
    if bytes_in_use() + n_bytes > memory_budget():
        give_back()
        if bytes_in_use() + n_bytes > memory_budget():
            raise NoRoom


@contextmanager
def _reserved(n_bytes: int) -> Iterator[None]:
    """Reserve memory for the block, so that files that arrive together do not count on the same."""
    global _n_reserved
    with _lock:
        _require(_n_reserved + n_bytes)
        _n_reserved += n_bytes
    try:
        yield
    finally:
        with _lock:
            _n_reserved -= n_bytes


@contextmanager
def room_to_read(data: object) -> Iterator[None]:
    """Reserve the memory that reading a file needs.

    The budget is checked afterwards too, because a compressed file can make a huge table.
    """
    with _reserved(READING_FACTOR * len(data) if isinstance(data, bytes) else 0):
        yield
    pa.default_memory_pool().release_unused()
    _require(0)


def received(file: UploadedFile) -> bytes:
    """Return an upload's content, or raise `NoRoom` if it was discarded on arrival."""
    if file.type == REFUSED:
        raise NoRoom
    return file.getvalue()


def _stand_in_upload(scope: Scope) -> tuple[Scope, Receive]:
    """Return a request that carries an empty file of the type REFUSED in place of the real one.

    `received` then explains the refusal. An HTTP error would show as a bare status code.
    """
    body = (
        '--token\r\nContent-Disposition: form-data; name="file"; filename="The file"\r\n'
        f"Content-Type: {REFUSED}\r\n\r\n\r\n--token--\r\n"
    )
    headers = Headers(scope=scope).mutablecopy()
    headers["content-type"] = "multipart/form-data; boundary=token"
    headers["content-length"] = str(len(body))

    async def receive() -> Message:
        return {"type": "http.request", "body": body.encode()}

    return {**scope, "headers": headers.raw}, receive


def uploads_within_budget(app: ASGIApp) -> ASGIApp:
    """Wrap the app so that an upload is discarded as it arrives, if there is no room to read it."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        with ExitStack() as room:
            if is_upload(scope):
                n_bytes = int(Headers(scope=scope).get("content-length", 0))
                try:
                    room.enter_context(_reserved((1 + READING_FACTOR) * n_bytes))
                except NoRoom:
                    async for _ in Request(scope, receive).stream():
                        pass
                    scope, receive = _stand_in_upload(scope)
            await app(scope, receive, send)

    return checked
