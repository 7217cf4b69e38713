"""Reads text as categories, deciding which spellings are one label and how labels are ordered."""

import re
import unicodedata
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.base.limits import MAX_CATEGORIES
from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, quoted
from embedder.tables.reading.cells import (
    INVISIBLE,
    SPACES,
    TextCells,
    flags,
    is_missing_marker,
    matches,
    spaced_sample,
    trimmed,
)
from embedder.tables.reading.names import without_guard
from embedder.tables.reading.options import ReadOptions

_WHOLE_FLOAT = r"^(-?(?:0|[1-9][0-9]*))\.0+$"
_WHOLE_NUMBER = r"^-?(0|[1-9][0-9]*)(\.0+)?$"
_PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+][0-9]+)?$"
# Exports write ="007" to stop a spreadsheet from dropping the zeros.
_GUARDED_CODE = r'^="([0-9]+)"$'
# Marks that carry meaning stay: those before a digit (1.1, -5) and a grade's sign (A-, C++).
_PUNCTUATION = re.compile(r"""[.,:;](?!\d)|['’"“”!?。、]""")
_JOINER = re.compile(r"(?<=[^\W\d]) ?[-–_/] ?(?=[^\W\d])|[()]")
# A code drawn from both cases has a small letter on its own, as 001B00000a7Kq2x does. A word has
# one only at its start: McDonald, iPhone12.
_CODE = r"^[A-Za-z0-9_+/=:.-]{6,}$"
_LONE_SMALL_LETTER = r".[A-Z0-9][a-z]([A-Z0-9]|$)"
# Among codes such as V58.61 or 2.1.3, the zeros after a point are part of the code.
_DOTTED_CODE = r"^([A-Za-z]{1,3}[0-9]+\.[0-9][0-9A-Za-z.]*|[0-9]+\.[0-9]+\.[0-9][0-9.]*)$"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MONTHS = "january february march april may june july august september october november december"


def label_key(label: str, keep_case: bool, keep_zeros: bool = False) -> str:
    """Return the key under which two spellings are one category."""
    key = unicodedata.normalize("NFKC", label).strip(SPACES)
    if not keep_zeros and key.endswith("0") and "." in key:
        key = re.sub(_WHOLE_FLOAT, r"\1", key)
    return key if keep_case else key.lower()


def label_finder(
    code_by_key: Mapping[str, int],
    keep_case: bool,
    merge_punctuation: bool,
    keep_zeros: bool = False,
) -> Callable[[str], int | None]:
    """Return a function that looks up a new row's label among a run's categories.

    `code_by_key` has the categories by their `label_key`. An unknown label gives None.
    """
    by_bare_key = (
        {_without_punctuation(key): code for key, code in code_by_key.items()}
        if merge_punctuation
        else {}
    )

    def find(label: str) -> int | None:
        key = label_key(label, keep_case, keep_zeros)
        if key not in code_by_key:
            key = without_guard(key)
        return code_by_key.get(
            key, by_bare_key.get(_without_punctuation(key)) if by_bare_key else None
        )

    return find


def _without_punctuation(key: str) -> str:
    return " ".join(_JOINER.sub(" ", _PUNCTUATION.sub("", key)).split()) or key


def key_replacements(keep_zeros: bool, merge_punctuation: bool) -> list[tuple[str, str]]:
    """Return the regular expression replacements that give a label's key, for other programs."""
    steps = [(f"^[\\s{INVISIBLE}]+|[\\s{INVISIBLE}]+$", ""), (_GUARDED_CODE, r"\1")]
    if not keep_zeros:
        steps.append((_WHOLE_FLOAT, r"\1"))
    if merge_punctuation:
        steps += [(_PUNCTUATION.pattern, ""), (_JOINER.pattern, " "), (r"\s+", " ")]
    return steps


def are_dotted_codes(values: pa.Array) -> bool:
    """Return whether the column has codes such as V58.61, so that 250 and 250.0 differ."""
    return bool(matches(trimmed(values), _DOTTED_CODE).any())


def are_cased_codes(values: pa.Array) -> bool:
    """Return whether these are ids in which letter case counts.

    Not every such id shows it, so a quarter of them is enough.
    """
    texts = trimmed(spaced_sample(values, 2_000))
    shows_it = matches(texts, _CODE) & matches(texts, _LONE_SMALL_LETTER) & matches(texts, "[A-Z]")
    return bool(shows_it.any() and shows_it.mean() >= 0.25)


def read_labels(
    cells: TextCells, options: ReadOptions, keep_case: bool, keep_zeros: bool
) -> tuple[pd.Categorical, list[str]]:
    """Return the column as sorted categories, with notes on the spellings that were merged.

    Each category is named by its commonest spelling.
    """
    spellings = _spellings(cells.values, keep_zeros)
    keys = _keys(spellings, keep_case, keep_zeros)
    group, leaders = _merge(spellings, keys, cells.counts)
    notes = _merge_notes(cells.values, spellings, spellings.take(leaders).take(group))
    if keep_case and not options.keep_case and len(pc.unique(pc.utf8_lower(keys))) < len(leaders):
        notes.append("codes that differ only in letter case were kept apart")
    if len(leaders) <= MAX_CATEGORIES and matches(keys, r"\p{P}").any():
        bare_keys = pa.array(map(_without_punctuation, keys.to_pylist()), keys.type)
        bare_group, bare_leaders = _merge(spellings, bare_keys, cells.counts)
        strays = leaders[group[bare_leaders[bare_group[leaders]]] != np.arange(len(leaders))]
        if len(strays):
            twins = spellings.take(strays), spellings.take(bare_leaders[bare_group[strays]])
            notes.append(_punctuation_note(*twins, options.merge_punctuation))
        if options.merge_punctuation:
            group, leaders = bare_group, bare_leaders
    labels = spellings.take(leaders)
    order, is_meaningful = (np.arange(len(labels)), True) if cells.ordered else _order(labels)
    row_groups = cells.spread(group, -1)
    present = np.bincount(row_groups + 1, minlength=len(labels) + 1)[1:] > 0
    order = order[present[order]]
    rank = np.full(len(labels) + 1, -1, dtype=np.int32)
    rank[order] = np.arange(len(order))
    categories = pd.Index(labels.take(order).to_pandas(), dtype="str")
    result = pd.Categorical.from_codes(rank[row_groups], categories, ordered=is_meaningful)
    return result, notes


def _spellings(values: pa.Array, keep_zeros: bool) -> pa.Array:
    """Return the values as they are shown: trimmed, in composed Unicode, and 7.0 as 7."""
    spellings = trimmed(values)
    if matches(spellings, _GUARDED_CODE).all():
        spellings = pc.replace_substring_regex(spellings, _GUARDED_CODE, r"\1")
    if not flags(pc.string_is_ascii(spellings)).all():
        composed = [unicodedata.normalize("NFC", text) for text in spellings.to_pylist()]
        spellings = pa.array(composed, pa.large_string())
    if not keep_zeros and (matches(spellings, _WHOLE_NUMBER) | is_missing_marker(spellings)).all():
        spellings = pc.replace_substring_regex(spellings, _WHOLE_FLOAT, r"\1")
    return spellings


def _keys(spellings: pa.Array, keep_case: bool, keep_zeros: bool) -> pa.Array:
    """Return each spelling's `label_key`, with a fast path for ASCII."""
    if not flags(pc.string_is_ascii(spellings)).all():
        return pa.array([label_key(text, keep_case, keep_zeros) for text in spellings.to_pylist()])
    keys = spellings if keep_zeros else pc.replace_substring_regex(spellings, _WHOLE_FLOAT, r"\1")
    return keys if keep_case else pc.ascii_lower(keys)


def _merge(
    spellings: pa.Array, keys: pa.Array, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each spelling's group, and the position of each group's commonest spelling."""
    group = pc.dictionary_encode(keys).indices.to_numpy()
    if len(group) == 0 or group[-1] == len(group) - 1:
        return group, np.arange(len(group))
    same_spelling = pc.dictionary_encode(spellings).indices.to_numpy()
    uses = np.bincount(same_spelling, weights=counts)[same_spelling]
    by_use = np.lexsort((-uses, group))
    return group, by_use[np.unique(group[by_use], return_index=True)[1]]


def _order(labels: pa.Array) -> tuple[np.ndarray, bool]:
    """Return the sorting permutation, and whether that order means something."""
    lower = pc.utf8_lower(labels)
    markers = is_missing_marker(labels)
    if not markers.all():
        if (matches(labels, _PLAIN_NUMBER) | markers).all():
            numbers = pc.if_else(markers, "inf", labels).cast(pa.float64())
            return _sorted_by(numbers, labels), True
        for calendar in (_WEEKDAYS, _MONTHS):
            places = _calendar_places(lower, markers, calendar.split())
            if places is not None:
                return _sorted_by(pa.array(places), labels), True
    # Numbers padded to one length sort by value: "A2" before "A10".
    padded = pc.replace_substring_regex(lower, "([0-9]+)", "0" * 12 + r"\1")
    padded = pc.replace_substring_regex(padded, "0*([0-9]{12,})", r"\1")
    return _sorted_by(padded, labels), False


def _sorted_by(keys: pa.Array, labels: pa.Array) -> np.ndarray:
    both = pa.table({"key": keys, "label": labels})
    order = pc.sort_indices(both, [("key", "ascending"), ("label", "ascending")])
    return order.to_numpy().astype(np.int64)


def _calendar_places(lower: pa.Array, markers: np.ndarray, names: list[str]) -> list[int] | None:
    """Return each label's position among the weekday or month `names`, or None if one is not."""
    if len(lower) > 3 * len(names):
        return None
    place_of = {name[:n]: place for place, name in enumerate(names) for n in range(3, 10)}
    places = [
        len(names) if is_marker else place_of.get(label.rstrip("."), -1)
        for label, is_marker in zip(lower.to_pylist(), markers, strict=True)
    ]
    return None if -1 in places else places


def _merge_notes(written: pa.Array, spellings: pa.Array, labels: pa.Array) -> list[str]:
    notes = []
    if n_padded := int(flags(pc.not_equal(written, trimmed(written))).sum()):
        notes.append(f"trimmed the spaces around {counted(n_padded, 'label')}")
    respelled = np.flatnonzero(flags(pc.not_equal(spellings, labels)))
    by_case = flags(
        pc.equal(pc.utf8_lower(spellings.take(respelled)), pc.utf8_lower(labels.take(respelled)))
    )
    for merged, difference in ((respelled[by_case], "letter case"), (respelled[~by_case], "form")):
        if len(merged):
            spelling, label = (quoted(texts[merged[0]].as_py()) for texts in (spellings, labels))
            fact = f"merged {counted(len(merged), 'spelling')} differing only in {difference}"
            remedies = [] if difference == "form" else [Remedy("Keep them apart", "keep_case")]
            notes.append(Note(f"{fact}, such as {spelling} into {label}", "merged", *remedies))
    return notes


def _punctuation_note(strays: pa.Array, leaders: pa.Array, are_merged: bool) -> Note:
    pairs = zip(strays[:3].to_pylist(), leaders[:3].to_pylist(), strict=True)
    examples = ", ".join(f"{quoted(stray)} beside {quoted(leader)}" for stray, leader in pairs)
    fact = f"{counted(len(strays), 'label')} differing from another only in punctuation"
    if are_merged:
        return Note(f"merged {fact}: {examples}", "merged")
    remedy = Remedy("If they mean the same, merge them", "merge_punctuation")
    return Note(f"kept apart {fact}: {examples}", "punctuation", remedy)
