"""How far a run and its maps can be trusted, in plain words."""

from dataclasses import dataclass
from typing import Literal

from embedder.analysis.wording import distance_unit, joined, number
from embedder.run import Column, StoredRun, View
from embedder.run.column import MIN_ROWS_TO_PLACE

STABLE = 0.7
ROUGHLY_STABLE = 0.4
FLAT = 0.05
METRIC_NAMES = {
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
    tone: Literal["good", "caution", "bad"]
    text: str
    figures: str

    def __str__(self) -> str:
        return f"{self.text} {self.figures}"


def verdict(column: Column, view: View) -> Verdict:
    signal, stability = column.facts.signal, column.facts.stability[view]
    figures = f"Signal: {signal}."
    if stability is not None:
        figures += f" A retrain would keep about {stability:.0%} of nearest neighbours."
    if signal == "none":
        text = f"No sign that {column.name} affects {column.target.name}: do not read this map."
        return Verdict("bad", text, figures)
    matters = f"{column.name} matters" + (" a little" if signal == "weak" else "")
    if len(column) < 3:
        text = f"{matters}. With two categories, the map shows only how far apart they are."
        return Verdict("good" if signal == "strong" else "caution", text, figures)
    if stability is None:
        text = f"{matters}. Train two or more members to learn whether this map would repeat."
        return Verdict("caution", text, figures)
    if stability >= STABLE:
        text = f"{matters}, and this map would come out much the same again."
        return Verdict("good" if signal == "strong" else "caution", text, figures)
    if stability >= ROUGHLY_STABLE:
        text = f"{matters}, but close neighbours would change in a retrain: read the broad shape."
    else:
        text = f"{matters}, but this map would come out differently: do not rely on neighbours."
    return Verdict("caution", text, figures)


def cautions(run: StoredRun, column: Column) -> list[str]:
    found = []
    if determined := column.facts.determines:
        found.append(
            f"{column.name} determines {joined(determined)}, so they share their signal. "
            "The effect and pattern views move them together."
        )
    if owners := [c.name for c in run.embedded.values() if column.name in c.facts.determines]:
        found.append(
            f"{column.name} is determined by {joined(owners)}, so they share their signal. This "
            f"map shows only the part that the network happened to give to {column.name}."
        )
    if n_rare := int(column.rare.sum()):
        found.append(
            f"{n_rare:,} of {len(column):,} categories {'has' if n_rare == 1 else 'have'} under "
            f"{MIN_ROWS_TO_PLACE} rows, too few to place (hollow points)."
        )
    return found


def view_meaning(column: Column, view: View) -> str:
    target = column.target
    if view == "weights":
        return "Close means that the network stores them alike. Distances have no unit."
    units = {"%": f"percent of {target.name}"}.get(unit := distance_unit(target, view), unit)
    if view == "effect":
        meaning = "swapping one for the other hardly moves the prediction"
    else:
        meaning = "they respond alike to the other columns, whatever their level"
    return f"Close means that {meaning}. Distances are in {units}."


def level_hint(column: Column, view: View) -> str:
    """One large difference in level can flatten the effect view to a line."""
    effect, pattern = (column.vectors(own).var(axis=0).sum() for own in ("effect", "pattern"))
    is_flat = view == "effect" and len(column) > 3 and pattern < FLAT * effect
    if not is_flat or (column.facts.stability["pattern"] or 0) < ROUGHLY_STABLE:
        return ""
    return "These differ mostly in level. The pattern view leaves that out, and may show more."


def beats_baseline(run: StoredRun) -> bool:
    """By a margin, and on either measure: the average is a poor guess for a skewed target."""
    names = ("rmse", "mae") if run.task == "regression" else ("log_loss",)
    return any(run.metrics[name] < 0.99 * run.baseline[name] for name in names) and any(
        column.facts.signal != "none" or run.manifest.encoder.numeric
        for column in run.embedded.values()
    )


def score_sentence(run: StoredRun) -> str:
    ours, guess = run.metrics, run.baseline
    if run.task == "regression":
        text = (
            f"On rows that it did not learn from, the model's prediction of {run.target} is off "
            f"by {number(ours['mae'])} on average. Always guessing the average is off by "
            f"{number(guess['mae'])}."
        )
    else:
        text = (
            f"On rows that it did not learn from, the model gets {run.target} right "
            f"{ours['accuracy']:.1%} of the time. Always guessing the commonest class gets "
            f"{guess['accuracy']:.1%}."
        )
        if "auc" in ours:
            text += f" Its AUC is {ours['auc']:.2f}, where guessing has 0.50."
    if not beats_baseline(run):
        text += " That is no real gain: these columns say little about the target."
    return text
