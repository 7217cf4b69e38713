"""Removes what is hidden from a shared copy's saved views, segments, look-ups and orders."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from embedder.analysis.segments.naming import has_exact_figure, suggested_names
from embedder.analysis.segments.saved import as_saved
from embedder.exports.shared_copy.mentions import Hidden
from embedder.runs import Column, StoredRun
from embedder.runs.annotations import Annotations, SavedSegments, SavedView
from embedder.runs.facts import JOINT_NAME
from embedder.runs.map_state import MapState


def _is_named(hidden: Sequence[Hidden], text: str) -> bool:
    return any(words.is_named_in(text) for words in hidden)


def _measured(names: Sequence[str], column: Column) -> tuple[str, ...]:
    """Return those of the names that are in the column's profile."""
    known = {measure.column for measure in column.facts.measures}
    return tuple(name for name in names if name in known)


def _shared_segments(
    saved: SavedSegments, whole: StoredRun, copy: StoredRun, hidden: Sequence[Hidden]
) -> SavedSegments:
    """Return the segments with only their shown members, and with names that are safe.

    A name stays, unless it mentions something hidden or was made from exact figures. The name that
    the copy's own figures suggest then takes its place.
    """
    column = copy.embedded[saved.column]
    kept = set(column.labels)
    members = {label: number for label, number in saved.segments.items() if label in kept}
    numbers = sorted(set(members.values()))
    shared = SavedSegments(
        name="Segments" if _is_named(hidden, saved.name) else saved.name,
        column=saved.column,
        view=saved.view if saved.view != "profile" or "profile" in column.views else "effect",
        using=_measured(saved.using, column),
        names=tuple(saved.names[number - 1] for number in numbers),
        segments={label: numbers.index(number) + 1 for label, number in members.items()},
        pinned=tuple(label for label in saved.pinned if label in kept),
    )
    is_rounded_here = copy.manifest is not whole.manifest and copy.annotations.min_rows > 1
    given = [
        None
        if _is_named(hidden, name)
        or (is_rounded_here and has_exact_figure(name, whole.embedded[saved.column]))
        else name
        for name in shared.names
    ]
    if all(given):
        return shared
    segmentation = as_saved(shared, column)
    return shared.model_copy(
        update={"names": suggested_names(segmentation.space, segmentation.groups, given)}
    )


def shared_state(state: MapState, copy: StoredRun) -> MapState:
    """Return the map's state without the categories and colourings that the copy lacks."""
    column = copy.mapped(state.column)
    kept, fields = set(column.labels), state.model_dump(include=set(MapState.model_fields))
    for name in ("selection", "isolated"):
        fields[name] = [label for label in fields[name] if label in kept]
    if state.focus not in kept:
        del fields["focus"]
    segmentations = [saved.name for saved in copy.annotations.segmentations]
    measures = [measure.column for measure in column.facts.measures]
    present = {"column": column.facts.companions, "segments": segmentations, "profile": measures}
    fields["using"] = _measured(state.using, column)
    if state.view not in column.views:
        del fields["view"]
    for name in ("colour", "size", "label", "x", "y"):
        kind, _, attribute = fields[name].partition(":")
        if kind in present and attribute not in present[kind]:
            del fields[name]
    return MapState(**fields)


def _shared_view(view: SavedView, copy: StoredRun, hidden: Sequence[Hidden]) -> SavedView | None:
    """Return the saved view as the copy has it, or None if it is about hidden categories.

    A view that merely includes a few hidden categories is kept without them.
    """
    state, parts = shared_state(view.state, copy), ("focus", "selection", "isolated", "using")
    is_emptied = any(getattr(view.state, part) and not getattr(state, part) for part in parts)
    if is_emptied or _is_named(hidden, view.name) or _is_named(hidden, view.note):
        return None
    return SavedView(name=view.name, note=view.note, state=state)


def _only(by_label: Mapping[str, str | float], kept: Collection[str]) -> dict[str, str | float]:
    return {label: value for label, value in by_label.items() if label in kept}


def shared_annotations(
    whole: StoredRun, copy: StoredRun, min_rows: int, people: Collection[str]
) -> Annotations:
    """Return the annotations of the `whole` run as its `copy` may have them.

    Each part is listed by name, so that a part which a later release adds is left out.
    """
    original = whole.annotations
    kept = {name: set(column.labels) for name, column in copy.embedded.items()}
    annotations = Annotations(
        name=original.name,
        notes=original.notes,
        min_rows=min_rows,
        lookups={
            column: {name: _only(values, kept[column]) for name, values in lookup.items()}
            for column, lookup in original.lookups.items()
            if column in kept
        },
        orders={
            column: tuple(label for label in order if label in kept[column])
            for column, order in original.orders.items()
            if column in kept
        },
    )
    copy = replace(copy, annotations=annotations)

    def hidden(*columns: str) -> list[Hidden]:
        names = whole.embedded.keys() & {*columns, *people}
        return [Hidden.labels(whole, copy, name) for name in names]

    segmentations = {}
    for saved in original.segmentations:
        if saved.segments.keys() & kept.get(saved.column, ()):
            # A suggested name can quote the levels of another column.
            facts = whole.embedded[saved.column].facts
            across = [*facts.level_places, *(measure.column for measure in facts.measures)]
            words = [*hidden(saved.column, *across), Hidden.inputs(whole, copy)]
            shared = _shared_segments(saved, whole, copy, words)
            segmentations[shared.name] = shared
    annotations = annotations.model_copy(update={"segmentations": tuple(segmentations.values())})
    copy = replace(copy, annotations=annotations)
    views = (
        _shared_view(view, copy, hidden(view.state.column))
        for view in original.views
        if view.state.column in kept or (view.state.column == JOINT_NAME and copy.joint)
    )
    return annotations.model_copy(update={"views": tuple(filter(None, views))})
