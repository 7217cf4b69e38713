"""Puts the claims of `claims.py` into words, and tabulates the plain figures behind each."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from embedder.analysis import figure_text, small_charts
from embedder.analysis.claims import Claim, Codes, Figure, Sides, is_evident, restated
from embedder.analysis.figure_text import YES
from embedder.analysis.statements import Worded
from embedder.base.text import counted, joined, readable
from embedder.network.encoding.categories import unused_name
from embedder.runs import Column, TargetColumn
from embedder.runs.column import MIN_CELL_ROWS
from embedder.runs.facts import Breakdown
from embedder.runs.stored_findings import SmallChart
from embedder.stats import significance
from embedder.stats.standard_errors import share_interval

# A figure from fewer clusters says so, since its rows alone would look like many.
FEW_CLUSTERS = 10


@dataclass(frozen=True)
class Finding(Worded[Claim]):
    """A worded claim about the target. A run's summary takes one finding of each `topic`."""

    topic: Literal["groups", "response", "ends"] | None = None

    def restated(self, column: Any, first: Codes, second: Codes, levels: Codes) -> "Finding | None":
        """Return the finding with the figures of a copy to share, or None if they do
        not show it.
        """
        claim = restated(self.claim, Sides(column, self.claim.output, first, second), levels)
        return None if claim is None else replace(self, claim=claim)

    def evidence(self) -> tuple[pd.DataFrame, str]:
        """Return the table of figures behind the finding, and a note on what they are."""
        return evidence_table(self.claim), evidence_note(self.claim)

    def chart(self) -> SmallChart:
        claim, column = self.claim, self.claim.column
        if claim.kind != "response":
            return small_charts.of_target(
                column,
                claim.output,
                (claim.first, claim.second),
                is_adjusted=claim.kind == "adjusted",
            )
        name = (
            members(column, claim.first) if len(claim.first) < 3 else f"these {len(claim.first):,}"
        )
        sides = {name: list(claim.first), "the others": list(claim.second)}
        return small_charts.across(column, claim.output, str(claim.across), sides, claim.levels)

    def as_json(self) -> dict[str, Any]:
        claim, labels = self.claim, self.claim.column.labels
        low, high = (float(end) if np.isfinite(end) else None for end in claim.interval)
        return {
            "kind": claim.kind,
            "text": self.text,
            "categories": [labels[code] for code in claim.first],
            "against": [labels[code] for code in claim.second],
            "class": next(iter(claim.column.target.output_labels[claim.output :]), None),
            "across": claim.across,
            "levels": [claim.breakdown.levels[level] for level in claim.levels],
            "estimate": claim.estimate,
            "low": low,
            "high": high,
            "rows": claim.rows,
        }


def members(column: Column, codes: Codes) -> str:
    """Name some categories, the largest first: "Sat and Sun", "hour 7 to 9" or "A, B, C and 12
    more".
    """
    by_size = sorted(codes, key=lambda code: -column.counts[code])
    text = figure_text.listed(column.names, by_size, ordered=column.categories.ordered)
    return f"{column.title} {text}" if figure_text.is_bare(column.names[by_size[0]]) else text


def things(column: Column, count: int | None) -> str:
    """Count a column's categories in its own word, as in "10 states" or "3 values of zone"."""
    title, number = column.title, "" if count is None else f"{count:,} "
    noun = title if title[1:].lower() != title[1:] and " " not in title else title.lower()
    last = noun.rsplit(maxsplit=1)[-1]
    if (
        not last.isalpha()
        or not last.isascii()
        or len(last) < 4
        or last.endswith(("s", "ed", "x", "h", "ing"))
    ):
        return f"{number}values of {title}"
    is_after_consonant = last.endswith("y") and last[-2] not in "aeiou"
    return number + (f"{noun[:-1]}ies" if is_after_consonant else f"{noun}s")


def level_list(column: Column, breakdown: Breakdown, levels: Codes, conjunction: str = "or") -> str:
    """Name some levels of another column. Adjacent ranges of a number are joined into one."""
    if not breakdown.spans:
        names = column.level_names(breakdown)
        return figure_text.listed(names, levels, ordered=breakdown.ordered, conjunction=conjunction)
    stretches = np.split(levels, np.flatnonzero(np.diff(levels) > 1) + 1)
    labels = [breakdown.range_label(stretch[0], stretch[-1]) for stretch in stretches]
    return joined(labels, conjunction)


def _levels_text(claim: Claim, conjunction: str = "or") -> str:
    return level_list(claim.column, claim.breakdown, claim.levels, conjunction)


def occasion(claim: Claim) -> str:
    """Return the condition under which a response is seen, such as "hour is 7 to 9"."""
    return f"{readable(str(claim.across))} is {_levels_text(claim)}"


def trait(claim: Claim) -> str:
    """Return a response as a part of a segment's name, such as "strong on promotion"."""
    labels = [claim.column.level_names(claim.breakdown)[level] for level in claim.levels]
    column = figure_text.shortened(readable(str(claim.across)))
    word = "strong" if claim.estimate > 0 else "weak"
    word += of_class(claim.column, claim.output, " in {}")
    if len(claim.breakdown.levels) == 2 and labels[0].lower() in YES:
        return f"{word} on {column}"
    is_unclear = any(
        len(label) < 3 or figure_text.is_bare(label) or " to " in label for label in labels
    )
    levels = _levels_text(claim, "and")
    return f"{word} on {column} {levels}" if is_unclear else f"{word} on {levels}"


def of_class(column: TargetColumn, output: int, form: str) -> str:
    """Return `form` filled with the class's label, or nothing unless the target is multiclass.

    With several classes, a word such as "high" means nothing until it names one.
    """
    return form.format(column.target.output_labels[output]) if column.family.n_outputs > 1 else ""


def gap_text(column: TargetColumn, gap: float, *, signed: bool = True) -> str:
    """Format a gap that is on the scale of the column's link: "+21%", "odds ×1.4" or "+3.5"."""
    link = column.facts.evidence.link
    sign = "+" if signed and gap > 0 else ""
    if link == "logit":
        return f"odds ×{figure_text.number(float(f'{np.exp(min(gap, 30)):.2g}'))}"
    if link == "log":
        return f"{sign}{np.expm1(min(gap, 30)):,.0%}"
    size = figure_text.number(float(f"{gap * (100 if column.family.is_share else 1):.2g}"))
    return f"{sign}{size} points" if column.family.is_share else f"{sign}{size}"


def plain(column: TargetColumn, figure: Figure) -> str:
    """Format a plain mean, rounded according to its error."""
    return figure_text.plain_figure(
        column.target, figure.value, significance.INTERVAL * figure.error
    )


def rough(column: TargetColumn, figure: Figure) -> str:
    """Format an adjusted figure, which may have a digit fewer than a plain one."""
    return figure_text.figure(column.target, figure.value, significance.INTERVAL * figure.error)


def with_rows(column: TargetColumn, figure: Figure) -> str:
    """Format a plain mean with its count, such as "350 in 365 rows"."""
    text = f"{plain(column, figure)} in {counted(figure.rows, 'row')}"
    if figure.clusters < min(FEW_CLUSTERS, figure.rows):
        text += f" of {figure_text.clusters(column, int(figure.clusters))}"
    return text


def adjusted_pair(claim: Claim, first: str, second: str) -> str:
    """Return a sentence with the adjusted figures of the sides named `first` and `second`."""
    one, other = (rough(claim.column, figure) for figure in claim.adjusted)
    subject = figure_text.adjusted_subject(claim.column, claim.output)
    return f"{subject} is {one} for {first} and {other} for {second}."


def response_sentence(claim: Claim, subject: str, other: str | None = None) -> str:
    """Return a sentence such as "Against Mon, Sat has relatively high bikers when hour
    is 0 to 3".
    """
    target, verb = claim.column.target, "has" if len(claim.first) == 1 else "have"
    what = f"relatively {'high' if claim.estimate > 0 else 'low'}"
    article = "a " if target.family.is_share else ""
    what = f"{article}{what} {figure_text.figure_name(target, claim.output)}"
    own, _, theirs, _ = values = [figure.value for figure in claim.actual]
    figures = "{} against {}".format(*figure_text.round_figures(target, [own, theirs]))
    if not is_evident(claim):
        figures += ", and otherwise {} against {}".format(
            *figure_text.round_figures(target, values[1::2])
        )
    lead = f"Against {other}, " if other else ""
    figures += "" if other else " for the rest"
    return f"{lead}{subject} {verb} {what} when {occasion(claim)}: {figures}."


def cause_sentence(claim: Claim) -> str:
    """Return a sentence on how adjusting changes the gap, and which column goes with that.

    It must not suggest that the column causes the gap, or that the gap is fair.
    """
    before = claim.actual[0].value - claim.actual[1].value
    after = before - claim.estimate
    other = readable(str(claim.across))
    if before * after < 0 and abs(after) > significance.INTERVAL * math.hypot(
        *(f.error for f in claim.adjusted)
    ):
        return f"That is the reverse of the plain gap: they also differ in {other}."
    if abs(after) > abs(before):
        return f"Their difference in {other} hides a part of that gap."
    share = "Most" if before * after < 0 or abs(after) < 0.4 * abs(before) else "About half"
    return f"{share} of the plain gap goes with {other}."


def evidence_table(claim: Claim) -> pd.DataFrame:
    """Return the figures behind a claim, as text. A pivot table of the rows would
    reproduce them.
    """
    column, target = claim.column, claim.column.target
    sides = [members(column, codes) for codes in (claim.first, claim.second)]
    table = pd.DataFrame({column.name: np.repeat(sides, len(claim.actual) // 2)})
    added: dict[str, list[str]] = {}
    if claim.kind == "response":
        table[str(claim.across)] = [_levels_text(claim), "any other"] * 2
    added["rows"] = [f"{figure.rows:,}" for figure in claim.actual]
    for title, figures in (
        (figure_text.plain_name(target), claim.actual),
        ("adjusted", claim.adjusted),
    ):
        if figures:
            added[title] = [_text_with_interval(column, figure) for figure in figures]
    for title, texts in added.items():
        table[unused_name(title, table)] = texts
    return table


def _text_with_interval(column: TargetColumn, figure: Figure) -> str:
    reach, text = significance.INTERVAL * figure.error, plain(column, figure)
    ends = np.array([figure.value - reach, figure.value + reach])
    if column.family.is_share and not column.target.is_weighted and figure.rows:
        # Near 0% and 100% the rows hardly vary, and their standard error understates the doubt.
        exact = share_interval(figure.value, figure.rows)
        ends = np.array([np.minimum(ends[0], exact[0]), np.maximum(ends[1], exact[1])])
    if column.family.is_share or column.target.never_negative:
        ends = ends.clip(0, 1 if column.family.is_share else np.inf)
    low, high = (figure_text.plain_figure(column.target, end, reach) for end in ends)
    return f"{text} ({low} to {high})" if low != high else text


def evidence_note(claim: Claim) -> str:
    """Return the caption of `evidence_table`, which also counts any rows that it leaves out."""
    column = claim.column
    is_known, n_all = np.isfinite(claim.error), column.counts[[*claim.first, *claim.second]].sum()
    subject = figure_text.plain_subject(column.target, claim.output)
    ranges = ", with a range that holds the true figure 19 times in 20" if is_known else ""
    text = f"{subject}{ranges}."
    if n_left_out := int(n_all) - claim.rows:
        text += (
            f" Left out: {counted(n_left_out, 'row')} in cells of under {MIN_CELL_ROWS}, or at a "
            f"blank or rare {claim.across}."
        )
    return text
