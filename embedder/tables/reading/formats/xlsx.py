"""Finds what calamine leaves out of an .xlsx workbook, by searching its XML.

Parsing each cell in Python takes ten times as long as calamine does. Nearly every program writes a
cell as `<c r="B7" s="3">`, its place and then its style, so patterns can find the few that matter.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.compute as pc

from embedder.base import limits
from embedder.tables.reading.formats.formatting import PADDED_FORMAT, PERCENT_FORMAT, Formatting
from embedder.tables.reading.formats.sources import Source

_CHUNK_BYTES = 2**22
_LONGEST_ROW = 2**25
# It matches every cell, and gives an empty place for one that is written in another way.
_PLACE = re.compile(rb'<c(?: r="([A-Z]{1,3}[0-9]{1,7})"|[\s/>])')
_UNUSUAL = (
    re.compile(rb":c[\s/>]"),
    # This is UTF-16.
    re.compile(rb"\x00"),
    # calamine would round such a whole number to a float.
    re.compile(rb"<v>-?[0-9]{16,}<"),
)
# calamine takes a date before 1900 for a time of day, and one after 9999 for a number.
_FAR_DATE = rb' s="(?:%b)"[^>]*>(?:<f[^<]*(?:</f>)?)?<v>(?:-|[0-9]{7}|[0-9.]+[eE]\+?[0-9])'
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):\1([0-9]{1,7})"')
_UNSAVED_FORMULA = re.compile(
    rb'c r="([A-Z]+[0-9]+)"(?![^>]*t="str")[^>]*><(?:x:)?f\b[^>]*(?:/>|>[^<]*</(?:x:)?f>)'
    rb"(?:<(?:x:)?v ?(?:/>|></(?:x:)?v>))?</"
)


@dataclass
class Survey:
    """A sheet's formatting, and whether calamine can read the sheet.

    `suits_calamine` is true if the patterns see every cell and the sheet's span is within the
    limits. calamine creates every cell of that span at once, the empty ones too.
    """

    formatting: Formatting = field(default_factory=Formatting)
    suits_calamine: bool = True


def survey_sheet(source: Source, title: str) -> Survey:
    """Scan a sheet's XML for number formats, merged cells and formulas with no saved value."""
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils import column_index_from_string

    def column_of(letters: bytes) -> int:
        return column_index_from_string(letters.decode()) - 1

    survey, height, width = Survey(), 0, 0
    formatting = survey.formatting
    with source.archive() as archive:
        formats = _number_formats(archive)
        styles = {
            style: code
            for style, code in formats.items()
            if PERCENT_FORMAT.match(code) or PADDED_FORMAT.fullmatch(code)
        }
        dated = [style for style, code in formats.items() if is_date_format(code)]
        unusual = [*_UNUSUAL, re.compile(_FAR_DATE % b"|".join(dated))] if dated else _UNUSUAL
        styled = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>]*?\ss=["\'](%b)["\']' % b"|".join(styles))
        # A cell that names no style has the first.
        survey.suits_calamine = b"0" not in styles
        for text in _whole_rows(archive, _sheet_part(archive, title)):
            if b"mergeCell" in text:
                merged = _MERGED_DOWN.findall(text)
                formatting.merged += [(column_of(c), int(a) - 1, int(b) - 1) for c, a, b in merged]
            if b"<f" in text or b"<x:f" in text:
                formatting.unsaved += map(bytes.decode, _UNSAVED_FORMULA.findall(text))
            places = _PLACE.findall(text) if survey.suits_calamine else []
            if not all(places) or any(pattern.search(text) for pattern in unusual):
                survey.suits_calamine = False
            elif places:
                n_rows, columns = _span(places)
                height, width = max(height, n_rows), max(width, max(map(column_of, columns)) + 1)
                survey.suits_calamine = height * width <= limits.MAX_SHEET_CELLS
                position = {letters: column_of(letters) for letters in columns}
                for letters, row, style in styled.findall(text) if styles else ():
                    formatting.number_formats[position[letters]][int(row) - 1] = styles[style]
    return survey


def _span(places: list[bytes]) -> tuple[int, list[bytes]]:
    """Return the last row of these cell addresses, and their columns' letters."""
    texts = pa.array(places, pa.string())
    rows = pc.ascii_ltrim(texts, "ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pa.int32())
    columns = pc.ascii_rtrim(texts, "0123456789").unique().cast(pa.binary())
    return pc.max(rows).as_py(), columns.to_pylist()


def _whole_rows(archive: ZipFile, part: str) -> Iterator[bytes]:
    """Yield the sheet's XML in pieces, each of which ends with a row if it can."""
    rest = b""
    with archive.open(part) as file:
        while chunk := file.read(_CHUNK_BYTES):
            text = rest + chunk
            end = text.rfind(b"row>") + 1
            if not end and len(text) > _LONGEST_ROW:
                end = text.rfind(b">") + 1 or len(text)
            yield text[:end]
            rest = text[end:]
    yield rest


def _number_formats(archive: ZipFile) -> dict[bytes, str]:
    """Return each style's number format, keyed by the style's position as a cell writes it."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    if (part := _part_named(archive, "xl/styles.xml")) is None:
        return {}
    root = ElementTree.fromstring(archive.read(part))
    formats = {str(format_id): code for format_id, code in BUILTIN_FORMATS.items()} | {
        element.get("numFmtId", ""): element.get("formatCode", "")
        for element in root.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (formats.get(xf.get("numFmtId", ""), "") for xf in root.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % position: code for position, code in enumerate(used)}


def _sheet_part(archive: ZipFile, title: str) -> str:
    """Return the path in the archive of the sheet with this title."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.get("Target", "") for link in links if link.get("Id") == link_id)
    path = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    return _part_named(archive, path) or path


def _part_named(archive: ZipFile, path: str) -> str | None:
    return next((name for name in archive.namelist() if name.lower() == path.lower()), None)
