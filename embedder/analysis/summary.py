"""What a run found, for someone with half a minute: a few claims, those that matter most first."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claim_text import Finding, members
from embedder.analysis.claims import Claim
from embedder.analysis.explainer import Statement
from embedder.analysis.findings import findings
from embedder.runs import TargetRun

MAX_FINDINGS = 5
MAX_WORDS = 150
# Later columns would not reach the summary, and a wide table has dozens.
MAX_COLUMNS = 12

Told = TypeVar("Told", bound=Statement)


def _ends(found: Finding, lead: str) -> Finding:
    def word(claim: Claim) -> str:
        text = found.word(claim)
        return f"{lead}: {text[0].lower()}{text[1:]}"

    return replace(found, word=word)


def _gap_sentence(claim: Claim) -> str:
    """It must not be read as a cause, nor as saying that what is left of the gap is fair."""
    column = claim.column
    first, second = (members(column, side) for side in (claim.first, claim.second))
    plain, adjusted = (
        " against ".join(word(column, f) for f in figures)
        for word, figures in ((claim_text.plain, claim.actual), (claim_text.rough, claim.adjusted))
    )
    what = figure_text.figure_name(column.target, claim.output)
    rest = " and the other inputs" * (len(column.facts.held_equal) > 1)
    return (
        f"{column.name}: {first} leads {second} in {what}, "
        f"{plain}. With {claim.across}{rest} held equal it is {adjusted}. That shows neither a "
        "cause nor that the gap is fair."
    )


def _named(found: Finding) -> Finding:
    """A summary speaks of many columns, so each sentence names its own."""
    name = found.claim.column.name
    return found if name in found.text else found.after(f"{name}:")


def _candidates(run: TargetRun, names: list[str]) -> Iterator[Finding]:
    """One of each topic, and then the ends of further columns."""
    columns = [run.embedded[name] for name in names[:MAX_COLUMNS]]
    every = [found for column in columns for found in findings(column)]
    ends = [f for f in every if f.topic == "ends" and f.claim.column.is_readable]
    if ends and ends[0].claim.column is columns[0]:
        among = " of the categories" * bool(run.manifest.encoder.numeric)
        # The widest plain gaps may all come through another column.
        adds_enough = 2 * columns[0].added_share >= max(own.added_share for own in columns)
        is_first = len(columns) > 1 and (adds_enough or not columns[0].facts.held_equal)
        lead = f"{columns[0].name} matters most{among}" if is_first else columns[0].name
        yield _ends(ends.pop(0), lead)
    groups = [found for found in every if found.topic == "groups"][:1]
    yield from map(_named, groups)
    told = [{f.claim.column.name, f.claim.across} for f in groups]
    responses = [
        f
        for f in every
        if f.topic == "response" and {f.claim.column.name, f.claim.across} not in told
    ]
    yield from map(_named, sorted(responses, key=lambda f: -claims.weight_of(f.claim))[:1])
    gaps = [found for found in every if found.claim.kind == "cause"]
    gaps = sorted(gaps, key=lambda found: -claims.weight_of(found.claim))[:1]
    yield from (replace(found, word=_gap_sentence) for found in gaps)
    rest = [found for found in ends if all(found.claim.column is not g.claim.column for g in gaps)]
    # Plain figures can be checked against the table, so they come before adjusted ones.
    plain = [found for found in rest if found.claim.kind == "level"]
    yield from (_ends(found, found.claim.column.name) for found in plain or rest[:1])


def within_limits(candidates: Iterable[Told]) -> list[Told]:
    chosen: list[Told] = []
    for found in candidates:
        n_words = sum(len(each.text.split()) for each in (*chosen, found))
        if len(chosen) < MAX_FINDINGS and n_words <= MAX_WORDS:
            chosen.append(found)
    return chosen


def summary(run: TargetRun, names: list[str]) -> list[Finding]:
    """Of these columns, which come in the order of their importance."""
    chosen = within_limits(_candidates(run, names))
    return sorted(chosen, key=lambda found: names.index(found.claim.column.name))
