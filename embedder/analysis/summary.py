"""Chooses the few findings that sum up a whole run, for a reader with half a minute."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claim_text import Finding, members
from embedder.analysis.claims import Claim
from embedder.analysis.findings import findings
from embedder.analysis.hierarchies import opening_names
from embedder.analysis.map_findings import tested_findings
from embedder.analysis.run_text import describe_run
from embedder.analysis.statements import SharedStatement, Statement, TestedStatement
from embedder.runs import DEFAULT_VIEW, StoredRun, TargetRun

MAX_FINDINGS = 5
MAX_WORDS = 150
# Later columns would not reach the summary, and a wide table has dozens.
MAX_COLUMNS = 12

AnyStatement = TypeVar("AnyStatement", bound=Statement)


def _with_lead(finding: Finding, lead: str) -> Finding:
    """Return the finding with its text after `lead` and a colon."""

    def word(claim: Claim) -> str:
        text = finding.word(claim)
        return f"{lead}: {text[0].lower()}{text[1:]}"

    return replace(finding, word=word)


def _gap_sentence(claim: Claim) -> str:
    """Return a sentence with a plain gap and its adjusted counterpart.

    It must not be read as naming a cause, nor as saying that what is left of the gap is fair.
    """
    column = claim.column
    first, second = (members(column, side) for side in (claim.first, claim.second))
    plain, adjusted = (
        " against ".join(word(column, f) for f in figures)
        for word, figures in ((claim_text.plain, claim.actual), (claim_text.rough, claim.adjusted))
    )
    what = figure_text.figure_name(column.target, claim.output)
    rest = " and the other inputs" if len(column.facts.held_equal) > 1 else ""
    return (
        f"{column.name}: {first} leads {second} in {what}, "
        f"{plain}. With {claim.across}{rest} held equal it is {adjusted}. That shows neither a "
        "cause nor that the gap is fair."
    )


def _with_column_name(finding: Finding) -> Finding:
    """Return the finding with its column's name in it, since a summary covers many columns."""
    name = finding.claim.column.name
    return finding if name in finding.text else finding.after(f"{name}:")


def _candidates(run: TargetRun, names: list[str]) -> Iterator[Finding]:
    """Yield one finding of each topic, and then the extremes of further columns."""
    columns = [run.embedded[name] for name in names[:MAX_COLUMNS]]
    every = [finding for column in columns for finding in findings(column)]
    ends = [f for f in every if f.topic == "ends"]
    if ends and ends[0].claim.column is columns[0]:
        among = " of the categories" if run.manifest.encoder.numeric else ""
        # The widest plain gaps may all come through another column.
        adds_enough = 2 * columns[0].added_share >= max(column.added_share for column in columns)
        is_first = (
            len(columns) > 1
            and columns[0].is_readable
            and (adds_enough or not columns[0].facts.held_equal)
        )
        lead = f"{columns[0].name} matters most{among}" if is_first else columns[0].name
        yield _with_lead(ends.pop(0), lead)
    groups = [finding for finding in every if finding.topic == "groups"][:1]
    yield from map(_with_column_name, groups)
    covered = [{f.claim.column.name, f.claim.across} for f in groups]
    responses = [
        f
        for f in every
        if f.topic == "response" and {f.claim.column.name, f.claim.across} not in covered
    ]
    yield from map(
        _with_column_name, sorted(responses, key=lambda f: -claims.weight_of(f.claim))[:1]
    )
    gaps = [finding for finding in every if finding.claim.kind == "cause"]
    gaps = sorted(gaps, key=lambda finding: -claims.weight_of(finding.claim))[:1]
    yield from (replace(finding, word=_gap_sentence) for finding in gaps)
    rest = [
        finding for finding in ends if all(finding.claim.column is not g.claim.column for g in gaps)
    ]
    # Plain figures can be checked against the table, so they come before adjusted ones.
    plain = [finding for finding in rest if finding.claim.kind == "level"]
    yield from (_with_lead(finding, finding.claim.column.name) for finding in plain or rest[:1])


def within_limits(candidates: Iterable[AnyStatement]) -> list[AnyStatement]:
    """Return the first candidates that fit within the limits on findings and on words."""
    chosen: list[AnyStatement] = []
    for candidate in candidates:
        n_words = sum(len(each.text.split()) for each in (*chosen, candidate))
        if len(chosen) < MAX_FINDINGS and n_words <= MAX_WORDS:
            chosen.append(candidate)
    return chosen


def _of_target(run: TargetRun, names: list[str]) -> list[Finding]:
    chosen = within_limits(_candidates(run, names))
    return sorted(chosen, key=lambda finding: names.index(finding.claim.column.name))


def _without_target(run: StoredRun, names: list[str]) -> list[TestedStatement]:
    """Return each column's first finding and then its others, with no subject or pair twice."""
    every = [tested_findings(run.embedded[name], DEFAULT_VIEW) for name in names[:MAX_COLUMNS]]
    ranked = sorted((pair for each in every for pair in enumerate(each)), key=lambda pair: pair[0])
    chosen: list[TestedStatement] = []
    covered: set[object] = set()
    for _, finding in ranked:
        claim, name, facts = finding.claim, finding.claim.column.name, finding.as_json()
        topics: set[object] = {(facts["kind"], members(claim.column, claim.first))}
        if facts["across"] is not None:
            topics.add(frozenset((name, facts["across"])))
        if covered.isdisjoint(topics):
            is_clear = len(names) == 1 or finding.text.startswith((name, f"For {name} "))
            chosen.append(finding if is_clear else finding.after(f"{name}:"))
        covered |= topics
    return within_limits(chosen)


def summary_of(run: StoredRun, names: list[str]) -> Sequence[TestedStatement]:
    """Return the summary of these columns alone, which are given in order of importance."""
    return _of_target(run, names) if isinstance(run, TargetRun) else _without_target(run, names)


def summary(run: StoredRun) -> Sequence[Statement]:
    """Return the run's main findings, the most important first. A shared copy has them stored."""
    if (left_out := run.manifest.left_out) is None or left_out.summary is None:
        return summary_of(run, opening_names(run))
    return [SharedStatement(run.embedded[finding.column], finding) for finding in left_out.summary]


def sentences(run: StoredRun) -> list[str]:
    """Return the summary as text, with its caveat last."""
    return [*(finding.text for finding in summary(run)), *filter(None, [describe_run(run).caveat])]
