"""What every front asks about a run and its columns, whether or not it has a target.

`explaining.py` gives the explainer that fits, so that no page or command has to ask which it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from embedder.analysis.claims import Codes
from embedder.analysis.hierarchies import opening_names
from embedder.analysis.verdicts import Verdict
from embedder.runs import DEFAULT_VIEW, Column, StoredRun, View
from embedder.runs.manifest import SharedFinding


class Subject(Protocol):
    """The two sets of categories that a claim is about."""

    @property
    def column(self) -> Column: ...
    @property
    def first(self) -> tuple[int, ...]: ...
    @property
    def second(self) -> tuple[int, ...]: ...


class Statement(Protocol):
    """A claim that has passed the gate, in words."""

    @property
    def text(self) -> str: ...
    @property
    def claim(self) -> Subject: ...

    def evidence(self) -> tuple[pd.DataFrame, str]:
        """The plain figures behind it, as text, and a note on what they are."""

    def as_json(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Group:
    """`remark` is about what its members are, and `findings` about what sets them apart."""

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

    def restated(self, column: Any, first: Codes, second: Codes, levels: Codes) -> Statement | None:
        """About the same categories and levels in a copy to share, and with that copy's figures."""


@dataclass(frozen=True)
class SharedStatement:
    """A finding that a copy to share holds. It is its own claim."""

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

    def as_json(self) -> dict[str, Any]:
        return self.stored.claim


class ColumnExplainer(ABC):
    column: Column

    @abstractmethod
    def verdict(self, view: View) -> Verdict: ...

    @abstractmethod
    def in_brief(self) -> str:
        """The verdict in a few words, for a page of many maps."""

    @abstractmethod
    def warning(self) -> str:
        """What any picture of the vectors must say, if they should not be read."""

    @abstractmethod
    def cautions(self) -> list[str]: ...

    @abstractmethod
    def title(self, view: View) -> str: ...

    @abstractmethod
    def meaning(self, view: View) -> str:
        """What it means that two categories are close."""

    def findings(self, view: View) -> Sequence[Statement]:
        if view != DEFAULT_VIEW or (stored := self.column.facts.findings) is None:
            return self.tested_findings(view)
        return [SharedStatement(self.column, found) for found in stored]

    @abstractmethod
    def tested_findings(self, view: View) -> Sequence[TestedStatement]: ...

    @abstractmethod
    def groups(self, view: View) -> list[Group]: ...

    @abstractmethod
    def no_groups(self) -> str:
        """Why `groups` gave none."""

    @abstractmethod
    def distance_unit(self, view: View) -> str: ...

    @abstractmethod
    def in_units(self, view: View, distances: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def distance_text(self, view: View, distance: float) -> str: ...

    @abstractmethod
    def colourings(self) -> dict[str, pd.Series]:
        """The figures that can colour a map, by the key that a link carries. Each is indexed by
        code and named by its title."""

    @abstractmethod
    def usual_colour(self) -> str: ...

    @abstractmethod
    def figure_table(self, *, as_text: bool = False) -> pd.DataFrame:
        """Each category's figures, indexed by code."""

    @abstractmethod
    def figures_meaning(self) -> str: ...

    def figures_note(self) -> str:
        """The same, for a table whose headings do not say what the figures are of."""
        return self.figures_meaning()

    @abstractmethod
    def is_ranked(self, view: View) -> bool:
        """Whether a ranking by a figure says more than a map would."""

    @abstractmethod
    def held_equal(self) -> tuple[str, ...]: ...

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """Its own keys of `show --json`."""


class RunExplainer(ABC):
    run: StoredRun

    def summary(self) -> Sequence[Statement]:
        """A few claims for someone with half a minute, those that matter most first."""
        run, left_out = self.run, self.run.manifest.left_out
        if left_out is None or left_out.summary is None:
            return self.summary_of(opening_names(run))
        return [SharedStatement(run.embedded[found.column], found) for found in left_out.summary]

    @abstractmethod
    def summary_of(self, names: list[str]) -> Sequence[TestedStatement]:
        """The summary of these columns alone, which come in the order of their importance."""

    @abstractmethod
    def silence(self) -> str:
        """What stands in place of an empty summary."""

    @abstractmethod
    def premise(self) -> str:
        """What the run's maps show."""

    def reminder(self) -> str:
        """The premise, for a page whose heading does not already name a target."""
        return ""

    @abstractmethod
    def score(self) -> str: ...

    @abstractmethod
    def score_rows(self) -> list[tuple[str, float, float | None]]:
        """Each measure, with the model's score and that of always guessing."""

    @abstractmethod
    def settings(self) -> dict[str, str]: ...

    @abstractmethod
    def levels(self, names: Sequence[str], *, brief: bool = False) -> str:
        """What is known of how these nested columns share out the differences."""

    @abstractmethod
    def remarks(self) -> list[str]: ...

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """Its own keys of `show --json`."""
