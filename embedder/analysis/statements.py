"""What pages, commands and exports need of a finding, whatever kind of claim it makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, Self, TypeVar

import pandas as pd

from embedder.analysis.claims import Codes
from embedder.base.text import capitalised
from embedder.runs import Column
from embedder.runs.stored_findings import SharedFinding, SmallChart

AnyClaim = TypeVar("AnyClaim", bound="Subject")
# The subject of a sentence that stands under a list of its categories.
THESE = "these"


class Subject(Protocol):
    """The two sets of categories that a claim is about."""

    @property
    def column(self) -> Column: ...
    @property
    def first(self) -> tuple[int, ...]: ...
    @property
    def second(self) -> tuple[int, ...]: ...


class Statement(Protocol):
    """A claim that has passed the significance test, together with its text."""

    @property
    def text(self) -> str: ...
    @property
    def claim(self) -> Subject: ...

    def evidence(self) -> tuple[pd.DataFrame, str]:
        """Return the plain figures behind the statement, as text, and a note on what they are."""

    def chart(self) -> SmallChart | None: ...

    def as_json(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Group:
    """A group or segment of categories, as it is described to a reader.

    `findings` say what sets it apart, and `remark` says what its members have in common.
    """

    name: str
    size: int
    members: str
    findings: Sequence[Statement]
    remark: str = ""

    @property
    def description(self) -> str:
        return " ".join([*(finding.text for finding in self.findings), self.remark]).strip()


class TestedStatement(Statement, Protocol):
    """A statement that was tested on this run's own figures."""

    def after(self, lead: str) -> Self: ...

    def restated(self, column: Any, first: Codes, second: Codes, levels: Codes) -> Statement | None:
        """Return the statement about the same categories and levels in a copy to share.

        It has that copy's figures, and is None if they do not show it.
        """


@dataclass(frozen=True)
class SharedStatement:
    """A finding that is stored in a copy to share. It also serves as its own `claim`."""

    column: Column
    stored: SharedFinding

    @property
    def text(self) -> str:
        return self.stored.text

    @property
    def claim(self) -> "SharedStatement":
        return self

    @property
    def first(self) -> Codes:
        return self.stored.first

    @property
    def second(self) -> Codes:
        return self.stored.second

    def evidence(self) -> tuple[pd.DataFrame, str]:
        heading, *rows = self.stored.table
        return pd.DataFrame(rows, columns=heading), self.stored.note

    def chart(self) -> SmallChart | None:
        return self.stored.chart

    def as_json(self) -> dict[str, Any]:
        return self.stored.claim


@dataclass(frozen=True)
class Worded(Generic[AnyClaim]):
    """A claim together with `word`, the function that puts it into words."""

    word: Callable[[AnyClaim], str]
    claim: AnyClaim

    @property
    def text(self) -> str:
        text, title = self.word(self.claim), self.claim.column.title
        # A column's name can open a sentence with a capital, but a label must stay as it is.
        is_titled = text.startswith(f"{title} ") and title.partition(" ")[0].islower()
        return capitalised(text) if is_titled else text

    def after(self, lead: str) -> Self:
        """Return the same finding with `lead` in front of its text."""
        return replace(self, word=lambda claim: f"{lead} {Worded(self.word, claim).text}".strip())
