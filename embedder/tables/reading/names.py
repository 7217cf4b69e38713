"""Makes column names distinct, and finds the column that a user means by a name."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from embedder.base import limits
from embedder.base.text import counted, listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import SPACES


def name_key(name: str) -> str:
    """Return the form in which names are compared, which ignores case, spaces and Unicode form."""
    plain = without_guard(unicodedata.normalize("NFKC", name).strip(SPACES))
    return "".join(plain.casefold().split())


def without_guard(text: str) -> str:
    """Remove the apostrophe that our CSV exports put before text that looks like a formula."""
    return re.sub(r"^'\s*(?=[=+\-@])", "", text)


def check_column_count(n_columns: int) -> None:
    if n_columns > limits.MAX_COLUMNS:
        raise EmbedderError(
            f"The limit is {limits.MAX_COLUMNS:,} columns, and this table has {n_columns:,}. "
            "Save a copy with only the columns that you need."
        )


def distinct_names(header: Sequence[str], notes: list[str]) -> list[str]:
    """Return a trimmed, distinct name for each column, and add to `notes` what was changed."""
    tidy = [" ".join(unicodedata.normalize("NFC", cell).strip(SPACES).split()) for cell in header]
    taken = set(tidy)
    names: dict[str, None] = {}
    repeats = []
    for position, written in enumerate(tidy, start=1):
        name = stem = written or f"column_{position}"
        copy = 1
        while name in names or (name != written and name in taken):
            copy += 1
            name = f"{stem} ({copy})"
        if written and name != written:
            repeats.append(name)
        names[name] = None
    if n_padded := sum(bool(cell) and cell != cell.strip() for cell in header):
        notes.append(f"Trimmed the spaces around {counted(n_padded, 'column name')}.")
    if repeats:
        notes.append(f"Repeated column names were numbered: {listed(repeats)}.")
    if unnamed := [name for name, written in zip(names, tidy, strict=True) if not written]:
        notes.append(f"Columns with no name are called {listed(unnamed)}.")
    return list(names)


def find_name(name: str, columns: Sequence[str]) -> str:
    """Return the column with this name or `name_key`, or raise an error that suggests one."""
    if name in columns:
        return name
    key = name_key(str(name))
    alike = [column for column in columns if name_key(column) == key]
    if len(alike) == 1:
        return alike[0]
    nearest = alike or difflib.get_close_matches(str(name), columns, n=1)
    hint = f" Did you mean {' or '.join(map(quoted, nearest))}?" if nearest else ""
    raise EmbedderError(
        f"There is no column {quoted(str(name))}.{hint} The columns are {listed(columns, 30)}."
    )
