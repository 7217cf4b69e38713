"""Decodes a file's bytes to text, in an encoding that chardet detects."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from embedder.base import limits
from embedder.base.notes import Note, Remedy
from embedder.base.text import listed
from embedder.errors import EmbedderError
from embedder.tables.reading.formats.sources import Source
from embedder.tables.reading.options import ENCODING_NAMES, check_encoding, refusal

BLOCK_BYTES = 2**22
CUT_CHARACTER = "\ufffd"
_LONGEST_LINE = 2**23
_SAMPLE_CELLS = 5
_CONTROLS = frozenset([*range(0x01, 0x09), *range(0x0E, 0x20)])
_MOST_KINDS_OF_CONTROL = 3
_UNICODE = re.compile(r"(?i)ascii|utf[-_ ]?(8|16|32).*")


@dataclass(frozen=True)
class Encoding:
    """A text encoding. If it is a guess, `sample` has cells that another would read differently."""

    name: str
    sample: tuple[str, ...] | None = None

    def notes(self) -> list[Note]:
        """Return the note on a guess. It quotes the file, so it must never be stored in a run."""
        if self.sample is None:
            return []
        fact = f"The file is not Unicode, so {self.name} is a guess."
        fact += f" It gives {listed(self.sample)}." if self.sample else ""
        others = [f"{name} for {use}" for name, use in ENCODING_NAMES.items() if name != self.name]
        action = f"If that looks wrong, read it with another encoding: {', '.join(others)}"
        return [Note(fact, "encoding-guess", Remedy(action, "encoding"))]


def find_encoding(source: Source, remembered: str | None) -> Encoding:
    """Detect the encoding of a text file.

    Unicode can be recognised for certain. Other text is taken to be in the encoding that a run has
    `remembered`, or else in the one that chardet guesses.
    """
    import chardet

    with source.unpacked() as file:
        head = block = file.read(BLOCK_BYTES)
        # ASCII says nothing about the encoding, so chardet gets the first block that has more.
        while block and block.isascii():
            block = file.read(BLOCK_BYTES)
    data = block or head
    earlier = remembered if remembered and not _UNICODE.fullmatch(remembered) else None
    # A run's encoding may be any, even one such as UTF-7 that would otherwise pass for ASCII.
    era = chardet.EncodingEra.ALL if earlier else chardet.EncodingEra.MODERN_WEB
    detected = chardet.detect(data, encoding_era=era, max_bytes=BLOCK_BYTES)["encoding"]
    # chardet calls text binary if one byte in a hundred is a control character, such as Ctrl-Z.
    # Binary data has many kinds of them.
    if detected is None and len(_CONTROLS.intersection(data)) <= _MOST_KINDS_OF_CONTROL:
        text = data.translate(None, bytes(_CONTROLS))
        detected = chardet.detect(text, encoding_era=era, max_bytes=BLOCK_BYTES)["encoding"]
    if detected is None:
        fact = f"{source.name} holds binary data, not a table. Save it as CSV, .xlsx or Parquet."
        raise refusal(fact, encoding="If it is text, set the encoding")
    name = detected.lower()
    if _UNICODE.fullmatch(name):
        return Encoding("utf-8" if name == "ascii" else name)
    check_encoding(name := earlier or name)
    cells = re.split('[,;|\t\r\n"]', data.decode(name, "replace"))
    sample = tuple(dict.fromkeys(cell.strip() for cell in cells if not cell.isascii()))
    return Encoding(name, sample[:_SAMPLE_CELLS])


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
