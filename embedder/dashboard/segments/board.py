"""The segments that a visitor is working on, with every step back to the first cut.

They are kept in the workspace, so they outlast a reload and a visit to another page.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from embedder.dashboard.page_state import page_state
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.run import Column, StoredRun
from embedder.run.annotations import SavedSegments
from embedder.segments import saved
from embedder.segments.profiles import SegmentProfile, segment_profiles
from embedder.segments.segmentation import Segmentation, most_segments, segment
from embedder.segments.space import space_of

MAX_STEPS = 100
# Each board holds on to its run's arrays.
MAX_BOARDS = 3


@dataclass(frozen=True)
class Step:
    """`action` says what led here. `name` is that of the saved segments that it grew from."""

    found: Segmentation
    min_size: int = 1
    action: str = ""
    is_edit: bool = False
    name: str = ""
    applied: saved.Applied | None = None


@dataclass(frozen=True)
class Board:
    """Made anew each time that the page is drawn."""

    run: StoredRun

    @property
    def _boards(self) -> dict[str, tuple[Step, ...]]:
        return workspace().extras.setdefault("segments", {})

    @property
    def steps(self) -> tuple[Step, ...]:
        return self._boards.get(self.run.id, ())

    @property
    def step(self) -> Step:
        return self.steps[-1]

    @cached_property
    def profiles(self) -> list[SegmentProfile]:
        return segment_profiles(self.run, self.step.found)

    def _keep(self, steps: tuple[Step, ...]) -> None:
        page_state()["n_changes"] = page_state().get("n_changes", 0) + 1
        with workspace().lock:
            self._boards.pop(self.run.id, None)
            self._boards[self.run.id] = steps[-MAX_STEPS:]
            for run_id in list(self._boards)[:-MAX_BOARDS]:
                del self._boards[run_id]

    def _take(self, make: Callable[[], Step]) -> None:
        """This runs in callbacks, before the page is drawn, so a refusal is kept for the page."""
        try:
            self._keep((*self.steps, make()))
        except EmbedderError as error:
            page_state()["refusal"] = error

    def begin(self, column: Column, view: str) -> None:
        self._take(lambda: Step(segment(space_of(column, view)), action="the new cut"))

    def cut(self, **changes: Any) -> None:
        """Another count or smallest size. The count gives way to a size that it cannot meet."""
        space, min_size = self.step.found.space, changes.get("min_size", self.step.min_size)
        count = min(len(self.step.found.names), most_segments(space.column, min_size))
        self._take(
            lambda: Step(
                segment(space, changes.get("count", count), min_size), min_size, "the new cut"
            )
        )

    def edit(self, action: str, change: Callable[[Segmentation], Segmentation]) -> None:
        step = self.step
        self._take(lambda: replace(step, found=change(step.found), action=action, is_edit=True))

    def open(self, kept: SavedSegments, *, is_from_another_run: bool) -> None:
        def make() -> Step:
            applied = saved.apply(kept, self.run.column(kept.column))
            moves = applied if is_from_another_run else None
            return Step(applied.segmentation, 1, "opening them", name=kept.name, applied=moves)

        self._take(make)

    def call(self, name: str) -> None:
        self._keep((*self.steps[:-1], replace(self.step, name=name)))

    def undo(self) -> None:
        self._keep(self.steps[:-1] or self.steps)
