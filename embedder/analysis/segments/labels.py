"""Reads the category labels that people type, paste or upload.

Unknown labels are kept, so that the caller can report them.
"""

import re
from collections.abc import Iterable
from itertools import groupby

from embedder.runs import Column
from embedder.tables.reading import Table, name_key


def find_codes(column: Column, labels: Iterable[object]) -> tuple[list[int], list[str]]:
    """Return the codes of these labels, each once, and the labels that the column lacks."""
    code_of = {label: column.find(label) for label in map(str, labels)}
    codes = dict.fromkeys(code for code in code_of.values() if code is not None)
    return list(codes), [label for label, code in code_of.items() if code is None]


def _split_at_spaces(column: Column, text: str, most_words: int) -> list[str]:
    """Split a text into labels at its spaces.

    The longest label wins, so that "New York" is never read as "York". Adjacent words that belong
    to no label stay together, as one unknown name. `most_words` is the length of the longest label.
    """
    words = text.split()
    if most_words == 1:
        return words
    pieces: list[tuple[bool, str]] = []
    start = 0
    while start < len(words):
        names = (" ".join(words[start : start + length]) for length in range(most_words, 0, -1))
        label = next((name for name in names if column.find(name) is not None), None)
        pieces.append((label is not None, label or words[start]))
        start += len(pieces[-1][1].split())
    # "Lake Placid" is more likely one unknown name than a list of "Lake" and "Placid".
    if sum(is_label for is_label, _ in pieces) < 2:
        return [text]
    labels = []
    for is_label, run in groupby(pieces, key=lambda piece: piece[0]):
        group = [name for _, name in run]
        labels += group if is_label else [" ".join(group)]
    return labels


def pasted_labels(column: Column, text: str) -> tuple[str, ...]:
    """Return the labels in a pasted text, which normally has one on each line.

    A line that is not a label is split at commas, semicolons and tabs, and then at spaces.
    """
    most_words = max(len(label.split()) for label in (*column.labels, *column.names))
    labels = [line.strip() for line in text.splitlines()]
    for split in (
        re.compile("[,;\t]").split,
        lambda part: _split_at_spaces(column, part, most_words),
    ):
        unknown = set(find_codes(column, labels)[1])
        parts = (split(label) if label in unknown else [label] for label in labels)
        labels = [part.strip() for pieces in parts for part in pieces]
    return tuple(dict.fromkeys(filter(None, labels)))


def labels_in_file(column: Column, table: Table) -> tuple[str, ...]:
    """Return the labels under the column's own name, or else in the column that names most
    categories.

    The table must be read without a header, since a bare list has none and would lose its first
    line.
    """
    lists = [[str(label) for label in table.labels(name).dropna()] for name in table.columns]
    headed = [cells[1:] for cells in lists if cells and name_key(cells[0]) == name_key(column.name)]
    best = max(headed or lists, key=lambda cells: len(find_codes(column, cells)[0]))
    return tuple(dict.fromkeys(best))
