"""Detects whether a text mentions something that a shared copy hides."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from embedder.analysis.figure_text import is_bare, shortened
from embedder.base.text import capitalised, readable
from embedder.runs import StoredRun

# This stands in a text for a column's name, or for one of its labels that is shown.
_KNOWN = "\0"
_AND = "(?:,| and| or| to)"


def _whole_word(word: str) -> str:
    """Return a pattern that matches the word, but not as a part of a longer word or number."""
    return rf"(?<!\w)(?<!\d[.,]){re.escape(word)}(?!\w|[.,]\d)"


def _spellings(labels: Iterable[str]) -> frozenset[str]:
    """Return the labels in lower case, both in full and as sentences shorten them."""
    return frozenset(
        form.casefold()
        for label in labels
        for form in (label, shortened(label), readable(label))
        if form
    )


@dataclass(frozen=True)
class Hidden:
    """The labels that a copy lacks of one column, or the names of the columns that it lacks."""

    column: str
    hidden: frozenset[str]
    shown: frozenset[str]
    spelled: tuple[str, ...] = ()

    @classmethod
    def labels(cls, whole: StoredRun, copy: StoredRun, name: str) -> "Hidden":
        """Collect the hidden labels of one column. Codes and their display names count alike."""
        column = whole.embedded[name]
        kept = set(copy.embedded[name].labels) if name in copy.embedded else set()
        pairs = list(zip(column.labels, column.names, strict=True))
        hidden = [word for pair in pairs if pair[0] not in kept for word in pair]
        shown = (word for pair in pairs if pair[0] in kept for word in pair)
        return cls(
            name.casefold(),
            _spellings(hidden),
            _spellings([*shown, name]),
            (*hidden, *map(shortened, hidden)),
        )

    @classmethod
    def inputs(cls, whole: StoredRun, copy: StoredRun) -> "Hidden":
        """Collect the names of the inputs that the copy lacks."""
        kept = copy.manifest.inputs
        return cls("", _spellings(set(whole.manifest.inputs) - set(kept)), _spellings(kept))

    def as_spelled_in(self, text: str) -> "Hidden":
        """Keep the hidden words that the text has in their own letter case.

        That suits a sentence that the product wrote, in which "for" is not the country "FOR".
        """
        present = (word for word in self.spelled if word in text or capitalised(word) in text)
        return replace(self, hidden=_spellings(present))

    def is_named_in(self, text: str) -> bool:
        """Return whether the text mentions any of the hidden words."""
        text = text.casefold()
        return any(self._is_named(label, text) for label in self.hidden if label in text)

    def _is_named(self, label: str, text: str) -> bool:
        # "Police Officer" does not name a hidden "Police", and "Tier 2" does not name store 2.
        is_short = len(label) <= 2 or (is_bare(label) and len(label) <= 3)
        others = (word for word in self.shown if word in text and (is_short or label in word))
        for word in sorted(others, key=len, reverse=True):
            text = re.sub(_whole_word(word), _KNOWN, text)
        pattern = _whole_word(label)
        if is_short:
            listed = rf"{_KNOWN}(?: is|{_AND})? {pattern}(?! more)|{pattern}{_AND} {_KNOWN}"
            pattern = rf"^{pattern}$|{listed}"
        return bool(re.search(pattern, text))
