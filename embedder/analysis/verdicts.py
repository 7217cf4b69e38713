"""Says in plain words how far a run, its columns and their maps can be trusted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from embedder.analysis.claim_text import gap_text
from embedder.analysis.contrasts import large_floor, named_codes
from embedder.analysis.figure_text import clusters, distance_unit, number, outcome, some
from embedder.base.text import capitalised, joined
from embedder.runs import Column, TargetColumn, TargetRun, View
from embedder.runs.column import MIN_CLUSTERS_TO_PLACE
from embedder.runs.facts import BEYOND_DOUBT
from embedder.runs.train_again import TRAIN_AGAIN
from embedder.stats import effect_size
from embedder.stats.links import apply_link

# These are conventional limits on the share of nearest neighbours that other rows keep. At 0.7,
# two in three of the listed neighbours would come again. Under 0.4, a small column is near the
# third that chance alone would keep.
STABLE = 0.7
ROUGHLY_STABLE = 0.4
WELL_PLACED = 0.5
# With under this share of the variance, the pattern is a thin band along the level's axis.
FLAT = 0.05
# In least gaps that matter.
WIDE = 2
# Below this share, always guessing the commonest class is hard to beat and says nothing.
RARE_CLASS = 0.15
METRIC_NAMES = {
    "deviance": "Deviance",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "rmsle": "RMSLE",
    "mape": "MAPE",
    "auc": "AUC",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
}


@dataclass(frozen=True)
class Verdict:
    """The judgement on one column and its map.

    `does` says what the rows show of the column, `trust` says how far to rely on its map, and
    `figures` gives the measurements behind both.
    """

    tone: Literal["good", "caution", "bad"]
    does: str
    trust: str
    figures: str

    @property
    def text(self) -> str:
        return f"{self.does} {self.trust}".strip()

    def __str__(self) -> str:
        return f"{self.text} {self.figures}"


def _size_word(ratio: float) -> str:
    if ratio >= effect_size.LARGE:
        return "large"
    return "moderate" if ratio >= effect_size.MODERATE else "small"


def _has_wide_gap(column: TargetColumn) -> bool:
    """Return whether two large categories are far apart, if only by chance.

    A small minority adds little to the variation, even where its own gap is wide.
    """
    evidence, means = column.facts.evidence, column.means[named_codes(column, large_floor(column))]
    return len(means) > 1 and bool(
        np.ptp(apply_link(evidence.link, means), axis=0).max() > WIDE * evidence.least_gap
    )


def _effect_sentence(column: TargetColumn) -> tuple[str, bool]:
    """Return a sentence on the column's effect, and whether the evidence for it is firm.

    The sentence answers two questions: whether the column is associated with the target, and
    whether it adds to the other columns.
    """
    facts, name, target = column.facts, column.title, column.target.title
    if facts.signal != "none":
        if facts.ratio is None or facts.plain_ratio is None or facts.signal_z is None:
            return f"{name} matters to {target}.", facts.signal == "strong"
        size, firm = _size_word(facts.ratio), facts.signal_z >= BEYOND_DOUBT
        doubt = "" if firm else ", though the evidence is thin"
        alone = facts.plain_ratio
        if alone > facts.ratio and _size_word(alone) != size and facts.held_equal:
            held = some(facts.explaining[:1] if facts.explaining else facts.held_equal)
            rest = " and the rest" if facts.explaining and len(facts.held_equal) > 1 else ""
            return (
                f"{name} goes with a {_size_word(alone)} difference in {target}, and adds a {size} "
                f"one with {held}{rest} held equal{doubt}."
            ), firm
        is_hidden = facts.association == "none" and _size_word(alone) == "small"
        hidden = " that plain averages hide" if is_hidden else ""
        return f"{name} makes a {size} difference to {target}{hidden}{doubt}.", firm
    firm = (facts.association_z or 0) >= BEYOND_DOUBT
    goes = "" if facts.association in ("none", None) else f"goes with {target}, but "
    if facts.evidence.is_collinear:
        subject = f"{name} {goes}its effect" if goes else f"The effect of {name}"
        return (
            f"{subject} cannot be told apart from that of the other columns, which between them "
            "nearly determine it."
        ), firm
    if facts.standing == "cannot tell":
        most = facts.evidence.adds_at_most
        missed = (
            f": differences of about {gap_text(column, most, signed=False)} could be hidden"
            if most
            else ""
        )
        if goes:
            return (
                f"{name} {goes}the rows cannot tell what it adds to the other columns{missed}.",
                firm,
            )
        return f"The rows cannot tell whether {name} affects {target}{missed}.", False
    if goes:
        adds = "little" if facts.standing else "nothing clear"
        return f"{name} {goes}adds {adds} to all the other columns together.", firm
    if facts.standing and not _has_wide_gap(column):
        return f"{name} makes little or no difference to {target}.", False
    return f"These rows show no clear difference in {target} by {name}.", False


def _measurements_text(column: TargetColumn, view: View) -> str:
    facts, kept = column.facts, []
    text = f"Signal: {facts.signal}."
    if facts.association:
        text = f"Association: {facts.association}. {text}"
    if (replication := facts.replication[view]) is not None:
        kept.append(f"{replication:.0%} on other rows")
    if (stability := facts.stability[view]) is not None:
        kept.append(f"{stability:.0%} in a retrain on these rows")
    return f"{text} Nearest neighbours kept: about {joined(kept)}." if kept else text


def verdict(column: TargetColumn, view: View) -> Verdict:
    """Return the verdict on one view of a column.

    How far the map may be read depends on whether another sample of rows would reproduce it.
    """
    (sentence, firm), figures = _effect_sentence(column), _measurements_text(column, view)
    does = capitalised(sentence)
    replication = column.facts.replication[view]
    if not column.is_readable:
        if column.facts.association in ("none", None):
            return Verdict("bad", does, "Do not read this map.", figures)
        return Verdict("caution", does, "Use its actual averages, and not this map.", figures)
    if missed := [breakdown.column for breakdown in column.facts.breakdowns if breakdown.is_missed]:
        trust = (
            f"The rows show that its categories respond differently to {some(missed)}, and this "
            "map misses most of that. More epochs, or more rows, may bring it out."
        )
        return Verdict("caution", does, trust, figures)
    if len(column) < 3:
        return Verdict("good" if firm else "caution", does, "", figures)
    if view == "weights":
        trust = "This view is not checked against other rows: rely on the learned embedding."
    elif column.noise(view) is None:
        trust = TRAIN_AGAIN["replication"]
    else:
        is_good = firm and (replication or 0) >= STABLE
        return Verdict("good" if is_good else "caution", does, trust_in(replication), figures)
    return Verdict("caution", does, trust, figures)


def trust_in(replication: float | None, cases: str = "rows") -> str:
    """Return a sentence on a map's reliability, from the share of neighbours that other
    cases keep.
    """
    if replication is None:
        return f"Too few categories have enough {cases} to place: do not rely on neighbours."
    if replication >= STABLE:
        return f"The map is reliable: another sample of {cases} gives much the same one."
    if replication >= ROUGHLY_STABLE:
        return f"Read only the broad shape: with other {cases}, close neighbours would change."
    return f"Do not rely on neighbours: another sample of {cases} gives other ones."


def in_brief(column: TargetColumn) -> str:
    """Return the verdict on the effect view in a few words, for a page of many maps."""
    facts = column.facts
    does = "Matters" if facts.ratio is None else f"{_size_word(facts.ratio).capitalize()} effect"
    if facts.signal == "none":
        does = "No clear effect of its own"
    return with_trust_in_brief(column, "effect", does)


def with_trust_in_brief(column: Column, view: View, does: str) -> str:
    """Return `does` with a word on the map's reliability, or a warning if the map is noise."""
    replication = column.replication(view)
    if not column.can_be_read(view):
        return "Do not read this map."
    if len(column) < 3 or (replication or 0) >= STABLE:
        return f"{does}."
    return f"{does}. The map is {'rough' if (replication or 0) >= ROUGHLY_STABLE else 'unsure'}."


def twin_cautions(column: Column) -> list[str]:
    """Return a caution if the column is one to one with another."""
    twins = column.facts.same_as
    return (
        [f"{column.name} and {joined(twins)} name the same things, so they share a map."]
        if twins
        else []
    )


def rarity_cautions(column: Column) -> list[str]:
    """Return a caution if some categories have too few cases to be placed on the map."""
    few_cases = column.cases < column.fewest_cases
    reasons = {
        f"{column.fewest_cases} {column.case_noun}s": few_cases,
        clusters(column, MIN_CLUSTERS_TO_PLACE): column.rare & ~few_cases,
    }
    return [
        f"{n:,} of {len(column):,} categories {'has' if n == 1 else 'have'} under {least}, too few "
        "to place (hollow points)."
        for least, marks in reasons.items()
        if (n := int(marks.sum()))
    ]


def cautions(column: TargetColumn) -> list[str]:
    """Return everything that a reader of this column's map should be warned of."""
    facts = column.facts
    sentences = [TRAIN_AGAIN["significance tests"]] if facts.is_untested else []
    sentences += twin_cautions(column)
    if facts.owners and set(facts.owners) <= set(facts.carried):
        sentences.append(
            f"{column.name} is determined by {some(facts.owners)}, so each category stands for the "
            f"{facts.owners[0]} values that have it, with all else that sets them apart."
        )
    elif facts.owners:
        sentences.append(
            f"{column.name} is determined by {some(facts.owners)}. {TRAIN_AGAIN['nested effects']}"
        )
    elif along := [name for name in facts.carried if name not in facts.same_as]:
        sentences.append(
            f"{column.name} always comes with its own {some(along)}, so the learned views show "
            "their effects together."
        )
    return sentences + rarity_cautions(column)


def view_meaning(column: TargetColumn, view: View) -> str:
    """Return what it means to be close in this view, and the unit of its distances."""
    target = column.target
    if view == "weights":
        return "Close means that the network stores them alike. Distances have no unit."
    units = {"%": f"percent of {target.name}"}.get(unit := distance_unit(column, view), unit)
    if view == "effect":
        meaning = f"swapping one for the other hardly moves the predicted {target.title}"
    else:
        meaning = "they respond alike to the other columns, whatever their level"
    return f"Close means that {meaning}. Distances are in {units}."


def level_hint(column: TargetColumn, view: View) -> str:
    """Return a hint to try the pattern view, if differences in level make the map a line."""
    effect, pattern = (column.vectors(name).var(axis=0).sum() for name in ("effect", "pattern"))
    is_flat = view == "effect" and len(column) > 3 and pattern < FLAT * effect
    repeats = column.facts.stability if column.noise(view) is None else column.facts.replication
    if not is_flat or (repeats["pattern"] or 0) < ROUGHLY_STABLE:
        return ""
    return "These differ mostly in how high they are. Choose Learned pattern to see how else."


def beats_baseline(run: TargetRun) -> bool:
    """Return whether the model is clearly better than a constant guess on held-out rows."""
    return run.manifest.scores.beats_guessing


def _amounts_sentence(run: TargetRun) -> str:
    ours, guess, lift = run.metrics, run.baseline, run.manifest.scores.lift
    target = outcome(run.manifest.encoder.target)
    # Where most rows are zero, so is the best guess for one row, and that says nothing.
    if lift and beats_baseline(run):
        return (
            f"the tenth that the model ranks highest has {number(lift.top_share)} {target}, "
            f"against {number(lift.share)} in all. It holds {lift.caught:.0%} of the total."
        )
    if ours["mae"] >= guess["mae"] and not run.family.is_typical:
        # The median is the best guess by absolute error, which a model of the mean does not aim at.
        return (
            f"the model's root mean square error in {target} is {number(ours['rmse'])}. That of "
            f"always guessing the average is {number(guess['rmse'])}."
        )
    constant = {"mean": "the average", "median": "the middle value"}[run.manifest.scores.mae_guess]
    return (
        f"the model's prediction of {target} is off by {number(ours['mae'])} on average. "
        f"Always guessing {constant} is off by {number(guess['mae'])}."
    )


def _classes_sentence(run: TargetRun) -> str:
    ours, guess, lift = run.metrics, run.baseline, run.manifest.scores.lift
    is_no_better = ours["accuracy"] <= guess["accuracy"]
    if (
        lift
        and beats_baseline(run)
        and (is_no_better or (lift.share < RARE_CLASS and run.family.n_outputs == 1))
    ):
        text = (
            f"the tenth that the model ranks highest for {run.target} = {lift.label} holds "
            f"{lift.caught:.0%} of those cases. They are {number(100 * lift.top_share)}% of that "
            f"tenth, against {number(100 * lift.share)}% of all rows."
        )
    else:
        text = (
            f"the model gets {run.target} right {ours['accuracy']:.1%} of the time. Always "
            f"guessing the commonest class gets {guess['accuracy']:.1%}."
        )
    return text + (
        f" Its AUC is {ours['auc']:.2f}, where guessing has 0.50." if "auc" in ours else ""
    )


def corrections_sentence(run: TargetRun) -> str:
    """Return a sentence on the look-up tables that predictions use beside the network, if any."""
    manifest = run.manifest
    tables = [" × ".join(c.inputs) for c in manifest.combinations if c.inputs]
    if not tables:
        return ""
    if manifest.network_share < 1:
        used = (
            f"With ids this rare, the network has a {manifest.network_share:.0%} part in "
            "predictions and scores. The rest comes from look-up tables of pairs and triples."
        )
    else:
        used = f"Predictions and scores also use look-up tables for {some(tables)}."
    return f"{used} The maps and adjusted figures come from the network alone."


def score_sentence(run: TargetRun) -> str:
    """Return the model's held-out score beside that of a constant guess, in words."""
    scored = _classes_sentence(run) if run.family.is_share else _amounts_sentence(run)
    doubt = " That is no clear gain: these columns say little, or the rows are too few."
    text = f"On rows that it did not learn from, {scored}"
    return text if beats_baseline(run) else text + doubt
