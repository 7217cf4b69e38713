"""The sentences and titles that are sent to the browser with a map."""

from dataclasses import replace
from typing import Any

import numpy as np

from embedder.analysis import figure_text
from embedder.analysis.differences import pair, plain_sentence
from embedder.analysis.explain import explain
from embedder.analysis.explainer import Statement
from embedder.analysis.profiles import main_output, profile
from embedder.analysis.verdicts import level_hint
from embedder.plots.axes import axis_findings, axis_names
from embedder.plots.scene import Scene
from embedder.runs import TargetColumn, View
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
    return f"{figure_text.adjusted_meaning(column)} {ranges or missing}".strip()


def figure_words(column: TargetColumn, view: View) -> dict[str, str]:
    """Return the texts that only a map with a target has."""
    return {
        "outcome": figure_text.outcome(column.target, main_output(column)),
        "pair": _pair_sentence(column),
        "adjusted": figure_text.adjusted_meaning(column) if column.is_readable else "",
        "ranked": _ranked_caption(column),
        "hint": level_hint(column, view),
    }


def map_words(scene: Scene, *, small: bool) -> dict[str, Any]:
    """Return the texts that every map has."""
    column, view, explainer = scene.column, scene.state.view, explain(scene.column)
    rows, title = scene.run.manifest.roles.where_phrase, explainer.title(view)
    named_axes = axis_findings(column, view, scene.projection, scene.codes)
    return {
        "title": f"{title}, in rows where {rows}" if rows else title,
        "verdict": explainer.verdict(view).text,
        "warning": explainer.warning(),
        "findings": list(map(evidence, explainer.findings(view))),
        "axisFindings": [evidence(finding) for finding in named_axes if finding],
        "map": f"{explainer.meaning(view)} {scene.projection.description}",
        "notes": explainer.cautions(),
        "axes": axis_names(
            named_axes, replace(scene.projection, explained=()) if small else scene.projection
        ),
        "unit": explainer.distance_unit(view),
        "cases": f"{column.case_noun}s",
    }
