"""Chooses the few findings that sum up a whole run, for a reader with half a minute."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from embedder.analysis import claims, contrasts
from embedder.analysis.claim_text import Finding, members
from embedder.analysis.drivers import drivers
from embedder.analysis.findings import findings
from embedder.analysis.headlines import adjusted_sentence, contrast_finding, loss_finding
from embedder.analysis.hierarchies import chains, first_map
from embedder.analysis.likeness import likeness_finding
from embedder.analysis.map_findings import tested_findings
from embedder.analysis.run_text import describe_run
from embedder.analysis.statements import SharedStatement, Statement, TestedStatement
from embedder.base.text import capitalised
from embedder.runs import DEFAULT_VIEW, StoredRun, TargetColumn, TargetRun
from embedder.runs.banded_column import BandedColumn
from embedder.tables.roles import name_hints

MAX_FINDINGS = 5
MAX_WORDS = 150
# Later columns would not reach the summary, and a wide table has dozens.
MAX_COLUMNS = 12
MAX_LOSSES = 2
# One input is said to matter most if its share is this many times the next one's.
CLEAR_LEAD = 1.2

AnyStatement = TypeVar("AnyStatement", bound=Statement)


def within_limits(candidates: Iterable[AnyStatement]) -> list[AnyStatement]:
    """Return the first candidates that fit within the limits on findings and on words."""
    chosen: list[AnyStatement] = []
    for candidate in candidates:
        n_words = sum(len(each.text.split()) for each in (*chosen, candidate))
        if n_words <= MAX_WORDS:
            chosen.append(candidate)
        if len(chosen) == MAX_FINDINGS:
            break
    return chosen


def _subjects(run: TargetRun, allowed: Sequence[str]) -> list[TargetColumn]:
    """Return the columns to speak of, the most important first, one level of each hierarchy."""
    shares = {driver.column: driver.share for driver in drivers(run)}
    weights = {name: shares[name] for name in run.banded}
    for chain in chains(run):
        weights[chain.best_map.name] = max(shares[name] for name in chain.names)
    columns = [run.inputs[name] for name in weights if name in allowed]
    columns = sorted((c for c in columns if not c.is_idle), key=lambda c: -weights[c.name])
    return sorted(columns[:MAX_COLUMNS], key=contrasts.is_follow_up) + columns[MAX_COLUMNS:]


def _column_lead(finding: Statement) -> str:
    """Return the column's name to put before a finding, unless its sentence has that already."""
    title = finding.claim.column.title
    is_named = title in finding.text or finding.text.startswith(capitalised(title))
    return "" if is_named else f"{capitalised(title)}:"


def _main_finding(run: TargetRun, column: TargetColumn) -> Finding | None:
    """Return the one finding that stands for a column, and say so if it matters most."""
    ranked, title = drivers(run), capitalised(column.title)
    names = [driver.column for driver in ranked]
    stronger = names[: names.index(column.name)]
    is_first = not stronger and len(ranked) > 1 and ranked[0].share > CLEAR_LEAD * ranked[1].share
    lead = f"{title} matters most." if is_first else ""
    if claim := contrasts.main_contrast(column):
        return contrast_finding(claim, stronger, lead)
    # Its effect may show only in the adjusted figures, or in its response to another column.
    for found in [] if isinstance(column, BandedColumn) else findings(column):
        kind = found.claim.kind
        if kind == "adjusted" and found.topic == "ends":
            return Finding(adjusted_sentence, found.claim).after(lead)
        if (
            found.topic
            and kind != "level"
            and (kind != "response" or claims.is_evident(found.claim))
        ):
            return found.after(lead or _column_lead(found))
    return None


def _losses(run: TargetRun, allowed: Sequence[str]) -> Iterator[Finding]:
    """Yield the findings on bands and on categories whose total is below zero."""
    columns = [c for c in run.inputs.values() if c.name in allowed and contrasts.adds_up(c)]
    for column in (column for column in columns if isinstance(column, BandedColumn)):
        claim = contrasts.main_contrast(column)
        if claim and claim.actual[1].value < 0 < claim.actual[0].value:
            yield contrast_finding(claim)
    lost = filter(None, (loss_finding(c) for c in columns if not isinstance(c, BandedColumn)))
    by_total = sorted(lost, key=lambda f: f.claim.actual[0].value * f.claim.actual[0].rows)
    yield from by_total[:MAX_LOSSES]


def _of_concern(subjects: list[TargetColumn]) -> list[Finding]:
    """Return a gap between groups of people, and a group that nearly always has the event.

    A reader must hear of these, however little of the variation they explain.
    """
    social = (c for c in subjects if name_hints.names_a_social_group(c.name))
    gaps = list(filter(None, map(contrasts.main_contrast, social)))
    sure = filter(None, (contrasts.near_certain(c) for c in subjects if c.is_readable))
    return list(map(contrast_finding, gaps[:1] + sorted(sure, key=lambda c: -c.actual[0].rows)[:1]))


def _of_target(run: TargetRun, allowed: Sequence[str]) -> list[TestedStatement]:
    subjects, opening = _subjects(run, allowed), first_map(run)
    losses, concerns = list(_losses(run, allowed))[: MAX_FINDINGS - 2], _of_concern(subjects)
    covered = {finding.claim.column.name for finding in (*losses, *concerns)}
    others = (_main_finding(run, c) for c in subjects[:MAX_COLUMNS] if c.name not in covered)
    mains = list(islice(filter(None, others), MAX_FINDINGS + 1))
    alike = (
        likeness_finding(run, opening) if opening.name in allowed or opening is run.joint else None
    )
    # A response is the same finding from either of its two columns.
    pairs = [{f.claim.column.name, f.claim.across} for f in mains[: MAX_FINDINGS - 1]]
    if isinstance(alike, Finding) and {alike.claim.column.name, alike.claim.across} in pairs:
        alike = mains.pop(pairs.index({alike.claim.column.name, alike.claim.across}))
    first = losses or mains[:1]
    rest, last = mains[0 if losses else 1 :], [*concerns, *([alike] if alike else [])]
    chosen = set(map(id, within_limits([*first, *last, *rest])))
    return [finding for finding in (*first, *rest, *last) if id(finding) in chosen]


def _without_target(run: StoredRun, allowed: Sequence[str]) -> list[TestedStatement]:
    """Return each column's first finding and then its others, with no subject or pair twice."""
    names = [chain.best_map.name for chain in chains(run) if chain.best_map.name in allowed]
    every = [tested_findings(run.embedded[name], DEFAULT_VIEW) for name in names[:MAX_COLUMNS]]
    ranked = sorted((pair for each in every for pair in enumerate(each)), key=lambda pair: pair[0])
    chosen: list[TestedStatement] = []
    covered: set[object] = set()
    for _, finding in ranked:
        claim, column, facts = finding.claim, finding.claim.column, finding.as_json()
        topics: set[object] = {(facts["kind"], members(column, claim.first))}
        if facts["across"] is not None:
            topics.add(frozenset((column.name, facts["across"])))
        if covered.isdisjoint(topics):
            chosen.append(finding if len(names) == 1 else finding.after(_column_lead(finding)))
        covered |= topics
    return within_limits(chosen)


def summary_of(run: StoredRun, allowed: Sequence[str]) -> Sequence[TestedStatement]:
    """Return the summary of these inputs alone."""
    return _of_target(run, allowed) if isinstance(run, TargetRun) else _without_target(run, allowed)


def summary(run: StoredRun) -> Sequence[Statement]:
    """Return the run's main findings, the most important first. A shared copy has them stored."""
    if (left_out := run.manifest.left_out) is None or left_out.summary is None:
        return summary_of(run, run.manifest.inputs)
    return [SharedStatement(run.subject(finding.column), finding) for finding in left_out.summary]


def reading_note(run: StoredRun, told: Sequence[Statement]) -> str:
    """Return what a reader must know of all the findings, which is said once."""
    if run.target is None or not told:
        return ""
    is_social = any(name_hints.names_a_social_group(f.claim.column.name) for f in told)
    fair = ", nor that a gap between people is fair" if is_social else ""
    return f"These are patterns in the table. They do not show what causes them{fair}."


def sentences(run: StoredRun) -> list[str]:
    """Return the summary as text, with its caveat last."""
    told = [finding.text for finding in summary(run)]
    return [*told, *filter(None, [describe_run(run).caveat])] if told else []
