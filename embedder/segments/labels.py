"""Categories as people name them: typed, pasted or in a file. None is dropped without a word."""

import re
from collections.abc import Iterable

from embedder.reading import Table, label_key, name_key
from embedder.run import Column


def find_codes(column: Column, labels: Iterable[object]) -> tuple[list[int], list[str]]:
    """The codes of these labels, each once, and the labels that the column lacks."""
    exact, about = {label: code for code, label in enumerate(column.labels)}, column.categories
    found = {
        label: exact.get(label, about.code_by_key.get(label_key(label, about.keep_case)))
        for label in map(str, labels)
    }
    codes = dict.fromkeys(code for code in found.values() if code is not None)
    return list(codes), [label for label, code in found.items() if code is None]


def pasted_labels(column: Column, text: str) -> tuple[str, ...]:
    """One to a line. A line that is no label is split at its commas, semicolons and tabs."""
    lines = [line.strip() for line in text.splitlines()]
    unknown = set(find_codes(column, lines)[1])
    parts = (re.split("[,;\t]", line) if line in unknown else [line] for line in lines)
    return tuple(dict.fromkeys(label for own in parts for label in map(str.strip, own) if label))


def labels_in_file(column: Column, table: Table) -> tuple[str, ...]:
    """From a table read without a header, since a bare list has none and would lose its first line.

    They are under the column's own name, or else in the column that names the most categories.
    """
    lists = [[str(label) for label in table.labels(name).dropna()] for name in table.columns]
    headed = [own[1:] for own in lists if own and name_key(own[0]) == name_key(column.name)]
    best = max(headed or lists, key=lambda own: len(find_codes(column, own)[0]))
    return tuple(dict.fromkeys(best))
