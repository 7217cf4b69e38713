"""Ordinal encoding of a categorical column. This is the one place that pairs labels and codes."""

import re
from collections import Counter
from collections.abc import Container
from functools import cached_property

import numpy as np
import pandas as pd

from embedder.base.limits import MAX_CATEGORIES
from embedder.base.records import Record
from embedder.tables.reading import Table, TextCells, label_finder, label_key, read_table
from embedder.tables.roles.calendar import DatePart, part_of
from embedder.tables.roles.name_hints import names_a_year

YEARS = range(1900, 2101)
PART_LABELS = {
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
}


def unused_name(name: str, taken: Container[str]) -> str:
    """Return `name`, or the first of "name 2", "name 3" and so on that is not taken."""
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name} {number}"
    return candidate


def read_labels(
    table: Table,
    source: str,
    part: DatePart | None,
    keep_case: bool | None = None,
    keep_zeros: bool | None = None,
) -> pd.Categorical:
    """Read a column as labels or, if `part` is given, read that part of its dates as labels."""
    if part is None:
        return table.labels(source, keep_case=keep_case, keep_zeros=keep_zeros)
    values = pd.Categorical(part_of(table.dates(source), part), ordered=True)
    numbers = [int(number) for number in values.categories]
    if part in PART_LABELS:
        first = 1 if part == "month" else 0
        return values.rename_categories([PART_LABELS[part][n - first] for n in numbers])
    return values.rename_categories([str(number) for number in numbers])


class Categories(Record):
    """One column's vocabulary, in which a label's position is its code.

    The code one past the last stands for an unseen label. `blank` and `other` are the codes of the
    blank cells and of the pooled rare labels. If `is_year` is set, the nearest known year stands in
    for an unseen one, since figures drift with time. `spellings` has the other ways in which the
    table wrote a label, where they are known. With `keep_zeros`, 250 and 250.0 are different
    labels.
    """

    name: str
    source: str
    part: DatePart | None = None
    labels: tuple[str, ...]
    ordered: bool = False
    keep_case: bool = False
    keep_zeros: bool = False
    blank: int | None = None
    other: int | None = None
    is_year: bool = False
    spellings: dict[str, tuple[str, ...]] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def pooling_note(self) -> str:
        """A note that rare labels were pooled, or an empty string if none were."""
        if self.other is None:
            return ""
        return (
            f"'{self.name}' keeps its {self.other:,} most frequent categories. The rest "
            f"are pooled as {self.labels[self.other]}."
        )

    def key(self, label: str) -> str:
        """Return the normalised form by which labels of this column are compared."""
        return label_key(label, self.keep_case, self.keep_zeros)

    @cached_property
    def code_by_key(self) -> dict[str, int]:
        return {
            self.key(label): code
            for code, label in enumerate(self.labels)
            if code not in (self.blank, self.other)
        }

    @cached_property
    def stand_ins(self) -> dict[str, int]:
        """Each unseen year, with the code of the nearest known year. Ties go to the later one."""
        known = {int(year): code for year, code in self.code_by_key.items() if self.is_year}
        return {
            str(year): known[min(known, key=lambda other: (abs(other - year), -other))]
            for year in YEARS
            if known and year not in known
        }

    @cached_property
    def code_by_spelling(self) -> dict[str, int]:
        """The code of each key, with further spellings for a column of true and false.

        Such a column often comes back as 1 and 0, and the reverse.
        """
        lowered = {key.lower(): code for key, code in self.code_by_key.items()}
        if not any(lowered.keys() <= set(pair) for pair in (("false", "true"), ("0", "1"))):
            return self.code_by_key
        return {
            label_key(spelling, self.keep_case): code
            for spellings in (("0", "false", "False"), ("1", "true", "True"))
            for spelling in spellings
            for key, code in lowered.items()
            if key in spellings
        } | self.code_by_key

    def encode(self, table: Table, *, exact: bool = False) -> np.ndarray:
        """Return each row's code. With `exact`, no known year stands in for an unseen one."""
        source = table.find(self.source)
        values = read_labels(table, source, self.part, self.keep_case, self.keep_zeros)
        unknown = len(self) if self.other is None else self.other
        known = self.code_by_spelling
        if self._has_lost_zeros(table):
            known = {_as_number(key): code for key, code in known.items()} | known
        known = known | self.stand_ins if self.is_year and not exact else known
        find = label_finder(known, self.keep_case, table.options.merge_punctuation, self.keep_zeros)
        matched = map(find, values.categories.tolist())
        codes = [unknown if code is None else code for code in matched]
        # A blank has the code -1 in `values`, and so picks the entry added last.
        codes.append(len(self) if self.blank is None else self.blank)
        return np.array(codes, np.int32)[values.codes]

    def n_ambiguous(self, table: Table) -> int:
        """Count the rows whose number could be any of several labels, such as 250 and 250.0."""
        if not self._has_lost_zeros(table):
            return 0
        n_codes = Counter(map(_as_number, self.code_by_key))
        shared = [number for number, count in n_codes.items() if count > 1]
        return int(table.labels(self.source).isin(shared).sum())

    def _has_lost_zeros(self, table: Table) -> bool:
        """Whether zeros matter in this column, but the table holds it as numbers.

        This happens when pandas reads a few codes that have no letter among them.
        """
        return self.keep_zeros and not isinstance(table.cells(self.source), TextCells)


def _as_number(code: str) -> str:
    """Return a code as it is spelled after it has been stored as a number."""
    is_number = re.fullmatch(r"[0-9]{1,15}(\.[0-9]{1,15})?", code)
    return repr(float(code)).removesuffix(".0") if is_number else code


class LabelCounter:
    """Counts one column's labels over any number of batches, in bounded memory."""

    def __init__(
        self,
        name: str,
        source: str,
        part: DatePart | None,
        keep_case: bool,
        keep_zeros: bool = False,
    ) -> None:
        self.name, self.source, self.part, self.keep_case = name, source, part, keep_case
        self.keep_zeros = keep_zeros
        self.counts = pd.Series(dtype=np.int64)
        self.written: set[str] = set()
        self.n_blank = 0
        self.overflowed = False
        self.ordered = False
        self.in_order = True
        self.merge_punctuation = False

    def add(self, table: Table, training: np.ndarray) -> None:
        """Count the labels in the `training` rows of one batch."""
        self.keep_zeros = self.part is None and (self.keep_zeros or table.keeps_zeros(self.source))
        values = read_labels(table, self.source, self.part, self.keep_case, self.keep_zeros)
        if self.part is None and len(self.written) < 5 * MAX_CATEGORIES:
            cells = table.cells(self.source)
            self.written.update(cells.values.to_pylist() if isinstance(cells, TextCells) else ())
        self.merge_punctuation = table.options.merge_punctuation
        counts = np.bincount(
            values.codes[training].astype(np.int64) + 1, minlength=len(values.categories) + 1
        )
        self.n_blank += int(counts[0])
        in_batch = pd.Series(counts[1:], index=values.categories)[counts[1:] > 0]
        if self.counts.empty:
            self.counts, self.ordered = in_batch, bool(values.ordered)
        else:
            merged = pd.concat([self.counts, in_batch]).groupby(level=0, sort=False).sum()
            self.in_order &= len(merged) == len(self.counts)
            self.counts = merged
        self._keep_most_frequent(5 * MAX_CATEGORIES)

    def categories(self) -> Categories:
        """Return the vocabulary of all the labels that were counted."""
        self._keep_most_frequent(MAX_CATEGORIES)
        labels, ordered = self.counts.index.tolist(), self.ordered
        if not self.in_order:
            # Batches brought new labels. Read as one column, they are sorted and merged by case.
            frame = pd.DataFrame({"label": self.counts.sort_values(ascending=False).index})
            table = read_table(frame, merge_punctuation=self.merge_punctuation)
            merged = table.labels("label", keep_case=self.keep_case, keep_zeros=self.keep_zeros)
            labels, ordered = merged.categories.tolist(), bool(merged.ordered)
        is_named_so = self.part == "year" or (self.part is None and names_a_year(self.name))
        is_year = is_named_so and set(labels) <= set(map(str, YEARS))
        spellings, special = self._spellings(labels), {}
        for kind, present in (("other", self.overflowed), ("blank", self.n_blank)):
            if present:
                special[kind] = len(labels)
                labels.append(unused_name(f"({kind})", labels))
        return Categories(
            name=self.name,
            source=self.source,
            part=self.part,
            labels=tuple(labels),
            ordered=ordered,
            keep_case=self.keep_case,
            keep_zeros=self.keep_zeros,
            is_year=is_year,
            spellings=spellings,
            **special,
        )

    def _spellings(self, labels: list[str]) -> dict[str, tuple[str, ...]]:
        """Return, for each label, the other ways in which the table wrote it."""
        if not (others := sorted(self.written.difference(labels))):
            return {}
        codes = {
            label_key(label, self.keep_case, self.keep_zeros): code
            for code, label in enumerate(labels)
        }
        find = label_finder(codes, self.keep_case, self.merge_punctuation, self.keep_zeros)
        spellings: dict[str, tuple[str, ...]] = {}
        for text in others:
            if (code := find(text)) is not None:
                label = labels[code]
                # Where 7 is always written 7.0, the source holds numbers, and would match both.
                if label in self.written or not text.startswith(f"{label}.0"):
                    spellings[label] = (*spellings.get(label, ()), text)
        return spellings

    def _keep_most_frequent(self, limit: int) -> None:
        if len(self.counts) <= limit:
            return
        # A hash of the label breaks ties at the cut, so that the order of the rows does not.
        lots = pd.util.hash_pandas_object(self.counts.index).to_numpy()
        kept = np.lexsort((lots, -self.counts.to_numpy()))[:limit]
        self.counts, self.overflowed = self.counts.iloc[np.sort(kept)], True
