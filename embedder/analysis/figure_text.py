"""Formats numbers, distances and lists of categories as an analyst would write them."""

import math
import re
from collections.abc import Sequence

import numpy as np

from embedder.base.text import counted, joined, readable
from embedder.network.encoding.target import Target
from embedder.runs import Column, TargetColumn
from embedder.runs.banded_column import BandedColumn
from embedder.runs.facts import OTHER_COLUMNS
from embedder.tables.roles import Roles, name_hints

YES = ("yes", "true", "1", "y")
NO = ("no", "false", "0", "n")
MAX_LISTED = 5
MAX_LABEL_LENGTH = 40
MAX_HELD_NAMED = 3
MAX_HELD_LISTED = 12


def _nudged_from_zero(value: float) -> float:
    """Move a value slightly away from zero, so that 122.5 rounds to 123 as in a spreadsheet."""
    return float(value) * (1 + 1e-15)


def number(value: float) -> str:
    """Format a number with three significant digits, or as a whole number from 100 upwards."""
    value = _nudged_from_zero(value)
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def round_number(value: float, digits: int = 3) -> str:
    """Format a number with a few significant digits, as in "135,000" or "2.4 million"."""
    rounded = float(f"{_nudged_from_zero(value):.{digits}g}")
    for size, word in ((1e9, "billion"), (1e6, "million")):
        if size <= abs(rounded) < 1_000 * size:
            return f"{rounded / size:g} {word}"
    return f"{rounded:,.10g}"


def round_figures(target: Target, values: Sequence[float]) -> list[str]:
    """Format figures that are compared, with as few digits as keep them apart."""
    if target.family.is_share:
        whole = list(map(percent, values))
        return whole if len(set(whole)) == len(values) else [amount(target, v) for v in values]
    gap, largest = np.ptp(values), np.abs(values).max()
    digits = 4 if gap < largest / 100 else 2 if 1 <= largest < 100 and gap > largest / 4 else 3
    return [round_number(value, digits) for value in values]


def percent(share: float) -> str:
    """Format a share as a whole percentage, or with two digits if it is near either end."""
    return f"{share:.0%}" if 0.095 <= share < 0.995 else f"{number(float(f'{100 * share:.2g}'))}%"


def are_years(name: str, values: np.ndarray) -> bool:
    """Return whether a column's figures are years, which are written without a comma."""
    known = values[np.isfinite(values)]
    is_named = any(map(name_hints.names_a_year, readable(name).replace(".", " ").split()))
    return is_named and bool(len(known)) and bool(((known > 1000) & (known < 2200)).all())


def shortened(label: str, length: int = MAX_LABEL_LENGTH) -> str:
    """Cut a label to this length. Of "column: value", it is the column that is cut."""
    value = "".join(label.rpartition(": ")[1:])
    tail = value if len(value) < 0.6 * length else ""
    return label if len(label) <= length else f"{label[: length - 1 - len(tail)]}…{tail}"


def is_bare(label: str) -> bool:
    """Return whether a label needs its column's name, because it is a number or a yes or no."""
    return not any(map(str.isalpha, label)) or label.lower() in ("yes", "no", "true", "false")


def named(column: str, label: str) -> str:
    """Return a label, with its column's name if it needs that: "Sat", but "hour 4"."""
    return f"{readable(column)} {shortened(label)}" if is_bare(label) else shortened(label)


def listed(
    labels: Sequence[str], codes: Sequence[int], *, ordered: bool, conjunction: str = "and"
) -> str:
    """List the labels of `codes`, as "Mon to Fri" or "A, B, C and 12 more".

    A list that is cut short names the first of `codes`.
    """
    if ordered:
        ranked = np.sort(codes)
        stretches = np.split(ranked, np.flatnonzero(np.diff(ranked) > 1) + 1)
        words = []
        for stretch in stretches:
            names = [shortened(labels[code]) for code in stretch]
            words += [f"{names[0]} to {names[-1]}"] if len(names) > 2 else names
        if len(words) <= MAX_LISTED:
            return joined(words, conjunction)
    if len(codes) <= MAX_LISTED:
        return joined([shortened(labels[code]) for code in codes], conjunction)
    named = [shortened(labels[code]) for code in codes[:3]]
    return joined([*named, f"{len(codes) - 3:,} more"], conjunction)


def clusters(column: Column, count: int) -> str:
    """Return a count of the column's clusters, such as "2 stores" or "4 days"."""
    clustering = column.facts.clustering
    if clustering is None or clustering.column == OTHER_COLUMNS:
        return counted(count, "cluster")
    noun = "day" if clustering.are_days else name_hints.thing_named_by(clustering.column)
    return counted(count, noun) if noun else f"{counted(count, 'value')} of {clustering.column}"


def distance_unit(column: Column, view: str) -> str:
    """Return "%", "log-odds" or the target's name, or nothing for a view that has no unit."""
    if not isinstance(column, TargetColumn) or view not in ("effect", "pattern"):
        return ""
    if column.family.is_share:
        return "log-odds"
    return "%" if column.target.log else outcome(column.target)


def in_units(column: Column, view: str, distances: np.ndarray) -> np.ndarray:
    """Convert distances to the unit that `distance_unit` names. Logs become percentages."""
    as_ratio = (
        isinstance(column, TargetColumn) and column.target.log and distance_unit(column, view)
    )
    return 100 * np.expm1(np.minimum(distances, 50)) if as_ratio else distances


def distance_text(column: Column, view: str, distance: float) -> str:
    value = number(float(in_units(column, view, np.array(distance))))
    unit = distance_unit(column, view)
    return f"{value}%" if unit == "%" else f"{value} {unit}".strip()


def outcome(target: Target, output: int = 0) -> str:
    """Return what a prediction is of: "sales", "claims per unit of years" or "late = yes"."""
    if target.exposure is not None:
        return f"{target.title} per unit of {readable(target.exposure)}"
    labels = target.output_labels
    return f"{target.title} = {labels[output]}" if labels else target.title


def figure_name(target: Target, output: int = 0) -> str:
    """Return what can be called high or low: "sales" or "share with late = yes"."""
    name = outcome(target, output)
    return f"share with {name}" if target.family.is_share else name


def average_of(target: Target, output: int = 0) -> str:
    """Return what a plain figure is, such as "average sales" or "the churn rate"."""
    if not (labels := target.output_labels):
        return f"the rate of {target.title}" if target.exposure else f"average {target.title}"
    if labels[output].casefold() in YES:
        return f"the {re.sub('(?i)^(is|has) ', '', target.title)} rate"
    return f"the share whose {target.title} is {shortened(labels[output])}"


def amount(target: Target, value: float) -> str:
    """Format a value of the target, or a share as a percentage."""
    return f"{_nudged_from_zero(value):.1%}" if target.family.is_share else number(value)


def figure(target: Target, value: float, error: float, min_digits: int = 2) -> str:
    """Format a value down to the first digit that its error leaves in doubt.

    `error` is half the width of the value's interval.
    """
    if not np.isfinite(value):
        return ""
    scale, unit = (100, "%") if target.family.is_share else (1, "")
    value, error = scale * _nudged_from_zero(value), scale * error
    if not 1e-6 < abs(value) < 1e15:
        return f"{value:.3g}{unit}"
    first = math.floor(math.log10(abs(value)))
    last = math.floor(math.log10(2 * error)) if 0 < error < np.inf else first - 2
    last = max(min(last, first - min_digits + 1), first - 5)
    return f"{round(value, -last):,.{max(0, -last)}f}{unit}"


def plain_figure(target: Target, value: float, error: float) -> str:
    """Format a plain mean, with a digit more than `figure`, since readers will check it.

    A mean that was rounded for a copy to share drops trailing zeros, or 80 would pass for 80.0.
    """
    text = figure(target, value, error, min_digits=3)
    return re.sub(r"(\.\d*?[1-9])0+\b|\.0+\b", r"\1", text) if target.is_rounded else text


def some(names: Sequence[str], most: int = MAX_HELD_NAMED) -> str:
    """List the first few columns, as in "hour, month, weather and 4 more"."""
    shown = [shortened(readable(name)) for name in names]
    return joined(shown if len(shown) <= most + 1 else [*shown[:most], f"{len(shown) - most} more"])


def plain_name(target: Target) -> str:
    """Return what kind of figure a category's plain one is, such as "mean", "weighted share" or
    "rate".
    """
    if target.exposure is not None:
        return "rate"
    word = target.family.plain_word
    return f"weighted {word}" if target.is_weighted else word


def plain_subject(target: Target, output: int = 0) -> str:
    """Return the subject of a sentence on plain figures, such as "The mean of sales"."""
    joint = "with" if target.family.is_share else "of"
    return f"The {plain_name(target)} {joint} {outcome(target, output)}"


def weighing(of: Target | Roles) -> str:
    """Return sentences on what a weight or an exposure does to the figures, if the run
    has either.
    """
    sentences, target = [], of.target if isinstance(of, Roles) else of.name
    if of.exposure is not None:
        sentences.append(f"Figures are rates: the sum of {target} over that of {of.exposure}.")
    if of.weight is not None:
        sentences.append(f"Each row counts as much as its {of.weight}.")
    return " ".join(sentences)


def weight_title(target: Target) -> str:
    """Return the heading of a category's summed weight or exposure."""
    return f"total {' × '.join(filter(None, (target.weight, target.exposure)))}"


def times(ratio: float) -> str:
    """Format a ratio to the overall figure, such as "×1.32"."""
    return f"×{ratio:,.2f}" if 0.1 <= ratio < 100 else f"×{number(ratio)}"


def adjusted_subject(column: TargetColumn, output: int = 0) -> str:
    """Return the start of a sentence on adjusted figures, such as "With hour held equal, it"."""
    target, facts = column.target, column.facts
    held = list(dict.fromkeys([*(facts.explaining or ())[:1], *facts.held_equal]))
    what = "the share" if target.family.is_share else "it"
    return (
        f"With {some(held)} held equal, {'the typical value' if target.family.is_typical else what}"
    )


def adjusted_meaning(column: TargetColumn, *, names_columns: bool = True) -> str:
    """Return an explanation of the actual and adjusted figures, and of what is held equal."""
    target, facts = column.target, column.facts
    plain = plain_name(target) if target.is_weighted else f"plain {plain_name(target)}"
    is_adjusted = facts.held_equal or isinstance(column, BandedColumn)
    names = some(facts.held_equal, MAX_HELD_LISTED) if names_columns else ""
    held = f", with {names or 'the other inputs'} held equal" if is_adjusted else ""
    text = f"Actual is the {plain} of a category's rows. Adjusted is the model's figure{held}."
    if facts.carried and names_columns:
        verb = "go" if facts.carried[1:] else "goes"
        carried = some(facts.carried, MAX_HELD_LISTED)
        text += f" {carried} {verb} along with the category, as in the table."
    if target.family.is_typical:
        text += (
            " It is a typical value: about as many rows lie above it as below, so it is lower "
            "than a mean that a few large values pull up."
        )
    return f"{text} {weighing(target)}".strip()
