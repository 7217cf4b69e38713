"""The segments that a tab is working on, with the history of steps that Undo goes back through."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from embedder.analysis.segments import saved
from embedder.analysis.segments.segmentation import Segmentation, most_segments, segment
from embedder.analysis.segments.space import Space, space_of
from embedder.dashboard.segments.choosing import usual_column
from embedder.dashboard.state import State
from embedder.errors import EmbedderError
from embedder.runs import DEFAULT_VIEW, StoredRun
from embedder.runs.annotations import SavedSegments

MAX_STEPS = 100


@dataclass(frozen=True)
class Step:
    """One version of the segments in the history.

    `action` says what led to it. `name` is that of the saved segments that it grew from, and
    `source` holds those saved segments if this step opened them from the run itself. `applied` is
    set if they came from another run.
    """

    segmentation: Segmentation
    min_size: int = 1
    action: str = "the new cut"
    is_edit: bool = False
    name: str = ""
    applied: saved.Applied | None = None
    source: SavedSegments | None = None

    def is_saved_in(self, run: StoredRun) -> bool:
        stored = run.annotations.segmentations
        return bool(self.name) and saved.to_saved(self.segmentation, self.name) in stored

    def with_count(self, count: int) -> "Step":
        return Step(segment(self.segmentation.space, count, self.min_size), self.min_size)

    def of_class(self, label: str) -> "Step":
        """Return as many new segments, described by another class of the target."""
        old = self.segmentation.space
        space = space_of(old.column.of_class(label), old.view, old.using)
        return Step(segment(space, len(self.segmentation.names), self.min_size), self.min_size)

    def with_min_size(self, min_size: int) -> "Step":
        """Return new segments of at least this size, and fewer of them if as many do not fit."""
        count = min(len(self.segmentation.names), most_segments(self.segmentation.column, min_size))
        return replace(self, min_size=min_size).with_count(count)


def first_cut(space: Space) -> Step:
    """Return the step that cuts a column into the suggested number of segments."""
    return Step(segment(space))


def opened(run: StoredRun, kept: SavedSegments, *, is_from_another_run: bool = False) -> Step:
    """Return the step that applies saved segments to this run."""
    applied = saved.apply(kept, run.column(kept.column))
    step = Step(applied.segmentation, action="opening them", name=kept.name)
    return replace(step, applied=applied) if is_from_another_run else replace(step, source=kept)


@dataclass(frozen=True)
class Board:
    """The history of a tab's segments, the latest step last.

    `waiting` is a step that would replace unsaved edits, and waits for the visitor to agree.
    `written` are the segments that were saved from this board.
    """

    steps: tuple[Step, ...]
    waiting: Step | None = None
    picked: int = 0
    n_changes: int = 0
    written: tuple[SavedSegments, ...] = ()

    @property
    def step(self) -> Step:
        return self.steps[-1]

    @property
    def segment(self) -> int:
        """The number of the segment that is being edited and profiled."""
        return min(self.picked, len(self.step.segmentation.names) - 1)

    def _with(self, *steps: Step) -> Self:
        return replace(self, steps=steps[-MAX_STEPS:], waiting=None, n_changes=self.n_changes + 1)

    def then(self, step: Step) -> Self:
        """Return the board with one more step."""
        return self._with(*self.steps, step)

    def afresh(self, run: StoredRun, step: Step) -> Self:
        """Add a step that replaces the segments, or hold it back if edits are unsaved."""
        if self.step.is_edit and not self.step.is_saved_in(run):
            return replace(self, waiting=step)
        return self.then(step)

    def edited(self, action: str, change: Callable[[Segmentation], Segmentation]) -> Self:
        step = self.step
        return self.then(
            replace(step, segmentation=change(step.segmentation), action=action, is_edit=True)
        )

    def saved_as(self, kept: SavedSegments) -> Self:
        steps = (*self.steps[:-1], replace(self.step, name=kept.name))
        return replace(self, steps=steps, written=(*self.written, kept)[-MAX_STEPS:])

    def has_shown(self, stored: SavedSegments) -> bool:
        """Return whether the visitor opened or saved this very version, and so knows it."""
        return stored in self.written or any(step.source == stored for step in self.steps)

    def undone(self) -> Self:
        return self._with(*self.steps[:-1] or self.steps)


def _first_board(run: StoredRun) -> Board:
    """Start from the latest saved segments that still apply, or else from a new cut."""
    for kept in reversed(run.annotations.segmentations):
        with suppress(EmbedderError):
            return Board((opened(run, kept),))
    return Board((first_cut(space_of(usual_column(run), DEFAULT_VIEW)),))


def board_state(run: StoredRun) -> State[Board]:
    return State("segments", partial(_first_board, run), "run")


def edit(run: StoredRun, action: str, change: Callable[[Segmentation], Segmentation]) -> None:
    """Apply an edit to the current segments. `action` names the edit for Undo."""
    board_state(run).update(lambda board: board.edited(action, change))


def start_afresh(run: StoredRun, make: Callable[[Step], Step]) -> None:
    """Replace the current step by what `make` makes of it, but ask first if edits are unsaved."""
    board_state(run).update(lambda board: board.afresh(run, make(board.step)))
