"""Small workbooks of each format. Each has a cover sheet, and then "Data" with the given rows.

`merged` is the first and last row and the column of one merged cell, counted from 0.
"""

import io
import struct
import zipfile
from dataclasses import dataclass
from datetime import timedelta

import openpyxl
import xlwt


@dataclass
class Formatted:
    number: float
    number_format: str


def cells_of(rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if isinstance(cell, Formatted):
                yield row, column, cell.number, cell.number_format
            elif cell is not None:
                yield row, column, cell, "General"


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(rows, merged=None):
    book = openpyxl.Workbook()
    book.active.title = "Cover"
    sheet = book.create_sheet("Data")
    for row, column, value, number_format in cells_of(rows):
        sheet.cell(row + 1, column + 1, value).number_format = number_format
    if merged:
        top, bottom, column = (at + 1 for at in merged)
        sheet.merge_cells(start_row=top, end_row=bottom, start_column=column, end_column=column)
    return saved(book)


def xls(rows, merged=None):
    book = xlwt.Workbook()
    book.add_sheet("Cover")
    sheet = book.add_sheet("Data")
    for row, column, value, number_format in cells_of(rows):
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=number_format))
    if merged:
        top, bottom, column = merged
        sheet.merge(top, bottom, column, column)
    return saved(book)


def ods(rows, merged=None, n_repeats=1):
    def cell(value, row, column):
        tag = "table:table-cell"
        if merged and column == merged[2] and merged[0] <= row <= merged[1]:
            if row > merged[0]:
                return "<table:covered-table-cell/>"
            tag += f' table:number-rows-spanned="{merged[1] - row + 1}"'
        if value is None:
            return f"<{tag}/>"
        if isinstance(value, str):
            return f'<{tag} office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        if isinstance(value, timedelta):
            minutes, seconds = divmod(int(value.total_seconds()), 60)
            span = f"PT{minutes // 60}H{minutes % 60:02}M{seconds:02}S"
            return f'<{tag} office:value-type="time" office:time-value="{span}"/>'
        kind = "float"
        if isinstance(value, Formatted):
            kind = "percentage" if value.number_format.endswith("%") else kind
            value = value.number
        return f'<{tag} office:value-type="{kind}" office:value="{value}"/>'

    body = "".join(
        f'<table:table-row table:number-rows-repeated="{n_repeats}">'
        + "".join(cell(value, row, column) for column, value in enumerate(values))
        + "</table:table-row>"
        for row, values in enumerate(rows)
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": "<office:document-content><office:body><office:spreadsheet>"
            '<table:table table:name="Cover"></table:table>'
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def xlsb(rows, merged=None):
    """The record numbers are those of [MS-XLSB] 2.3."""

    def record(kind, body=b""):
        in_seven_bits = [kind] if kind < 128 else [kind % 128 + 128, kind // 128]
        return bytes([*in_seven_bits, len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def links(kind, **targets):
        kind = f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"
        each = (f'<Relationship Id="{n}" Type="{kind}" Target="{t}"/>' for n, t in targets.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    def sheet(cells, after=b""):
        return record(148, bytes(16)) + record(145) + cells + record(146) + after + record(130)

    def styles(begin, ids):
        each = (record(47, struct.pack("<HH12x", 0, format_id)) for format_id in ids)
        return record(begin, struct.pack("<I", len(ids))) + b"".join(each) + record(begin + 1)

    format_ids, spelt, cells = {"General": 0, "0%": 9}, [], b""
    for row, column, value, number_format in cells_of(rows):
        if number_format not in format_ids:
            format_ids[number_format] = own_id = 164 + len(spelt)
            spelt.append(record(44, struct.pack("<H", own_id) + text(number_format)))
        place = struct.pack("<II", column, list(format_ids).index(number_format))
        cells += record(0, struct.pack("<I13x", row))
        if isinstance(value, str):
            cells += record(6, place + text(value))
        else:
            cells += record(5, place + struct.pack("<d", value))
    merges = record(176, struct.pack("<4I", *merged, merged[2])) if merged else b""
    titles = (record(156, struct.pack("<II", 0, 1) + text(t) + text(t)) for t in ("Cover", "Data"))
    formats = record(615, struct.pack("<I", len(spelt))) + b"".join(spelt)
    formats += styles(626, [0]) + styles(617, format_ids.values())
    return zipped(
        {
            "_rels/.rels": links("officeDocument", Book="xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": links(
                "worksheet", Cover="worksheets/2.bin", Data="worksheets/1.bin"
            ),
            "xl/workbook.bin": b"".join(titles) + record(144) + record(157, bytes(26)),
            # A workbook with no formats need not have this part.
            **({"xl/styles.bin": formats} if len(format_ids) > 1 else {}),
            "xl/worksheets/1.bin": sheet(cells, merges),
            "xl/worksheets/2.bin": sheet(b""),
        }
    )
