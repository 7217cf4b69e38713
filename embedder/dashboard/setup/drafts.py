"""Keeping a visitor's draft, the one before it, and the file that may become the next.

Tables are large, so a visitor's browser tabs share them. Each tab knows which revision it drew
last. If it finds a later one that it did not make, it says so, and an outdated press of Train
starts nothing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import streamlit as st

from embedder.base.limits import MIN_ROWS
from embedder.base.text import counted
from embedder.dashboard.serving.memory import room_to_read
from embedder.dashboard.setup.draft import Draft, Upload
from embedder.dashboard.state import State, Widget
from embedder.dashboard.text import md
from embedder.errors import EmbedderError
from embedder.tables.reading import ReadOptions, Table, open_table
from embedder.training.earlier_run import EarlierRun


@dataclass(frozen=True)
class Incoming:
    """A file that is yet to be read, or was refused. One with too few rows keeps its `table`."""

    upload: Upload
    options: ReadOptions
    table: Table | None = None
    refusal: EmbedderError | None = None


@dataclass(frozen=True)
class Drafts:
    """A visitor's present draft, and what is kept around it.

    `revision` counts the changes to `draft`, and `previous` is the draft that it replaced. The next
    file takes its tags and settings from `earlier`.
    """

    draft: Draft | None = None
    revision: int = 0
    previous: Draft | None = None
    saved_choices: Mapping[tuple[str, ...], dict[str, Any]] = field(default_factory=dict)
    incoming: Incoming | None = None
    earlier: EarlierRun | None = None

    def edited(self, upload: Upload, change: Callable[[Draft], Draft]) -> Self:
        """Return a copy with the draft changed, unless the draft is of another file by then."""
        if self.draft is None or self.draft.upload != upload:
            return self
        draft = replace(change(self.draft), is_edited=True)
        return replace(self, draft=draft, revision=self.revision + 1)

    def begun(self, draft: Draft) -> "Drafts":
        """Return a copy in which `draft` is the present one.

        To save memory only one earlier draft is kept, and an edited one is preferred. The choices
        of every edited draft go into `saved_choices` without its table, in case that file returns.
        """
        previous, saved_choices = self.draft, self.saved_choices
        if self.draft and self.draft.is_edited:
            saved_choices = {**saved_choices, self.draft.file_key: self.draft.choices()}
        elif self.previous and self.previous.is_edited and self.previous is not draft:
            previous = self.previous
        return Drafts(draft, self.revision + 1, previous, saved_choices)


@dataclass(frozen=True)
class _Drawn:
    """The revision that this tab drew last, and how often another tab has changed the draft."""

    revision: int
    n_outside_changes: int = 0
    is_changed_outside: bool = False


class _SharedDrafts(State[Drafts]):
    def set(self, value: Drafts) -> None:
        """Store the drafts. A tab that was up to date stays so after its own change."""
        if _DRAWN.get().revision == self.get().revision != value.revision:
            _DRAWN.change(revision=value.revision, is_changed_outside=False)
        super().set(value)


DRAFTS = _SharedDrafts("drafts", Drafts, "visit", is_shared=True)
_DRAWN = State("drawn", lambda: _Drawn(DRAFTS.get().revision), "tab")


def current_draft() -> Draft | None:
    return DRAFTS.get().draft


def begin(draft: Draft) -> None:
    """Make this the visitor's draft."""
    DRAFTS.update(lambda now: now.begun(draft))


def edit(draft: Draft, change: Callable[[Draft], Draft]) -> None:
    """Apply `change` to the latest draft, if it is still of the same file as the drawn `draft`."""
    DRAFTS.update(lambda now: now.edited(draft.upload, change))


def draft_control(
    draft: Draft, key: str, shown: Any, change: Callable[[Draft, Any], Draft]
) -> Widget:
    """Return the arguments for a widget that displays `shown`, and edits the draft by `change`."""
    return DRAFTS.control(
        key,
        shown,
        lambda now, chosen: now.edited(draft.upload, lambda latest: change(latest, chosen)),
    )


def offer(upload: Upload, options: ReadOptions) -> None:
    """Set the file that `read_incoming` will read next."""
    DRAFTS.change(incoming=Incoming(upload, options))


def read_incoming() -> None:
    """Read the waiting file, and make it the draft if it is usable.

    The same file, read again with new options, keeps its tags.
    """
    drafts = DRAFTS.get()
    if (file := drafts.incoming) is None or file.refusal is not None:
        return
    upload, options, draft = file.upload, file.options, drafts.draft
    is_reread = draft is not None and draft.upload == upload
    earlier = draft.earlier if draft and is_reread else drafts.earlier
    table = refusal = None
    try:
        with room_to_read(upload.data):
            remembered = earlier.manifest.reading if earlier else None
            read = open_table(upload.data, options, name=upload.name, remembered=remembered)
        table, refusal = read, _unusable(read)
    except EmbedderError as error:
        refusal = error.with_traceback(None)

    def with_file(now: Drafts) -> Drafts:
        if now.incoming is not file:
            return now
        if table is None or refusal is not None:
            return replace(now, incoming=Incoming(upload, options, table, refusal))
        are_baskets = table.options.layout == "baskets"
        if is_reread:
            reread = now.edited(
                upload,
                lambda latest: replace(
                    latest,
                    options=options,
                    table=table,
                    has_no_target=latest.has_no_target or are_baskets,
                ),
            )
            return replace(reread, incoming=None)
        fresh = Draft(upload, options, table, has_no_target=are_baskets)
        return now.begun(fresh.like(earlier) if earlier else fresh)

    DRAFTS.update(with_file)


def _unusable(table: Table) -> EmbedderError | None:
    """Return the reason why nothing could be trained on the table, if there is one."""
    if len(table.columns) == 1:
        return EmbedderError(
            f"{table.name} has only one column, so it may be text and not a table. Upload a table "
            "of at least two columns, or check the separator below."
        )
    if len(table) >= MIN_ROWS:
        return None
    size = f"only {counted(len(table), 'row')}" if len(table) else "a header but no rows"
    return EmbedderError(
        f"{table.name} has {size}. Training needs at least {MIN_ROWS}, and useful maps take a "
        "few hundred. Upload a longer table."
    )


def shown_drafts() -> Drafts:
    """Return the drafts to draw, and show a notice if another tab has changed them."""
    drawn, drafts = _DRAWN.get(), DRAFTS.get()
    if drawn.revision != drafts.revision:
        _DRAWN.set(_Drawn(drafts.revision, drawn.n_outside_changes + 1, is_changed_outside=True))
    # The slot is always there, so that what follows keeps its place, and stays open or scrolled.
    slot = st.empty()
    if _DRAWN.get().is_changed_outside and drafts.draft is not None:
        slot.warning(
            f"Another tab has changed your table or its tags. This page now shows "
            f"{md(drafts.draft.table.name)} as it is there. Check it before you go on.",
            icon=":material/tab:",
        )
    return drafts


def start_button(label: str, **options: Any) -> bool:
    """Draw a button, and return True only if it was pressed while the page was up to date."""
    return st.button(label, f"start-{_DRAWN.get().n_outside_changes}", type="primary", **options)
