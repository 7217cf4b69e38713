"""The choices that a user can make about how a file is read."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field, NonNegativeInt

from embedder.errors import EmbedderError
from embedder.records import OpenRecord

SEPARATOR_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
DATE_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SPELLED_SEPARATORS = {name: mark for mark, name in SEPARATOR_NAMES.items()} | {"\\t": "\t"}


class AmbiguousColumn(EmbedderError):
    """A column has two readings, and nothing in the file says which is meant."""


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out. `header_row` counts lines from 1; 0 says there is no header."""

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.separator is not None:
            mark = _SPELLED_SEPARATORS.get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
                raise EmbedderError(
                    f"The separator must be one ASCII character other than a quote, "
                    f"not {self.separator!r}. Try comma, semicolon, tab or pipe (--separator)."
                )
            object.__setattr__(self, "separator", mark)
        if self.header_row is not None and self.header_row < 0:
            raise EmbedderError(
                f"The header row is a line number from 1, or 0 for none, not {self.header_row}."
            )
        if self.decimal not in (None, ".", ","):
            raise EmbedderError(f'The decimal mark is "." or ",", not {self.decimal!r}.')
        if self.date_order not in (None, *DATE_ORDER_NAMES):
            raise EmbedderError(f"The date order is dmy, mdy or ymd, not {self.date_order!r}.")


class Remembered(OpenRecord):
    """How a run's table was read, without any of its cells. The forms go by column."""

    encoding: str | None = None
    separator: str | None = Field(None, pattern=r'^[^"\r\n\x00]$')
    header_row: NonNegativeInt | None = None
    decimal: dict[str, Literal[".", ","]] = Field(default_factory=dict)
    date_order: dict[str, Literal["dmy", "mdy", "ymd"]] = Field(default_factory=dict)
    sheet: str | None = None
    keep_case: bool = False
    columns: tuple[str, ...] = ()


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise EmbedderError(
            f"{encoding!r} is not a known text encoding. "
            "Try utf-8, utf-16, windows-1252, cp932 or gb18030 (--encoding)."
        ) from None
