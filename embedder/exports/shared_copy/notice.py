"""Tells a run's owner what its shared copy lacks. This names hidden things, so no copy has it."""

from collections.abc import Iterator, Sequence

import numpy as np

from embedder.base.text import counted, listed
from embedder.exports.shared_copy.copy import people_of, shared_copy
from embedder.runs import StoredRun
from embedder.runs.privacy.manifest import left_out_sentence
from embedder.runs.privacy.people import count_people
from embedder.tables.roles.people import Person

MAX_NAMED = 10


def _complements(run: StoredRun, copy: StoredRun, marked: tuple[str, ...]) -> Iterator[str]:
    """Yield the categories that have enough people, and are hidden only to protect others."""
    people, threshold = count_people(run, marked).in_categories, copy.annotations.min_rows
    for name in run.embedded.keys() & copy.manifest.inputs:
        shown = copy.embedded[name].code_by_label if name in copy.embedded else {}
        column = run.embedded[name]
        for code in np.flatnonzero(people[name] >= threshold):
            if column.labels[code] not in shown:
                yield f"{name}: {column.names[code]}"


def _dropped_views(run: StoredRun, copy: StoredRun) -> list[str]:
    """Return the names of the saved views that the copy leaves out."""
    shown = {view.name for view in copy.annotations.views}
    views = (view for view in run.annotations.views if view.state.column in copy.manifest.inputs)
    return [view.name for view in views if view.name not in shown]


def _changed_segments(run: StoredRun, copy: StoredRun) -> tuple[list[str], list[str]]:
    """Return the names of the segments that have no member left, and of those that are renamed."""
    shown = {(s.column, name) for s in copy.annotations.segmentations for name in s.names}
    emptied: list[str] = []
    renamed: list[str] = []
    for saved in run.annotations.segmentations:
        if saved.column in copy.embedded:
            left = set(map(saved.name_of, copy.embedded[saved.column].labels))
            emptied += [name for name in saved.names if name not in left]
            renamed += [n for n in saved.names if n in left and (saved.column, n) not in shown]
    return emptied, renamed


def what_is_left_out(
    run: StoredRun,
    min_rows: int | None = None,
    columns: Sequence[str] | None = None,
    person: Person = None,
) -> list[str]:
    """Return a sentence or two on each kind of thing that the shared copy leaves out."""
    copy, marked = shared_copy(run, min_rows, columns, person), people_of(run, person)
    left_out = copy.manifest.left_out
    assert left_out is not None
    sentences = [left_out_sentence(left_out, run.manifest, marked)]
    if left_out.min_rows == 1:
        sentences.append(
            "Nothing is hidden or rounded. A category of one row shows that row's value."
        )
    elif not marked and run.manifest.left_out is None:
        sentences.append(
            "No column is marked as naming people, so each row counts as another person."
        )
    if n := left_out.n_findings:
        sentences.append(f"The summary lacks {counted(n, 'finding')} about hidden groups.")
    emptied, renamed = _changed_segments(run, copy)
    lists = {
        "Hidden so that totals do not give the small ones back": sorted(
            _complements(run, copy, marked)
        ),
        "Segments with only hidden members are left out": emptied,
        "Segments whose names hold a hidden category or an exact figure get another name": renamed,
        "Saved views that show or name a hidden category are left out too": _dropped_views(
            run, copy
        ),
    }
    sentences += [f"{lead}: {listed(items, MAX_NAMED)}." for lead, items in lists.items() if items]
    return list(filter(None, sentences))
