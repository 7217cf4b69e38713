"""Numbers, distances and lists of categories as an analyst would say them."""

from collections.abc import Sequence

import numpy as np

from embedder.encoding.target import Target
from embedder.run import View

MAX_LISTED = 5
MAX_LABEL_LENGTH = 40


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def shortened(label: str, length: int = MAX_LABEL_LENGTH) -> str:
    return label if len(label) <= length else f"{label[: length - 1]}…"


def is_bare(label: str) -> bool:
    """Whether a label would be taken for an amount, or says nothing alone."""
    return not any(map(str.isalpha, label)) or label.lower() in ("yes", "no", "true", "false")


def named(column: str, label: str) -> str:
    """Such as "Sat", or "hour 4"."""
    return f"{column} {shortened(label)}" if is_bare(label) else shortened(label)


def joined(words: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else "".join(words)


def listed(
    labels: Sequence[str], codes: Sequence[int], *, ordered: bool, conjunction: str = "and"
) -> str:
    """Such as "Mon to Fri", or "A, B, C and 12 more", which names the first of `codes`."""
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


def distance_unit(target: Target, view: View) -> str:
    """ "%", "log-odds", the target's name, or nothing for the weights, which have no unit."""
    if view == "weights":
        return ""
    if target.task != "regression":
        return "log-odds"
    return "%" if target.log else target.name


def in_units(target: Target, view: View, distances: np.ndarray) -> np.ndarray:
    as_ratio = view != "weights" and target.log
    return 100 * np.expm1(np.minimum(distances, 50)) if as_ratio else distances


def distance_text(target: Target, view: View, distance: float) -> str:
    value, unit = (
        number(float(in_units(target, view, np.array(distance)))),
        distance_unit(target, view),
    )
    return f"{value}%" if unit == "%" else f"{value} {unit}".strip()


def outcome(target: Target, output: int = 0) -> str:
    """What a prediction is of: "sales", or "late = yes"."""
    if target.task == "regression":
        return target.name
    label = target.class_labels[1 if target.task == "binary" else output]
    return f"{target.name} = {label}"


def amount(target: Target, value: float) -> str:
    return number(value) if target.task == "regression" else f"{value:.1%}"
