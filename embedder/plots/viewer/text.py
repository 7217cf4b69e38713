"""The sentences and titles that are sent to the browser with a map."""

from dataclasses import replace
from typing import Any

import numpy as np

from embedder.analysis import figure_text
from embedder.analysis.differences import pair, plain_sentence
from embedder.analysis.likeness import beside_the_target
from embedder.analysis.map_findings import findings_of
from embedder.analysis.map_text import describe_map
from embedder.analysis.profiles import main_output, profile
from embedder.analysis.statements import Statement
from embedder.analysis.verdicts import level_hint
from embedder.plots.axes import axis_titles, named_axes
from embedder.plots.scene import Scene
from embedder.runs import DEFAULT_VIEW, TargetColumn, View
from embedder.runs.train_again import TRAIN_AGAIN


def _pair_sentence(column: TargetColumn) -> str:
    """Return a sentence that compares the categories, if the column has exactly two."""
    if len(column) != 2:
        return ""
    names = (figure_text.named(column.name, name) for name in column.names)
    return plain_sentence(pair(column, *column.labels), *names)


def evidence(finding: Statement) -> dict[str, Any]:
    """Return a finding's sentence, with the table and note that open under it."""
    table, note = finding.evidence()
    return {
        "text": finding.text,
        "columns": list(table.columns),
        "rows": table.to_numpy().tolist(),
        "note": note,
    }


def _ranked_caption(column: TargetColumn) -> str:
    if not column.is_readable:
        return "These are the plain figures of each category's rows, with nothing held equal."
    has_ranges = np.isfinite(profile(column, main_output(column)).low).any()
    ranges = "A range holds the true figure 19 times in 20." if has_ranges else ""
    missing = TRAIN_AGAIN["intervals"] if np.isnan(column.arrays.adjusted_error).all() else ""
    return (
        f"{figure_text.adjusted_meaning(column, names_columns=False)} {ranges or missing}".strip()
    )


def figure_words(column: TargetColumn, view: View) -> dict[str, str]:
    """Return the texts that only a map with a target has."""
    return {
        "outcome": figure_text.outcome(column.target, main_output(column)),
        "pair": _pair_sentence(column),
        "adjusted": figure_text.adjusted_meaning(column, names_columns=False)
        if column.is_readable
        else "",
        "ranked": _ranked_caption(column),
        "hint": level_hint(column, view),
    }


def map_words(scene: Scene, *, small: bool) -> dict[str, Any]:
    """Return the texts that every map has."""
    column, view = scene.column, scene.state.view
    text, rows = describe_map(column, view), scene.run.manifest.roles.where_phrase
    axes = named_axes(column, view, scene.projection, scene.codes)
    beside = beside_the_target(scene.run) if scene.subject is scene.run.joint else None
    has_ranking = isinstance(column, TargetColumn) and view == "profile" and not small
    return {
        "title": f"{text.title}, in rows where {rows}" if rows else text.title,
        "verdict": text.verdict.text,
        "warning": text.warning,
        "findings": list(map(evidence, [beside] if beside else findings_of(scene.subject, view))),
        "rankingFindings": list(map(evidence, findings_of(scene.subject, DEFAULT_VIEW)))
        if has_ranking
        else None,
        "axisFindings": [evidence(axis.finding) for axis in axes if axis and axis.finding],
        "map": f"{text.meaning} {scene.projection.description}",
        "notes": text.cautions,
        "axes": axis_titles(
            axes, replace(scene.projection, explained=()) if small else scene.projection
        ),
        "lowEnds": [f"← {axis.low}" if axis and axis.low else "" for axis in axes],
        "unit": figure_text.distance_unit(column, view),
        "cases": f"{column.case_noun}s",
    }
