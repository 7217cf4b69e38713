"""The findings of a shared copy: the whole run's, less those that rest on hidden groups.

They are chosen and tested on the whole run, and worded with the copy's figures. Choosing them again
would give others, since the copy's figures are rounded and lack some groups.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from embedder.analysis.basket_claims import BasketClaim
from embedder.analysis.claims import Claim, Codes
from embedder.analysis.map_findings import tested_findings
from embedder.analysis.statements import Statement, TestedStatement
from embedder.analysis.summary import summary_of
from embedder.exports.shared_copy.mentions import Hidden
from embedder.runs import DEFAULT_VIEW, StoredRun
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.stored_findings import SharedFinding


def _renumbered(codes: Codes, old: Sequence[str], new: Sequence[str]) -> Codes:
    """Return the copy's codes for `codes`, leaving out those that are hidden."""
    places = {label: place for place, label in enumerate(new)}
    return tuple(places[old[code]] for code in codes if old[code] in places)


def _restated(plan: CopyPlan, copy: StoredRun, finding: TestedStatement) -> Statement | None:
    """Word the finding with the copy's figures, or return None if it needs a hidden group."""
    claim: Any = finding.claim
    if (
        column := copy.joint
        if claim.column is plan.run.joint
        else copy.inputs.get(claim.column.name)
    ) is None:
        return None
    first, second = (
        _renumbered(side, claim.column.labels, column.labels)
        for side in (claim.first, claim.second)
    )
    across, levels = finding.as_json()["across"], claim.levels
    if isinstance(claim, BasketClaim):
        levels = _renumbered(levels, claim.column.labels, column.labels)
    elif isinstance(claim, Claim) and across is not None:
        if not plan.has(across) or (levels and across not in column.facts.level_places):
            return None
        if levels:
            kept = plan.shown.categories[across][plan.run.level_codes(claim.breakdown)]
            levels = tuple(int(kept[:level].sum()) for level in levels if kept[level])
    is_whole = first and second and len(levels) == len(claim.levels)
    return finding.restated(column, first, second, levels) if is_whole else None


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
        chart=finding.chart(),
    )


def with_findings(plan: CopyPlan, copy: StoredRun) -> StoredRun:
    """Return the copy with the findings of its summary and its columns in its manifest.

    `copy` must have its look-ups already, since they give the names that the sentences use.
    """
    whole, left_out = plan.run, copy.manifest.left_out
    assert left_out is not None
    other_inputs = Hidden.inputs(whole, copy)
    labels = {name: Hidden.labels(whole, copy, name) for name in copy.columns}

    def hidden_from(finding: Statement) -> list[Hidden]:
        own = finding.claim.column.name
        return [other_inputs, *([labels[own].as_spelled_in(finding.text)] if own in labels else [])]

    def shared(findings: Iterable[TestedStatement]) -> tuple[SharedFinding, ...]:
        restated = (_restated(plan, copy, f) for f in findings)
        return tuple(
            _stored(finding)
            for finding in filter(None, restated)
            # A sentence may list the members of groups that are on neither side of its claim.
            if not any(hidden.is_named_in(finding.text) for hidden in hidden_from(finding))
        )

    by_column = {
        name: shared(tested_findings(whole.embedded[name], DEFAULT_VIEW)) for name in labels
    }
    summary = summary_of(whole, list(plan.inputs))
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
