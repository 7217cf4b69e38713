"""A SAS data set of one numeric column, x. No library in Python writes the format."""

import struct

PAGE_BYTES = 1024
MAGIC = bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
DATA_PAGE, HAS_DELETED_ROWS = 0x100, 0x80


def block(size, *fields):
    """Zeros, but for each field: its offset, its layout and its values."""
    data = bytearray(size)
    for offset, layout, *values in fields:
        struct.pack_into(f"<{layout}", data, offset, *values)
    return data


def sas7bdat(values, deleted, encoding_code=20):
    """It has 32-bit offsets, a page of metadata and a page of rows. `deleted` is below 8.

    SAS numbers its encodings: 20 is UTF-8, and 68 is Windows-1258.
    """
    n_rows = len(values)
    header = block(
        1024,
        (0, "32s", MAGIC),
        (32, "8B", 0x22, 0x22, 0, 0x22, 0x22, 1, 2, ord("1")),
        (70, "B", encoding_code),
        (196, "3I", 1024, PAGE_BYTES, 2),
        (216, "8s", b"9.0401M0"),
    )
    subheaders = [
        block(480, (0, "I", 0xF7F7F7F7), (20, "3I", 8, n_rows, 1), (36, "I", 1), (60, "I", n_rows)),
        block(12, (0, "2I", 0xF6F6F6F6, 1)),
        block(48, (0, "IH", 0xFFFFFFFD, 36), (36, "s", b"x")),
        block(28, (0, "IH", 0xFFFFFFFF, 16), (12, "3H", 0, 32, 1)),
        block(32, (0, "IH", 0xFFFFFFFC, 20), (12, "2IHB", 0, 8, 0, 1)),
        block(52, (0, "I", 0xFFFFFBFE)),
    ]
    metadata, start = block(PAGE_BYTES, (16, "3H", 0, 6, 6)), PAGE_BYTES
    for position, subheader in enumerate(subheaders):
        start -= len(subheader)
        metadata[start : start + len(subheader)] = subheader
        struct.pack_into("<2I", metadata, 24 + 12 * position, start, len(subheader))
    rows = block(
        PAGE_BYTES,
        (16, "2H", DATA_PAGE | HAS_DELETED_ROWS, n_rows),
        (24, f"{n_rows}dB", *values, 0x80 >> deleted),
    )
    return bytes(header + metadata + rows)
