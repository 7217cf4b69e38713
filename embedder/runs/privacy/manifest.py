"""The manifest of a copy to share, with or without a target: its inputs, filter and notes."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Literal

from embedder.base.text import counted
from embedder.network.encoding.encoder import InputEncoder
from embedder.runs.manifest import LeftOut, Manifest, PeopleCount, RunNote, TargetManifest
from embedder.runs.privacy.columns import shared_categories
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.rounding import shared_scale
from embedder.tables.reading import Remembered
from embedder.tables.roles import Condition
from embedder.tables.roles.conditions import ORDERINGS

WITHHELD = "(withheld)"
MAX_COLUMNS_NAMED = 4


def shared_inputs(plan: CopyPlan) -> InputEncoder:
    """Return the encoder of the chosen inputs, with hidden labels gone and scales rounded."""
    whole = plan.run.manifest
    scales = [scale for scale in whole.encoder.numeric if scale.name in plan.inputs]
    if plan.rounds:
        scales = [shared_scale(scale, plan.people.total, plan.min_rows) for scale in scales]
    chosen = (column for column in whole.encoder.categorical if column.name in plan.inputs)
    vocabularies = tuple(shared_categories(plan, column) for column in chosen)
    return InputEncoder(categorical=vocabularies, numeric=tuple(scales))


def _shared_reading(whole: Remembered, has_all_inputs: bool, filtered: list[str]) -> Remembered:
    """Return what the copy remembers of how its table was read.

    A query can quote any cell, so the copy does not say where its rows came from. Of the columns
    that only chose the rows, it describes the `filtered` ones, which its filter names anyway.
    """
    by_column = {
        "decimal",
        "date_order",
        "century",
        "value_labels",
        "zone",
        "local_zones",
        "magnitude",
    }
    of_columns = by_column | {"columns", "missing", "dotted_codes"}
    shared = whole.model_dump(include=set(Remembered.model_fields) - of_columns - {"origin"})
    if has_all_inputs:
        named = {*whole.columns, *filtered}
        for kind in by_column:
            shared[kind] = {n: form for n, form in getattr(whole, kind).items() if n in named}
        shared["dotted_codes"] = [name for name in whole.dotted_codes if name in named]
        shared |= {"columns": whole.columns, "missing": whole.missing}
    return Remembered(**shared)


def shared_fields(
    plan: CopyPlan,
    encoder: InputEncoder,
    no_model: Literal["chosen columns", "paper preset"] | None,
) -> dict[str, Any]:
    """Return the common fields of the copy's manifest, as keyword arguments.

    Every field is listed by name, so that a new one must be considered before any copy has it.
    """
    whole, has_all_inputs, sources = plan.run.manifest, plan.has_all_inputs, set(encoder.sources)
    left_out = LeftOut(
        min_rows=plan.min_rows,
        n_categories={
            column.name: len(plan.shown.categories[column.name])
            - len(column)
            + (whole.left_out.n_categories[column.name] if whole.left_out else 0)
            for column in encoder.categorical
        },
        no_model=no_model,
        is_rounded=plan.min_rows > 1,
    )
    notes = [
        RunNote(text=note.for_others, for_others=note.for_others, columns=note.columns)
        for note in whole.notes
        if note.for_others and (has_all_inputs or set(note.columns) <= sources | plan.inputs)
    ]
    if sentence := left_out_sentence(left_out, whole, plan.people.columns):
        notes.insert(0, RunNote(text=sentence, for_others=None))
    roles: dict[str, Any] = {
        role: tuple(name for name in getattr(whole.roles, role) if name in sources)
        for role in ("categorical", "numeric", "dates")
    }
    roles["unused_parts"] = tuple(pair for pair in whole.roles.unused_parts if pair[0] in sources)
    # The copy's classes are in order already, and a small one must not be named here.
    roles |= {"decisions": ()} | ({"positive": None} if isinstance(whole, TargetManifest) else {})
    roles["cluster_by"] = whole.roles.cluster_by if has_all_inputs else None
    roles["outcomes"] = whole.roles.outcomes if has_all_inputs else ()
    roles["labels"] = tuple(pair for pair in whole.roles.labels if pair[1] in sources)
    roles["people"] = tuple(n for n in plan.people.columns if has_all_inputs or n in sources)
    where = shared_filter(
        whole, plan.min_rows, plan.people.columns, set(whole.encoder.sources) - sources
    )
    # With a threshold of 1 the copy has the run's own counts, if those were of the same column.
    is_counted = plan.people.columns and (plan.min_rows > 1 or plan.people.were_counted)
    unnamed: dict[str, object] = {"widths": {}, "split_by": None}
    return whole.model_dump(include={"id", "created", "seconds", "table_name", "n_rows"}) | {
        "notes": notes,
        "reading": _shared_reading(whole.reading, has_all_inputs, [c.column for c in where]),
        "roles": replace(whole.roles, **roles, where=where),
        "where_rows": [plan.min_rows] * len(where),
        "settings": whole.settings.model_copy(update={} if has_all_inputs else unnamed),
        "encoder": encoder,
        "people": PeopleCount(column="", n=plan.people.total) if is_counted else None,
        "left_out": left_out,
    }


def shared_filter(
    manifest: Manifest, min_rows: int, people: Collection[str], left_out: Collection[str] = ()
) -> tuple[Condition, ...]:
    """Return the run's row filter, with the values that could identify someone withheld.

    A filter such as `name != Ada` names a category of one person, whereas a bound is nobody's
    value. Where people have several rows, it is unknown how many people had an excluded value, so
    that value is withheld. A condition on one of the `left_out` columns loses the column's name
    too.
    """
    are_rows_people = not people or (manifest.people and manifest.people.n == manifest.n_rows)
    conditions = []
    for condition, n_rows in zip(manifest.roles.where, manifest.where_rows, strict=True):
        is_common = condition.operator in ("=", *ORDERINGS) or (
            are_rows_people and (n_rows or 1) >= min_rows
        )
        if condition.column in left_out:
            condition = Condition("another column", "=", (WITHHELD,))
        elif min_rows > 1 and (condition.column in people or not is_common):
            condition = replace(condition, values=(WITHHELD,), read_as="categorical")
        conditions.append(condition)
    return tuple(conditions)


def left_out_sentence(left_out: LeftOut, whole: Manifest, people: Collection[str]) -> str:
    """Return the note that tells a copy's reader what was hidden and rounded."""
    sentences = []
    if left_out.min_rows > 1:
        sentences.append(
            f"The copy to share leaves out every category and cell of under {left_out.min_rows:,} "
            f"{'people' if people else 'rows'}, and a few others, so that totals do not "
            "give them back."
        )
        if isinstance(whole, TargetManifest):
            sentences.append("Its averages are rounded, so that none gives one row's value away.")
    ranked = sorted(left_out.n_categories.items(), key=lambda pair: -pair[1])
    if lacking := [f"{n:,} of {name}" for name, n in ranked if n]:
        if (n_more := len(lacking) - MAX_COLUMNS_NAMED) > 1:
            lacking[-n_more:] = [f"some of {counted(n_more, 'more column')}"]
        sentences.append(f"Categories left out: {', '.join(lacking)}.")
    if left_out.no_model == "chosen columns":
        sentences.append("The copy has only some of the run's columns.")
    return " ".join(sentences)
