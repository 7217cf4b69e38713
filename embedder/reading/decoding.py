"""Bytes to text: chardet names the encoding, and Python decodes."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from embedder.errors import EmbedderError
from embedder.reading.sources import Source, check_unpacked_size

_CHUNK_BYTES = 2**20
# A few Western accents score higher in these than in Windows-1252, which is far more common.
_MISTAKEN_FOR_WESTERN = ["cp1257", "cp1258"]
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
CUT_CHARACTER = "\ufffd"
# What Python's codecs report only at the very end of a file.
_CUT_SHORT = ("unexpected end of data", "incomplete multibyte sequence", "truncated data")


def _mark_a_cut(error: UnicodeError) -> tuple[str, int]:
    """A file that breaks off inside a character loses only its last row."""
    if isinstance(error, UnicodeDecodeError) and error.reason in _CUT_SHORT:
        return CUT_CHARACTER, len(error.object)
    raise error


codecs.register_error("embedder-cut", _mark_a_cut)


def telling_bytes(source: Source, *, limited: bool) -> bytes:
    """A small file whole; of a large one, the lines beyond ASCII, wherever they are."""
    if limited and source.format() == "zip":
        with source.archive() as archive:
            check_unpacked_size(source.name, source.only_table(archive).file_size)
    with source.unpacked() as file:
        head = file.read(_CHUNK_BYTES)
        source.check_is_text(head[:1024])
        if len(head) < _CHUNK_BYTES:
            return head
        sample = bytearray(head if b"\0" in head else b"")
        chunk, n_bytes = head, 0
        while chunk and (limited or len(sample) < _CHUNK_BYTES):
            chunk += file.readline(_CHUNK_BYTES)
            n_bytes += len(chunk)
            if limited:
                check_unpacked_size(source.name, n_bytes)
            if len(sample) < _CHUNK_BYTES and not chunk.isascii():
                sample += b"".join(line for line in chunk.splitlines(True) if not line.isascii())
            chunk = file.read(_CHUNK_BYTES)
        return bytes(sample) or head


def detect_encoding(source: Source, sample: bytes, remembered: str | None) -> str:
    import chardet

    legacy = _legacy_candidates(remembered)
    found = chardet.detect(
        sample,
        max_bytes=max(len(sample), 1),
        encoding_era=chardet.EncodingEra.ALL if legacy else chardet.EncodingEra.MODERN_WEB,
        include_encodings=[*_UNICODE, "ascii", *legacy] if legacy else None,
        exclude_encodings=None if legacy else _MISTAKEN_FOR_WESTERN,
    )["encoding"]
    if found is None:
        raise EmbedderError(
            f"{source.name} holds binary data, not a table that can be read. Save the table as "
            "CSV, .xlsx or Parquet, or set the encoding (--encoding) if it is text."
        )
    return "utf-8" if found == "ascii" else found.lower()


def _legacy_candidates(remembered: str | None) -> list[str]:
    from chardet.registry import lookup_encoding

    known = lookup_encoding(remembered) if remembered else None
    return [] if known is None or known.startswith(("utf", "ascii")) else [known]


@contextmanager
def open_text(source: Source, encoding: str) -> Iterator[TextIO]:
    """The text, with every kind of line ending as a line feed."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with source.unpacked() as file:
        try:
            yield io.TextIOWrapper(file, encoding=codec, errors="embedder-cut")
        except UnicodeError:
            raise EmbedderError(
                f"{source.name} has bytes that are not {encoding} text. Set the encoding "
                "(--encoding), or save the file again as UTF-8."
            ) from None
