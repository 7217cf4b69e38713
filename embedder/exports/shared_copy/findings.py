"""The findings of a shared copy: the whole run's, less those that rest on hidden groups.

They are chosen and tested on the whole run, and worded with the copy's figures. Choosing them again
would give others, since the copy's figures are rounded and lack some groups.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from embedder.analysis.claims import Codes
from embedder.analysis.hierarchies import opening_names
from embedder.analysis.map_findings import tested_findings
from embedder.analysis.statements import Statement, TestedStatement
from embedder.analysis.summary import summary_of
from embedder.analysis.traits import Trait
from embedder.exports.shared_copy.mentions import Hidden
from embedder.runs import DEFAULT_VIEW, StoredRun
from embedder.runs.manifest import SharedFinding
from embedder.runs.privacy.plan import CopyPlan


def _renumbered(codes: Codes, kept: np.ndarray) -> Codes:
    """Return the copy's codes for `codes`, leaving out those that are hidden."""
    places = np.cumsum(kept) - 1
    return tuple(int(places[code]) for code in codes if kept[code])


def _restated(plan: CopyPlan, copy: StoredRun, finding: TestedStatement) -> Statement | None:
    """Word the finding with the copy's figures, or return None if it needs a hidden group."""
    claim: Any = finding.claim
    column, across = copy.embedded[claim.column.name], finding.as_json()["across"]
    kept = kept_levels = plan.shown.categories[column.name]
    first, second = (_renumbered(side, kept) for side in (claim.first, claim.second))
    if not first or not second:
        return None
    if isinstance(claim, Trait):
        return finding.restated(column, first, second, claim.levels)
    if across is not None and not plan.has(across):
        return None
    if across is not None and claim.levels:
        if across not in column.facts.level_places:
            return None
        breakdown = next(b for b in claim.column.facts.breakdowns if b.column == across)
        kept_levels = plan.shown.categories[across][plan.run.level_codes(breakdown)]
    levels = _renumbered(claim.levels, kept_levels)
    if len(levels) < len(claim.levels):
        return None
    return finding.restated(column, first, second, levels)


def _stored(finding: Statement) -> SharedFinding:
    """Convert a finding to the record that the copy's manifest stores."""
    table, note = finding.evidence()
    return SharedFinding(
        text=finding.text,
        column=finding.claim.column.name,
        first=finding.claim.first,
        second=finding.claim.second,
        table=(tuple(table.columns), *map(tuple, table.to_numpy().tolist())),
        note=note,
        claim=finding.as_json(),
    )


def with_findings(plan: CopyPlan, copy: StoredRun) -> StoredRun:
    """Return the copy with the findings of its summary and its columns in its manifest.

    `copy` must have its look-ups already, since they give the names that the sentences use.
    """
    whole, left_out = plan.run, copy.manifest.left_out
    assert left_out is not None
    other_inputs = Hidden.inputs(whole, copy)
    labels = {name: Hidden.labels(whole, copy, name) for name in copy.columns}

    def shared(findings: Iterable[TestedStatement]) -> tuple[SharedFinding, ...]:
        restated = (_restated(plan, copy, f) for f in findings if f.claim.column.name in labels)
        return tuple(
            _stored(finding)
            for finding in filter(None, restated)
            # A sentence may list the members of groups that are on neither side of its claim.
            if not labels[finding.claim.column.name].is_named_in(finding.text)
            and not other_inputs.is_named_in(finding.text)
        )

    by_column = {
        name: shared(tested_findings(whole.embedded[name], DEFAULT_VIEW)) for name in labels
    }
    summary = summary_of(whole, opening_names(whole if plan.has_all_inputs else copy))
    kept = shared(summary)
    changes = {
        "left_out": left_out.model_copy(
            update={"summary": kept, "n_findings": len(summary) - len(kept)}
        ),
        "columns": tuple(
            facts.model_copy(update={"findings": by_column.get(column.name)})
            for column, facts in zip(
                copy.manifest.encoder.categorical, copy.manifest.columns, strict=True
            )
        ),
    }
    return replace(copy, manifest=copy.manifest.model_copy(update=changes))
