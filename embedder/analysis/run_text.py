"""Describes a whole run: what its maps show, how well it predicts and how it was made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from embedder.analysis import figure_text, verdicts
from embedder.base.text import joined
from embedder.runs import StoredRun, TargetRun
from embedder.tables.roles import CooccurrenceRoles

# One level is said to hold most of the differences if it has over this share of them.
MOST = 0.55


@dataclass(frozen=True)
class RunText:
    """What is said of a run, besides its findings.

    `premise` says what the maps show, `silence` stands in for an empty summary, and `caveat` is
    what a reader of the summary must know. `score_rows` has each metric's title, the model's score
    and that of a constant guess. `json` has the keys of `show --json` that are about the model.
    """

    title: str
    premise: str
    silence: str
    score: str
    settings: dict[str, str]
    json: dict[str, Any]
    caveat: str = ""
    remark: str = ""
    drivers: str = ""
    score_rows: list[tuple[str, float, float | None]] = field(default_factory=list)


def _silence(run: TargetRun) -> str:
    target, columns = run.target, run.embedded.values()
    if names := [c.name for c in columns if not c.is_idle]:
        return (
            f"{target} varies with {figure_text.some(names)}, but no single gap between "
            "categories is both clear and large."
        )
    if all(column.facts.standing == "adds little" for column in columns):
        return f"The categories make little or no difference to {target}."
    return f"These rows show no clear difference in {target} between categories."


def _settings(run: TargetRun) -> dict[str, str]:
    manifest = run.manifest
    network, settings, target = manifest.network, manifest.settings, manifest.encoder.target
    widths = [f"{name} ({column.facts.width})" for name, column in run.embedded.items()]
    numeric = ", ".join(scale.name for scale in manifest.encoder.numeric)
    is_partial = manifest.left_out is not None and manifest.left_out.no_model == "chosen columns"
    return {
        "Target": f"{target.name} ({target.task}{', on a log scale' if target.log else ''})",
        "Categorical (width)": ", ".join(widths),
        "Numeric": numeric or ("not in this copy" if is_partial else "none"),
        **({"Weight": target.weight} if target.weight else {}),
        **({"Exposure": target.exposure} if target.exposure else {}),
        "Preset": settings.preset,
        "Members": str(network.members),
        "Layers": ", ".join(map(str, network.layers)),
        "Dropout": f"{settings.dropout:g}",
        "Loss": run.family.loss_name,
        "Batch size": f"{network.batch_size:,}",
        "Epoch kept": figure_text.number(network.best_epoch),
        "Seed": str(settings.seed),
        "Held out": manifest.scores.held_out,
    }


def _with_target(run: TargetRun) -> RunText:
    metrics, baseline, caveat = run.metrics, run.baseline, ""
    if names := run.manifest.possible_outcomes:
        caveat = (
            f"The adjusted figures hold {joined(names)} equal, which {run.target} follows closely."
        )
    target = run.manifest.encoder.target.title
    return RunText(
        title=run.annotations.name or f"What goes with {target}",
        drivers=f"The longer the bar, the more that column helps to predict {target}.",
        premise=(
            "Each map shows the categories of one column. Those that lie close together are alike, "
            "in the way that the map's caption says."
        ),
        silence=_silence(run),
        score=verdicts.score_sentence(run),
        settings=_settings(run),
        json={
            "target": run.target,
            "metrics": metrics,
            "baseline": baseline,
            "beats_guessing": run.manifest.scores.beats_guessing,
        },
        caveat=caveat,
        remark=verdicts.corrections_sentence(run),
        score_rows=[
            (title, metrics[name], baseline.get(name))
            for name, title in verdicts.METRIC_NAMES.items()
            if name in metrics
        ],
    )


def describe_run(run: StoredRun) -> RunText:
    if isinstance(run, TargetRun):
        return _with_target(run)
    manifest = run.manifest
    alike, cases = "have rows that look alike in the other columns", f"{manifest.n_rows:,} rows"
    if manifest.n_baskets:
        alike, cases = "are found with the same other items", f"{manifest.n_baskets:,} baskets"
    premise = f"Each map shows the categories of one column. Those that lie close together {alike}."
    basket = manifest.roles.basket if isinstance(manifest.roles, CooccurrenceRoles) else None
    settings = {
        "Target": "none",
        "Basket": basket,
        "Categorical": ", ".join(run.columns),
        "Numeric": ", ".join(manifest.roles.numeric),
        "Weight": manifest.roles.weight,
        "Seed": str(manifest.settings.seed),
    }
    return RunText(
        title=run.annotations.name or f"What is alike in {manifest.table_name}",
        premise=premise,
        silence="No category differs from the others by more than chance would make it.",
        score=f"There is no target, and so no score. The maps come from counts of {cases}.",
        settings={name: value for name, value in settings.items() if value},
        json={"target": None, "metrics": {}, "baseline": {}, "beats_guessing": None}
        | {"basket": basket, "baskets": manifest.n_baskets},
        remark=premise,
    )


def level_shares(run: StoredRun, names: Sequence[str]) -> np.ndarray | None:
    """Return the share of the differences among the finest categories that lies at each level.

    `names` are nested columns, from the coarsest to the finest. Each level's plain means
    explain a share of the target's variation, beyond what as many categories would explain by
    chance. A finer level is credited only with what it explains beyond its parent.
    """
    if not isinstance(run, TargetRun) or len(names) < 2:
        return None
    facts = [run.column(name).facts for name in names]
    if all(level.association in ("none", None) for level in facts):
        return None
    steps = np.diff(np.maximum.accumulate([0.0, *(f.association_share or 0.0 for f in facts)]))
    return np.asarray(steps / steps.sum()) if steps.any() else None


def levels_sentence(run: StoredRun, names: Sequence[str], *, brief: bool = False) -> str:
    """Return a sentence on how the differences are divided among these nested columns."""
    if (shares := level_shares(run, names)) is None:
        return ""
    # Rounding the running total makes the parts add up to 100%.
    pairs = zip(names, np.diff(np.round(20 * np.r_[0, np.cumsum(shares)])) / 20, strict=True)
    parts = ", ".join(f"{name} {share:.0%}" for name, share in pairs)
    lead = "The differences lie at several levels"
    if shares.max() > MOST:
        lead = f"Most of the differences lie at the level of {names[int(shares.argmax())]}"
    return f"By level: {parts}." if brief else f"{lead} ({parts})."
