"""The options with which a user controls reading, and the record of them that a run keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field, NonNegativeInt

from embedder.base.notes import Note, Remedy
from embedder.base.records import OpenRecord, Record
from embedder.errors import EmbedderError

SEPARATOR_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
# The usual encodings besides Unicode, with what they are used for. Any other can be named too.
ENCODING_NAMES = {
    "windows-1252": "Western European",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "simplified Chinese",
    "big5": "traditional Chinese",
    "mac-roman": "older Macs",
    "cp850": "MS-DOS",
}
DATE_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
LAYOUT_NAMES = {
    "table": "A row for each case",
    "wide": "A column for each period",
    "baskets": "A basket on each line",
}
_SPELLED_SEPARATORS = {name: mark for mark, name in SEPARATOR_NAMES.items()} | {"\\t": "\t"}


def refusal(fact: str, **actions: str) -> EmbedderError:
    """Build an error that a read option may resolve.

    Each keyword names an option, and its value tells the user what to do about it.
    """
    return EmbedderError(Note(fact, "unreadable", *map(Remedy, actions.values(), actions)))


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        fact = f"{name!r} is not a known text encoding."
        raise refusal(fact, encoding="Try utf-8, windows-1252, cp932 or gb18030") from None


class Origin(OpenRecord):
    """The database `table` or `query` that the rows came from. It never holds a password.

    The database is at `url`, or is a `connection` that a server offers by name. If both are None,
    it was an uploaded file.
    """

    url: str | None = None
    connection: str | None = None
    table: str | None = None
    query: str | None = None


class Magnitude(Record):
    """The typical size of a column's numbers, as the rounded mean and deviation of their log10.

    `in_percent` says that the numbers had percent signs, with at least `decimals` decimal places.
    `is_share` says that none was above 100%, or above 1 if they had no signs.
    """

    in_percent: bool
    log_mean: float = Field(ge=-400, le=400)
    log_spread: float = Field(ge=0, le=400)
    is_share: bool
    decimals: int = Field(default=0, ge=0, le=15)


class ReadingRules(OpenRecord):
    """A switch for each reading rule that a run may have been trained without.

    A model must get new rows in the form that it learnt, so a run that was trained without a rule
    also predicts without it. A table to train on is always read with every rule on.
    """

    # Choose the century of two-digit years from the column. If off, 58 is always 2058.
    infer_century: bool = True
    # Read an .xlsx cell as it is shown. If off, 5% is the stored 0.05.
    xlsx_number_formats: bool = True
    # Do the same for .xls, .xlsb and .ods.
    other_number_formats: bool = True
    # Repeat a merged label in each of its rows. If off, these two formats leave the rest blank.
    ods_xlsb_merged_cells: bool = True
    # Turn the group headings among the rows into columns. If off, they are rows.
    group_headings: bool = True
    # Refuse a file in which a second table follows the first.
    refuse_several_tables: bool = True
    # Keep the decimal marks and date orders that a `Table` has settled when a run is given it.
    keep_settled_forms: bool = True
    # Keep 250 and 250.0 apart among codes such as V58.61. If off, they are one label.
    dotted_codes: bool = True
    # Take summer time for the run's own clock. If off, it is another time zone.
    summer_time: bool = True
    # Make columns of nested JSON objects. If off, an object or list is text, as Python writes it.
    nested_json: bool = True
    # Keep a partly labelled SPSS or Stata column numeric. If off, each label replaces its number.
    partial_value_labels: bool = True
    # Read SAS data sets with pyreadstat. If off, pandas gives a time of day as a number of seconds.
    sas_by_pyreadstat: bool = True
    # Convert all date formats of a SAS transport file. If off, only those that pyreadstat knows.
    sas_transport_dates: bool = True
    # Read MySQL's TIME as text such as 08:35:00. If off, it is a number of seconds.
    mysql_times: bool = True
    # Read .xlsx with calamine. If off, openpyxl reads it, and a few odd dates and texts differ.
    xlsx_by_calamine: bool = True
    # Read a carriage return in an .xlsx cell as a line feed.
    xlsx_line_breaks: bool = True
    # Fill down a pivot table's labels, and turn its groups into a column.
    pivot_tables: bool = True


class Remembered(OpenRecord):
    """The record of how a run's table was read, so that new rows can be read alike.

    It holds none of the table's cells. The dictionaries are keyed by column. `local_zones` are the
    zones with summer time that a column's offsets fitted. `dotted_codes` are the columns in which
    250 and 250.0 are different labels. `rules` are the reading rules that the run was trained
    under.
    """

    encoding: str | None = None
    separator: str | None = Field(default=None, pattern=r'^[^"\r\n\x00]$')
    header_row: NonNegativeInt | None = None
    decimal: dict[str, Literal[".", ","]] = Field(default_factory=dict)
    date_order: dict[str, Literal["dmy", "mdy", "ymd"]] = Field(default_factory=dict)
    sheet: str | None = None
    keep_case: bool = False
    missing: tuple[str, ...] = ()
    bad_cells: Literal["error", "blank"] | None = None
    merge_punctuation: bool = False
    century: dict[str, Literal["past", "near", "ahead"]] = Field(default_factory=dict)
    totals: Literal["keep", "drop"] | None = None
    layout: Literal["table", "wide", "baskets"] | None = None
    split: tuple[str, ...] = ()
    fill_down: tuple[str, ...] = ()
    zone: dict[str, str] = Field(default_factory=dict)
    local_zones: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    magnitude: dict[str, Magnitude] = Field(default_factory=dict)
    dotted_codes: tuple[str, ...] = ()
    value_labels: dict[str, Literal["categories", "numbers"]] = Field(default_factory=dict)
    columns: tuple[str, ...] = ()
    origin: Origin | None = None
    rules: ReadingRules = Field(default_factory=ReadingRules)


@dataclass(frozen=True)
class ReadOptions:
    """The user's choices on how to read a source, which `read_table` describes.

    An option that is None is inferred from the content.
    """

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    keep_case: bool = False
    missing: Sequence[str] = ()
    bad_cells: str | None = None
    merge_punctuation: bool = False
    table: str | None = None
    query: str | None = None
    totals: str | None = None
    layout: str | None = None
    split: Sequence[str] = ()
    fill_down: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("missing", "split", "fill_down"):
            texts = getattr(self, name)
            texts = texts if isinstance(texts, list | tuple | set) else [texts]
            object.__setattr__(self, name, tuple(dict.fromkeys(map(str, texts))))
        if self.layout not in (None, *LAYOUT_NAMES):
            raise EmbedderError(f"The layout is table, wide or baskets, not {self.layout!r}.")
        if self.bad_cells not in (None, "error", "blank"):
            raise EmbedderError(f'Bad cells are an "error" or "blank", not {self.bad_cells!r}.')
        if self.totals not in (None, "keep", "drop"):
            raise EmbedderError(f'Doubtful totals are to "keep" or "drop", not {self.totals!r}.')
        if self.encoding is not None:
            check_encoding(self.encoding)
        if self.separator is not None:
            mark = _SPELLED_SEPARATORS.get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
                fact = f"The separator is one ASCII character other than a quote, not {mark!r}."
                raise refusal(fact, separator="Try comma, semicolon, tab or pipe")
            object.__setattr__(self, "separator", mark)
        if (line := self.header_row or 0) < 0:
            raise EmbedderError(f"The header row is a line from 1, or 0 for none, not {line}.")
        if self.decimal not in (None, ".", ","):
            raise EmbedderError(f'The decimal mark is "." or ",", not {self.decimal!r}.')
        if self.date_order not in (None, *DATE_ORDER_NAMES):
            raise EmbedderError(f"The date order is dmy, mdy or ymd, not {self.date_order!r}.")

    @property
    def reshapes(self) -> bool:
        return self.layout in ("wide", "baskets") or bool(self.split or self.fill_down)

    def following(self, earlier: "Remembered | ReadOptions") -> "ReadOptions":
        """Return these options, filled in from `earlier` for choices that no file can decide."""
        chosen: tuple[str, ...] = (
            "keep_case",
            "missing",
            "bad_cells",
            "merge_punctuation",
            "totals",
        )
        chosen += ("layout", "split", "fill_down")
        return replace(self, **{n: getattr(self, n) or getattr(earlier, n) for n in chosen})
