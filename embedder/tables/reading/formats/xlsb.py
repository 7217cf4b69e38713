"""Reads the formatting of an .xlsb workbook, for which no maintained library gives number formats.

Its parts are streams of records, each with a type, a size and a body. The types and the layouts of
the bodies are those of Microsoft's specification, [MS-XLSB].
"""

import struct
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from embedder.tables.reading.formats.formatting import PERCENT_FORMAT, Formatting, FormattingOf
from embedder.tables.reading.formats.sources import Source

_ROW, _NUMBER_FORMAT, _STYLE, _SHEET, _MERGED_CELLS, _CELL_STYLES_BEGIN = 0, 44, 47, 156, 176, 617
# These records hold a short number, a full one, and the result of a formula.
_NUMBER_CELLS = (2, 5, 9)
# These are "0%" and "0.00%", which a file need not spell out.
_BUILT_IN_PERCENT_FORMATS = (9, 10)


def xlsb_formatting(source: Source) -> FormattingOf:
    def formatting_of(title: str) -> Formatting:
        formatting, row = Formatting(), 0
        with source.archive() as archive:
            percent_styles = _percent_styles(archive)
            for kind, body in _records(archive, _sheet_parts(archive)[title]):
                if kind == _ROW:
                    (row,) = struct.unpack_from("<I", body)
                elif kind in _NUMBER_CELLS:
                    column, style = struct.unpack_from("<IH", body)
                    if style in percent_styles:
                        formatting.add_percentages([(row, column)])
                elif kind == _MERGED_CELLS:
                    top, bottom, left, right = struct.unpack_from("<4I", body)
                    if left == right:
                        formatting.merged.append((left, top, bottom))
        return formatting

    return formatting_of


def _percent_styles(archive: ZipFile) -> set[int]:
    """Return the styles that show a percentage.

    A cell names its style by position, and a style names its number format by an id.
    """
    is_percent = dict.fromkeys(_BUILT_IN_PERCENT_FORMATS, True)
    format_ids: list[int] = []
    for kind, body in _records(archive, "xl/styles.bin"):
        if kind == _NUMBER_FORMAT:
            (format_id,) = struct.unpack_from("<H", body)
            is_percent[format_id] = bool(PERCENT_FORMAT.match(_text(body, 2)[0]))
        elif kind == _CELL_STYLES_BEGIN:
            # Those before it are the named styles, which cells do not count.
            format_ids.clear()
        elif kind == _STYLE:
            format_ids += struct.unpack_from("<H", body, 2)
    return {style for style, format_id in enumerate(format_ids) if is_percent.get(format_id)}


def _sheet_parts(archive: ZipFile) -> dict[str, str]:
    """Return the path of each sheet in the archive, by its title."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.bin.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    parts = {}
    for kind, body in _records(archive, "xl/workbook.bin"):
        if kind == _SHEET:
            link_id, end = _text(body, 8)
            target = targets.get(link_id, "").removeprefix("/xl/")
            parts[_text(body, end)[0]] = f"xl/{target}"
    return parts


def _records(archive: ZipFile, part: str) -> Iterator[tuple[int, bytes]]:
    """Yield the type and body of each record in a part of the archive.

    A part may be absent, as the styles may, and its name may be in any letter case.
    """
    names = {name.casefold(): name for name in archive.namelist()}
    data = archive.read(names[part.casefold()]) if part.casefold() in names else b""
    offset = 0
    while offset < len(data):
        kind, offset = _whole_number(data, offset)
        size, offset = _whole_number(data, offset)
        yield kind, data[offset : offset + size]
        offset += size


def _whole_number(data: bytes, offset: int) -> tuple[int, int]:
    """Return the variable-length integer at `offset`, and where it ends.

    Each byte gives seven bits, and its eighth says that another byte follows.
    """
    number = 0
    for shift in (0, 7, 14, 21):
        number |= (data[offset] & 0x7F) << shift
        offset += 1
        if data[offset - 1] < 0x80:
            break
    return number, offset


def _text(body: bytes, offset: int) -> tuple[str, int]:
    """Return the text at `offset`, and where it ends. A length of -1 stands for no text."""
    (length,) = struct.unpack_from("<i", body, offset)
    end = offset + 4 + 2 * max(length, 0)
    return body[offset + 4 : end].decode("utf-16-le", "replace"), end
