"""Makes and caches the copy of a run that other people may see. docs/sharing.md has the rules."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import replace

from cachetools import LRUCache, cached

from embedder.base.text import listed
from embedder.errors import EmbedderError, whole_number
from embedder.exports.shared_copy.annotations import shared_annotations
from embedder.exports.shared_copy.findings import with_findings
from embedder.runs import StoredRun, TargetRun
from embedder.runs.privacy.people import count_people, marked_people
from embedder.runs.privacy.plain_copy import copy_without_target
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.suppression import what_to_show
from embedder.runs.privacy.target_copy import copy_of_target_run
from embedder.tables.roles.people import Person

N_CACHED_COPIES = 8


def _cache_key(run: StoredRun, *choices: object) -> tuple[object, ...]:
    annotations = hashlib.sha256(run.annotations.model_dump_json().encode()).digest()
    return id(run.manifest), id(run.arrays), annotations, *choices


# A viewer's every click asks for the copy. The cache holds the run too, so that no other object
# can be given the ids in its key.
@cached(LRUCache(N_CACHED_COPIES), _cache_key, condition=threading.Condition())
def _build_copy(
    run: StoredRun, min_rows: int, inputs: frozenset[str], marked: tuple[str, ...]
) -> tuple[StoredRun, StoredRun]:
    """Return the copy and the run itself, which the cache must keep alive."""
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
    copy = (
        copy_of_target_run(run, plan)
        if isinstance(run, TargetRun)
        else copy_without_target(run, plan)
    )
    copy = replace(copy, annotations=shared_annotations(run, copy, min_rows, people.columns))
    return with_findings(plan, copy) if plan.rounds else copy, run


def _chosen_inputs(run: StoredRun, columns: Sequence[str] | None) -> frozenset[str]:
    """Return the inputs to share. A column of names stands for its column of codes."""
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
    """Return the columns that name people: `person`, else the owner's choice, else the run's."""
    return marked_people(run.manifest, run.annotations.people if person is None else person)


def shared_copy(
    run: StoredRun,
    min_rows: int | None = None,
    columns: Sequence[str] | None = None,
    person: Person = None,
) -> StoredRun:
    """Return the run as other people may see it.

    The copy has nothing about a category or cell of under `min_rows` people, and its figures are
    rounded. Where no column names people, each row counts as one.

    `min_rows` is by default the run's own threshold. With `columns`, the copy holds
    nothing of the other inputs, and so no model. `person` overrides which columns name people.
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
    return _build_copy(run, min_rows, inputs, marked)[0]


def shared_file(
    run: StoredRun,
    min_rows: int | None = None,
    columns: Sequence[str] | None = None,
    person: Person = None,
) -> StoredRun:
    """Return the copy under an id of its own, so that no library takes it for the whole run."""
    copy = shared_copy(run, min_rows, columns, person)
    contents = copy.manifest.model_dump_json(include={"id", "left_out", "roles"})
    copy_id = hashlib.sha256(contents.encode()).hexdigest()[: len(run.id)]
    return replace(copy, manifest=copy.manifest.model_copy(update={"id": copy_id}))
