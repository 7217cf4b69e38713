"""Opens and unpacks the bytes of a source, and recognises its format by its first bytes."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from embedder.base import limits
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError

_FORMATS = {
    rb"PAR1[\x00-\x1f]": "parquet",
    rb"PK(\x03\x04|\x05\x06)": "zip",
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9]1AY": "bzip2",
    rb"\xfd7zXZ": "xz",
}
_ZIPPED_WORKBOOKS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
WORKBOOKS = ("xls", *_ZIPPED_WORKBOOKS.values())
_UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
# A checksum, the name, and the storage version.
DUCKDB_START = rb".{8}DUCK..\0\0"
_NOT_TABLES = {
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*": "a picture",
    rb"SQLite format 3": "a database",
    DUCKDB_START: "a DuckDB database, which is opened only by its path",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table|svg)": "a web page or XML",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:': "JSON",
    rb"\{\\rtf": "a text document",
}
_UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


@dataclass(frozen=True)
class Source:
    """A file that can be opened more than once."""

    name: str
    content: Path | bytes

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        content = self.content
        try:
            with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
                yield file
        except EmbedderError:
            raise
        except (OSError, ValueError, *_UNPACKING_ERRORS) as error:
            raise self.unreadable(error) from None

    def unreadable(self, error: BaseException) -> EmbedderError:
        """Return the error to show for a library's failure to read this file."""
        if isinstance(error, PermissionError):
            return EmbedderError(f"There is no permission to read {self.name}.")
        return EmbedderError(
            f"{self.name} cannot be read: it is damaged or incomplete ({quoted(str(error), 120)}). "
            "Save or download it again."
        )

    @cached_property
    def format(self) -> str:
        """The format: text, parquet, zip, gzip, bzip2, xz or one of `WORKBOOKS`.

        A folder is taken for Parquet.
        """
        if isinstance(self.content, Path) and self.content.is_dir():
            return "parquet"
        with self.open() as file:
            head = file.read(16)
        kind = next((name for start, name in _FORMATS.items() if re.match(start, head)), "text")
        if kind == "zip":
            with self.archive() as archive:
                return next(filter(None, map(_ZIPPED_WORKBOOKS.get, archive.namelist())), "zip")
        return kind

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        with self.open() as file, zipfile.ZipFile(file) as archive:
            yield archive

    @contextmanager
    def unpacked(self) -> Iterator[IO[bytes]]:
        """Open the file, decompressing it if it is compressed."""
        if self.format == "zip":
            with self.archive() as archive, archive.open(self._only_table(archive)) as member:
                yield member
        else:
            with self.open() as file, _UNPACKERS.get(self.format, nullcontext)(file) as unpacked:
                yield unpacked

    def in_memory(self) -> io.BytesIO:
        """Return the unpacked bytes, for a library that needs to seek in them."""
        with self.unpacked() as file:
            return io.BytesIO(file.read())

    def check_size(self) -> None:
        """Refuse a file that is too large to be read whole, before any of it is parsed."""
        _check_size(self.name, self.size, limits.MAX_UPLOAD_BYTES, "for a file read whole")
        if self.format in ("zip", *_ZIPPED_WORKBOOKS.values()):
            with self.archive() as archive:
                members = archive.filelist if self.format != "zip" else [self._only_table(archive)]
            self.check_unpacked_size(sum(member.file_size for member in members))
        elif self.format in _UNPACKERS:
            with self.unpacked() as file:
                self.check_unpacked_size(file.seek(limits.MAX_UNPACKED_BYTES + 1))

    def check_unpacked_size(self, n_bytes: int) -> None:
        _check_size(self.name, n_bytes, limits.MAX_UNPACKED_BYTES, "once unpacked")

    def _only_table(self, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise self.not_a_table("an office document other than a workbook")
        files = [f for f in archive.filelist if not re.search(r"/$|(^|/)\.[^/]*$", f.filename)]
        tables = [file for file in files if file.filename.lower().endswith((".csv", ".tsv"))]
        tables = tables or files
        if len(tables) != 1:
            contents = listed([table.filename for table in tables]) or "nothing"
            raise EmbedderError(
                f"A zip file must hold one table, and {self.name} holds {contents}. "
                "Unpack it and choose one file."
            )
        if tables[0].flag_bits & 1:
            raise EmbedderError(f"{self.name} is protected by a password. Unpack it first.")
        return tables[0]

    def check_is_text(self, head: bytes) -> None:
        """Refuse a file whose first bytes show that it is no CSV, and say what it is."""
        for start, kind in _NOT_TABLES.items():
            if re.match(start, head, re.DOTALL):
                raise self.not_a_table(kind)
        if any(re.match(start, head) for start in _FORMATS):
            raise EmbedderError(f"{self.name} holds a packed file, not a CSV. Unpack it first.")

    def not_a_table(self, kind: str) -> EmbedderError:
        return EmbedderError(
            f"{self.name} is {kind}, not a table that can be read. "
            "Save the table as CSV, .xlsx or Parquet."
        )


def as_source(source: Any, name: str | None = None) -> Source:
    """Wrap a path, bytes or an open file as a `Source`. A pipe is read into memory."""
    if isinstance(source, str | os.PathLike):
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser can raise)
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a very long name)
            raise EmbedderError(f"There is no file {quoted(str(source), 300)}. Check the path.")
        if path.is_file() or path.is_dir():
            return Source(name or path.name, path)
        with Source(path.name, path).open() as pipe:
            return as_source(pipe, name or path.name)
    if hasattr(source, "read"):
        name = name or Path(str(getattr(source, "name", ""))).name
        if getattr(source, "seekable", bool)():
            source.seek(0)
        source = source.read(limits.MAX_UPLOAD_BYTES + 1)
        source = source.encode("utf-8-sig") if isinstance(source, str) else source
    if isinstance(source, bytes | bytearray | memoryview):
        return Source(name or "table", bytes(source))
    raise EmbedderError(
        f"A table comes from a path, bytes, a file or a DataFrame, not {type(source).__name__}."
    )


def _check_size(name: str, n_bytes: int, limit: int, when: str) -> None:
    if n_bytes > limit:
        raise EmbedderError(
            f"The limit is {limit // 2**20:,} MB {when}, and {name} is larger. "
            "Save a copy with fewer rows or columns."
        )
