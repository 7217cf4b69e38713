"""Change a run's stored annotations, and offer to undo the change.

A change is a function of what is stored at that moment. It runs under the library's lock, so it
loses nothing that another writer added. Undo restores only the parts that the change touched.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from embedder.dashboard.access import library
from embedder.dashboard.state import State, callback
from embedder.dashboard.text import md
from embedder.errors import EmbedderError
from embedder.runs.annotations import Annotations

_ABSENT = object()


@dataclass(frozen=True)
class _Done:
    text: str
    undo: Callable[[], object]


_DONE: State[tuple[_Done, ...]] = State("done", tuple, "tab")


def offer_undo(text: str, undo: Callable[[], object]) -> None:
    """Offer Undo in the footer until the visitor leaves the page. `text` says what was done."""
    _DONE.update(lambda done: (*done, _Done(text, undo)))


def show_undo() -> None:
    """Draw the latest change that can be undone, with its buttons."""
    if not (done := _DONE.get()):
        return

    def undo() -> None:
        _DONE.set(done[:-1])
        done[-1].undo()

    with st.bottom, st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(md(done[-1].text))
        st.button("Undo", "undo-change", icon=":material/undo:", on_click=callback(undo))
        st.button("Dismiss", type="tertiary", on_click=callback(_DONE.take))


def change_run(
    run_id: str,
    change: Callable[[Annotations], dict[str, Any]],
    text: str | Callable[[Annotations], str],
) -> None:
    """Change a run's name, notes, saved views, segments, look-ups or orders, and offer Undo.

    `change` gets the stored annotations and returns the fields to replace. `text` says what was
    done, or is a function that says so from the annotations as they were before.
    """
    versions: list[Annotations] = []

    def apply(now: Annotations) -> Annotations:
        versions[:] = now, now.model_copy(update=change(now))
        return versions[1]

    def revert(now: Annotations) -> Annotations:
        return now.model_copy(update=_undone(dict(before), dict(after), dict(now)))

    library().annotate(run_id, apply)
    before, after = versions
    if before != after:
        done = text if isinstance(text, str) else text(before)
        offer_undo(done, lambda: library().annotate(run_id, revert))


def _undone(before: Any, after: Any, now: Any) -> Any:
    """Return `now` without the change from `before` to `after`, by a three-way merge."""
    if before in (after, now):
        return now
    if now == after:
        return before
    versions = (before, after, now)
    if all(isinstance(each, tuple) and all(hasattr(i, "name") for i in each) for each in versions):
        return tuple(_undone(*({item.name: item for item in each} for each in versions)).values())
    before, after, now = ({} if each is _ABSENT else each for each in versions)
    if not all(isinstance(each, dict) for each in (before, after, now)):
        raise EmbedderError("That has been changed again since, so it stays as it is now.")
    parts = {
        key: _undone(*(each.get(key, _ABSENT) for each in (before, after, now)))
        for key in before | now
    }
    return {key: part for key, part in parts.items() if part is not _ABSENT}
