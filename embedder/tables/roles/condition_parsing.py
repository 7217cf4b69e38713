"""Parse a filter, as the user types it, into a `Condition` on one of the table's columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from embedder.base.notes import Note, Remedy
from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import AmbiguousColumn, ReadOptions, Table, open_table
from embedder.tables.roles.column_types import holds_numbers
from embedder.tables.roles.conditions import (
    BLANK,
    OPERATORS,
    ORDERINGS,
    Condition,
    Operator,
    ReadAs,
    spelled,
)
from embedder.tables.roles.profiles import column_profile

Where = str | Sequence[str | Condition]

_SPELLINGS: dict[str, Operator] = {operator: operator for operator in OPERATORS}
_SPELLINGS |= {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "=<": "<=", "=>": ">="}
_OPERATOR = re.compile(r"[=!<>]=|<>|=[<>]|[=<>≠≤≥]|(?<=\s)(?:not\s+)?in(?=[\s(\[]|$)", re.I)
_QUOTED = r""""(?:[^"]|"")*"|'(?:[^']|'')*'|`[^`]*`|“[^”]*”"""
_ITEM = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*?)\s*(?=,|$)")
_SECOND_CONDITION = re.compile(r"(?:\s(?:and|or)\s|[&|]).*(?:[=<>]|\sin\s)", re.I)
_YEAR_OR_MONTH = re.compile(r"[12][0-9]{3}(-(0[1-9]|1[0-2]))?")


def parse_conditions(table: Table, where: Where) -> tuple[Condition, ...]:
    """Parse conditions and drop repeats. An empty text is no condition, and keeps every row."""
    given = [where] if isinstance(where, str | Condition) else where
    conditions = (
        replace(one, column=table.find(one.column))
        if isinstance(one, Condition)
        else parse_condition(table, str(one))
        for one in given
        if one != ""
    )
    return tuple(dict.fromkeys(conditions))


def asks_for_all_rows(where: Where) -> bool:
    """Whether one of the conditions is empty, which turns the suggested filter off."""
    return "" in ([where] if isinstance(where, str | Condition) else where)


def parse_condition(table: Table, text: str) -> Condition:
    """Parse a column, an operator and values. Only the values of a list are split at commas."""
    match = _find_operator(table, text)
    operator = _SPELLINGS[" ".join(match[0].lower().split())]
    column, rest = _unquoted(text[: match.start()]), text[match.end() :].strip()
    if _SECOND_CONDITION.search(re.sub(_QUOTED, "_", rest)):
        raise _filter_error(
            f"{quoted(text)} holds more than one condition, and a row must meet all that are "
            "given. For a choice of values write a list, as in: Day in Sat, Sun.",
            "Give each condition separately",
        )
    if operator in ("in", "not in"):
        items = _ITEM.findall(rest[1:-1] if rest[:1] + rest[-1:] in ("()", "[]") else rest)
    else:
        items = [rest]
    return make_condition(table, column, operator, [_unquoted(item) for item in items if item])


def make_condition(
    table: Table, column: str, operator: Operator, values: Sequence[str]
) -> Condition:
    """Build a condition from values as they were typed.

    Numbers and dates are read in the same way as the column's cells.
    """
    column = table.find(column)
    is_list = operator in ("in", "not in")
    if not values or (len(values) > 1 and not is_list):
        wanted = "one or more values" if is_list else "one value"
        raise _filter_error(f'"{column} {operator}" takes {wanted}. A blank is written "".')
    as_labels = Condition(column, operator, tuple(values))
    role = column_profile(table, column).role
    if operator in ORDERINGS:
        if role != "date" and not holds_numbers(table, column):
            raise _filter_error(
                f"{operator} compares numbers or dates, and {quoted(column)} holds labels. "
                "Name those to keep with = or in, or those to leave out with != or not in."
            )
        condition = _parse_values(table, as_labels, "date" if role == "date" else "numeric")
        if condition.values == (BLANK,):
            raise _filter_error(f"A blank is neither above nor below anything in {quoted(column)}.")
        return condition
    if role not in ("numeric", "date"):
        return as_labels
    try:
        return _parse_values(table, as_labels, "date" if role == "date" else "numeric")
    except EmbedderError as error:
        # A stray word among numbers can still be named, to leave its rows out.
        if isinstance(error, AmbiguousColumn) or not as_labels.value_rows(table).all():
            raise
        return as_labels


def _find_operator(table: Table, text: str) -> re.Match[str]:
    """Find the last operator that follows a column's name.

    An earlier one may be part of the name, as in "Sales in EUR" or "age>65".
    """
    candidates = [match for match in _OPERATOR.finditer(text) if text[: match.start()].strip()]
    if not candidates:
        raise _filter_error(
            f"{quoted(text)} is not a condition. One is a column, then = != < <= > >= in or "
            "not in, then values, as in: Open = 1."
        )
    for match in reversed(candidates):
        with suppress(EmbedderError):
            table.find(_unquoted(text[: match.start()]))
            return match
    return next((match for match in candidates if not match[0][0].isalpha()), candidates[0])


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace(text[0] * 2, text[0]) if re.fullmatch(_QUOTED, text) else text


def _parse_values(table: Table, typed: Condition, read_as: ReadAs) -> Condition:
    """Return the condition with its values read as numbers or dates, in their standard spelling."""
    table.column_notes(typed.column, read_as)  # Raises where the column cannot be read so.
    forms = table.choices([typed.column])
    # A number that is typed without a percent sign is in the column's own units.
    plain = {name: size for name, size in forms.magnitude.items() if not size.in_percent}
    forms = forms.model_copy(update={"magnitude": plain})
    values = []
    for text in typed.values:
        if read_as == "date" and _YEAR_OR_MONTH.fullmatch(text):
            values.append(text)
            continue
        cell = open_table(pd.DataFrame({typed.column: [text]}), ReadOptions(), remembered=forms)
        try:
            read = cell.dates(typed.column) if read_as == "date" else cell.numbers(typed.column)
        except EmbedderError:
            noun, example = ("date", "2024-01-31") if read_as == "date" else ("number", "1250.5")
            raise _filter_error(
                f"Column {quoted(typed.column)} holds {noun}s, and {quoted(text)} is not clearly "
                f"one. Write it like {example}."
            ) from None
        has_time = read_as == "date" and ":" in text and not np.isnat(read[0])
        values.append(str(read[0]).replace("T", " ") if has_time else spelled(read[0]))
    return replace(typed, values=tuple(values), read_as=read_as)


def _filter_error(fact: str, action: str = "Change the filter") -> EmbedderError:
    return EmbedderError(Note(fact, "bad-condition", Remedy(action, "where")))
