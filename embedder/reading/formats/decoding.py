"""Bytes to text: chardet names the encoding, and Python decodes."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import islice

from embedder import limits
from embedder.errors import EmbedderError
from embedder.reading.formats.sources import Source
from embedder.reading.options import refusal

BLOCK_BYTES = 2**22
CUT_CHARACTER = "\ufffd"
_LONGEST_LINE = 2**23
_MOST_GUESSES = 4
_MOST_WORDS = 5
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def guess_encodings(source: Source, remembered: str | None) -> dict[str, list[str]]:
    """The likeliest encodings that read the file differently, with the words that they affect.

    Unicode is certain, and has no such words. For new rows its only rival is the run's encoding.
    """
    import chardet
    from chardet.registry import lookup_encoding

    with source.unpacked() as file:
        head = data = file.read(BLOCK_BYTES)
        # ASCII is alike in every encoding, so a file of many pieces is judged by the first other.
        while data and data.isascii():
            data = file.read(BLOCK_BYTES)
    known = lookup_encoding(remembered or "utf-8") or "utf-8"
    only = None if known in _UNICODE else [*_UNICODE, known]
    found = chardet.detect_all(
        data or head,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.ALL if only else chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) or chardet.DEFAULT_MAX_BYTES,
        include_encodings=only,
    )
    if found[0]["encoding"] is None:
        fact = f"{source.name} holds binary data, not a table. Save it as CSV, .xlsx or Parquet."
        raise refusal(fact, encoding="If it is text, set the encoding")
    names = [str(guess["encoding"]).lower().replace("ascii", "utf-8") for guess in found]
    if names[0] in _UNICODE:
        return {names[0]: []}
    lines = islice(re.finditer(rb"(?m)^[^\n\x80-\xff]*+[\x80-\xff].*", data), 200)
    shown = b"\n".join(line[0][:2_000] for line in lines)
    by_words: dict[tuple[str, ...], str] = {}
    for name in names:
        cells = dict.fromkeys(re.split('[,;|\t\r\n"]', shown.decode(name, "replace")))
        words = [cell.strip() for cell in cells if not cell.isascii()]
        by_words.setdefault(tuple(words), name)
    return {
        name: list(words[:_MOST_WORDS]) for words, name in islice(by_words.items(), _MOST_GUESSES)
    }


def decoded(source: Source, encoding: str) -> Iterator[str]:
    """Yield blocks of whole lines, with every kind of line ending as a line feed."""
    decoder = codecs.getincrementaldecoder(encoding)()
    newlines, text = io.IncrementalNewlineDecoder(None, translate=True), ""
    with source.unpacked() as file:
        while data := file.read(BLOCK_BYTES):
            if end := text.rfind("\n") + 1:
                yield text[:end]
                text = text[end:]
            if len(text) > _LONGEST_LINE:
                raise EmbedderError(
                    f"The limit is {limits.MAX_CELL_CHARACTERS:,} characters in a cell, and "
                    f"{source.name} has a line of over {_LONGEST_LINE:,}. Put each row on its own."
                )
            try:
                text += newlines.decode(decoder.decode(data))
            except UnicodeError:
                fact = f"{source.name} has bytes that are not {encoding} text."
                raise refusal(fact, encoding="Save it as UTF-8, or set the encoding") from None
    # A file that breaks off inside a character loses only its last row.
    yield text + newlines.decode(CUT_CHARACTER if decoder.getstate()[0] else "", final=True)
