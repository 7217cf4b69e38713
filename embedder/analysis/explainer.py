"""The interface through which pages, commands and exports describe a run and its columns.

It is the same with and without a target. `explain.py` returns the implementation that fits, so that
no caller has to ask which kind of run it has.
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
    """A claim that has passed the significance test, together with its text."""

    @property
    def text(self) -> str: ...
    @property
    def claim(self) -> Subject: ...

    def evidence(self) -> tuple[pd.DataFrame, str]:
        """Return the plain figures behind the statement, as text, and a note on what they are."""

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

    def as_json(self) -> dict[str, Any]:
        return self.stored.claim


class ColumnExplainer(ABC):
    """Describes one categorical column and its maps, in words and figures."""

    column: Column

    @abstractmethod
    def verdict(self, view: View) -> Verdict: ...

    @abstractmethod
    def in_brief(self) -> str:
        """Return the verdict in a few words, for a page of many maps."""

    @abstractmethod
    def warning(self) -> str:
        """Return the warning that a picture of the vectors must carry, or nothing if they can be
        read.
        """

    @abstractmethod
    def cautions(self) -> list[str]: ...

    @abstractmethod
    def title(self, view: View) -> str: ...

    @abstractmethod
    def meaning(self, view: View) -> str:
        """Return what it means that two categories are close in this view."""

    def findings(self, view: View) -> Sequence[Statement]:
        """Return the column's findings. A copy to share has those of the default view stored."""
        if view != DEFAULT_VIEW or (stored := self.column.facts.findings) is None:
            return self.tested_findings(view)
        return [SharedStatement(self.column, finding) for finding in stored]

    @abstractmethod
    def tested_findings(self, view: View) -> Sequence[TestedStatement]:
        """Return the findings that tests on this run's own figures give."""

    @abstractmethod
    def groups(self, view: View) -> list[Group]: ...

    @abstractmethod
    def no_groups(self) -> str:
        """Return the reason why `groups` is empty."""

    @abstractmethod
    def distance_unit(self, view: View) -> str: ...

    @abstractmethod
    def in_units(self, view: View, distances: np.ndarray) -> np.ndarray:
        """Convert distances between vectors to the unit that `distance_unit` names."""

    @abstractmethod
    def distance_text(self, view: View, distance: float) -> str: ...

    @abstractmethod
    def colourings(self) -> dict[str, pd.Series]:
        """Return the figures that can colour a map, by the key that a link carries.

        Each series is indexed by code and named by its title.
        """

    @abstractmethod
    def usual_colour(self) -> str:
        """Return the key of the figure that colours a map by default."""

    @abstractmethod
    def figure_table(self, *, as_text: bool = False) -> pd.DataFrame:
        """Return each category's figures, indexed by code."""

    @abstractmethod
    def figures_meaning(self) -> str:
        """Return an explanation of the columns of `figure_table`."""

    def figures_note(self) -> str:
        """Return that explanation for a table whose headings do not say what the figures are of."""
        return self.figures_meaning()

    @abstractmethod
    def is_ranked(self, view: View) -> bool:
        """Return whether a ranking by one figure says more than a map would."""

    @abstractmethod
    def held_equal(self) -> tuple[str, ...]:
        """Return the columns that the adjusted figures hold equal."""

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """Return the keys of `show --json` that depend on the kind of column."""


class RunExplainer(ABC):
    """Describes a whole run in words and figures."""

    run: StoredRun

    def summary(self) -> Sequence[Statement]:
        """Return a few findings for a reader with half a minute, the most important first."""
        run, left_out = self.run, self.run.manifest.left_out
        if left_out is None or left_out.summary is None:
            return self.summary_of(opening_names(run))
        return [
            SharedStatement(run.embedded[finding.column], finding) for finding in left_out.summary
        ]

    @abstractmethod
    def summary_of(self, names: list[str]) -> Sequence[TestedStatement]:
        """Return the summary of these columns alone, which are given in order of importance."""

    def sentences(self) -> list[str]:
        """Return the summary as text, with its caveat last."""
        return [*(finding.text for finding in self.summary()), *filter(None, [self.caveat()])]

    def caveat(self) -> str:
        """Return a sentence that a reader of the summary must know, or nothing."""
        return ""

    @abstractmethod
    def silence(self) -> str:
        """Return the sentence that is shown in place of an empty summary."""

    @abstractmethod
    def premise(self) -> str:
        """Return an explanation of what the run's maps show."""

    def reminder(self) -> str:
        """Return the premise, unless a page's heading already conveys it by naming a target."""
        return ""

    @abstractmethod
    def score(self) -> str:
        """Return how well the model predicts, in words."""

    @abstractmethod
    def score_rows(self) -> list[tuple[str, float, float | None]]:
        """Return each metric's title, the model's score and the score of a constant guess."""

    @abstractmethod
    def settings(self) -> dict[str, str]:
        """Return the run's settings as text, by title."""

    @abstractmethod
    def levels(self, names: Sequence[str], *, brief: bool = False) -> str:
        """Return a sentence on how the differences are divided among these nested columns, if
        known.
        """

    @abstractmethod
    def remarks(self) -> list[str]:
        """Return further sentences on how the run was made. Some may be empty."""

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """Return the keys of `show --json` that depend on the kind of run."""
