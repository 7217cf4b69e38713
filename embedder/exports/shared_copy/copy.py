"""From a run to the copy of it that other people may see. docs/sharing.md has the rules."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch

from cachetools import LRUCache, cached

from embedder.base.text import listed
from embedder.errors import EmbedderError, whole_number
from embedder.exports.shared_copy.annotations import shared_annotations
from embedder.exports.shared_copy.findings import with_findings
from embedder.runs import CooccurrenceRun, StoredRun, TargetRun
from embedder.runs.privacy.cooccurrence_copy import copy_of_cooccurrence_run
from embedder.runs.privacy.people import count_people, marked_people
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.suppression import what_to_show
from embedder.runs.privacy.target_copy import copy_of_target_run
from embedder.tables.roles.people import Person

N_REMEMBERED = 8


@singledispatch
def _copy_by(run: StoredRun, plan: CopyPlan) -> StoredRun:
    raise NotImplementedError


_copy_by.register(TargetRun, copy_of_target_run)
_copy_by.register(CooccurrenceRun, copy_of_cooccurrence_run)


def _key(run: StoredRun, *choices: object) -> tuple[object, ...]:
    annotations = hashlib.sha256(run.annotations.model_dump_json().encode()).digest()
    return id(run.manifest), id(run.arrays), annotations, *choices


# A viewer's every click asks for the copy. The cache holds the run too, so its ids stay its own.
@cached(LRUCache(N_REMEMBERED), _key, condition=threading.Condition())
def _copied(
    run: StoredRun, min_rows: int, inputs: frozenset[str], marked: tuple[str, ...]
) -> tuple[StoredRun, StoredRun]:
    """The copy, and the run."""
    # All columns count here, so that two copies of different columns hide the same.
    people = count_people(run, marked)
    plan = CopyPlan(run, min_rows, inputs, people, what_to_show(run, people, min_rows))
    if min_rows > 1 and inputs <= set(people.columns):
        raise EmbedderError(
            f"A copy to share has no figure of people, and {listed(sorted(inputs))} names them. "
            "Choose a column of groups, such as their departments."
        )
    if not any(map(plan.has, run.embedded)):
        unit = f"people (as counted by {', '.join(marked)})" if marked else "rows"
        way = ", or mark no column as naming people" if marked else ""
        raise EmbedderError(
            f"A copy to share would have no category left, as it hides those of under {min_rows:,} "
            f"{unit} and those that would give them back. The run's owner can choose a lower "
            f"count{way}."
        )
    copy = _copy_by(run, plan)
    copy = replace(copy, annotations=shared_annotations(run, copy, min_rows, people.columns))
    return with_findings(plan, copy) if plan.rounds else copy, run


def _chosen_inputs(run: StoredRun, columns: Sequence[str] | None) -> frozenset[str]:
    if columns is None:
        return frozenset(run.manifest.inputs)
    if not len(columns):
        raise EmbedderError(
            "A copy to share needs at least one column, and the list of columns is empty. Name "
            "the columns to share, or leave the list out to share them all."
        )
    codes = dict(run.manifest.roles.labels)
    return frozenset(codes.get(name, name) for name in (run.column(c).name for c in columns))


def people_of(run: StoredRun, person: Person = None) -> tuple[str, ...]:
    """The columns that name people: by this choice, by the owner's, or as the run was trained."""
    return marked_people(run.manifest, run.annotations.people if person is None else person)


def shared_copy(
    run: StoredRun,
    min_rows: int | None = None,
    columns: Sequence[str] | None = None,
    person: Person = None,
) -> StoredRun:
    """The run as other people may see it: with nothing about a category or cell of under
    `min_rows` people, and with rounded figures. That count is by default the run's own.

    With `columns`, it holds nothing of the other inputs, and so no model.
    """
    min_rows = run.annotations.min_rows if min_rows is None else min_rows
    min_rows = max(1, whole_number(min_rows, "min_rows"))
    inputs, marked = _chosen_inputs(run, columns), people_of(run, person)
    if (left_out := run.manifest.left_out) is not None:
        min_rows = max(min_rows, left_out.min_rows)
        is_the_same = (
            min_rows == left_out.min_rows
            and inputs == set(run.manifest.inputs)
            and (min_rows == 1 or (left_out.is_rounded and not set(marked) & set(run.columns)))
        )
        if is_the_same:
            return replace(run, annotations=shared_annotations(run, run, min_rows, marked))
    return _copied(run, min_rows, inputs, marked)[0]


def shared_file(
    run: StoredRun,
    min_rows: int | None = None,
    columns: Sequence[str] | None = None,
    person: Person = None,
) -> StoredRun:
    """The copy under an id of its own, so that no library takes it for the whole run."""
    copy = shared_copy(run, min_rows, columns, person)
    contents = copy.manifest.model_dump_json(include={"id", "left_out", "roles"})
    own_id = hashlib.sha256(contents.encode()).hexdigest()[: len(run.id)]
    return replace(copy, manifest=copy.manifest.model_copy(update={"id": own_id}))
