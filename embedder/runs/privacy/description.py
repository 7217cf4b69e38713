"""How a shared copy describes its row filter, and what it leaves out."""

from collections.abc import Collection
from dataclasses import replace

from embedder.base.text import counted
from embedder.runs.manifest import LeftOut, Manifest, TargetManifest
from embedder.tables.roles import Condition
from embedder.tables.roles.conditions import ORDERINGS

WITHHELD = "(withheld)"
MAX_COLUMNS_NAMED = 4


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
