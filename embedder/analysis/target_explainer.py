"""Implements the interface of `explainer.py` for a run that has a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis import figure_text, findings, summary, verdicts
from embedder.analysis.claim_text import Finding
from embedder.analysis.explainer import ColumnExplainer, Group, RunExplainer
from embedder.analysis.profiles import main_output, profile, relative
from embedder.analysis.verdicts import Verdict
from embedder.base.text import joined
from embedder.runs import TargetColumn, TargetRun, View
from embedder.runs.train_again import TRAIN_AGAIN

RANGE = ("adjusted, from", "adjusted, to")
RELATIVE = ("relative", "relative, from", "relative, to")
# One level is said to hold most of the differences if it has over this share of them.
MOST = 0.55


def mean_key(output: int) -> str:
    """Return the key under which a link asks for a colouring by this output's mean."""
    return f"mean:{output}" if output else "mean"


@dataclass(frozen=True)
class TargetExplainer(ColumnExplainer):
    """Describes a column by its effect on the target."""

    column: TargetColumn

    def verdict(self, view: View) -> Verdict:
        return verdicts.verdict(self.column, view)

    def in_brief(self) -> str:
        return verdicts.in_brief(self.column)

    def warning(self) -> str:
        name = figure_text.shortened(self.column.name)
        text = f"Do not read this: the model finds no effect of {name}'s own."
        return "" if self.column.is_readable else text

    def cautions(self) -> list[str]:
        return verdicts.cautions(self.column)

    def title(self, view: View) -> str:
        return f"{self.column.name} and {self.column.target.name} ({view} view)"

    def meaning(self, view: View) -> str:
        return verdicts.view_meaning(self.column, view)

    def tested_findings(self, view: View) -> list[Finding]:
        return findings.findings(self.column, view)

    def groups(self, view: View) -> list[Group]:
        return findings.describe_groups(self.column, view)

    def no_groups(self) -> str:
        if not self.column.is_readable:
            return "This column has no effect of its own, so any groups in its map are noise."
        if self.column.facts.is_untested:
            return TRAIN_AGAIN["significance tests"]
        return "No clear groups in this view: the categories shade into one another."

    def distance_unit(self, view: View) -> str:
        return figure_text.distance_unit(self.column.target, view)

    def in_units(self, view: View, distances: np.ndarray) -> np.ndarray:
        return figure_text.in_units(self.column.target, view, distances)

    def distance_text(self, view: View, distance: float) -> str:
        return figure_text.distance_text(self.column.target, view, distance)

    def colourings(self) -> dict[str, pd.Series]:
        column, target, output = self.column, self.column.target, main_output(self.column)
        titles = [f"share with {target.name} {label}" for label in target.output_labels] or [
            figure_text.outcome(target) if target.exposure else f"mean {target.name}"
        ]
        means = {
            mean_key(position): pd.Series(column.means[:, position], dtype=float, name=title)
            for position, title in enumerate(titles)
        }
        title = f"adjusted {figure_text.outcome(target, output)}"
        return means | {"adjusted": pd.Series(profile(column, output).adjusted, name=title)}

    def usual_colour(self) -> str:
        return mean_key(main_output(self.column))

    def figure_titles(self) -> list[str]:
        """Return the titles of the table's columns that are in the target's units, or
        are shares.
        """
        return [*(str(values.name) for values in self.colourings().values()), *RANGE]

    def figure_table(self, *, as_text: bool = False) -> pd.DataFrame:
        """Return each category's figures. Of several classes, only one has adjusted figures."""
        column, target = self.column, self.column.target
        by_category, table = (
            profile(column, main_output(column)),
            pd.DataFrame(index=range(len(column))),
        )
        if target.is_weighted:
            table[figure_text.weight_title(target)] = column.weights
        ends = (
            pd.Series(end, name=t)
            for t, end in zip(RANGE, (by_category.low, by_category.high), strict=True)
        )
        for key, values in (*self.colourings().items(), *(("adjusted", end) for end in ends)):
            if values.notna().any():
                word = figure_text.figure if key == "adjusted" else figure_text.plain_figure
                pairs = zip(values.tolist(), by_category.margin.tolist(), strict=True)
                table[values.name] = [word(target, *pair) for pair in pairs] if as_text else values
        if target.overall is not None and column.is_readable:
            for title, figures in zip(
                RELATIVE, (by_category.adjusted, by_category.low, by_category.high), strict=True
            ):
                table[title] = relative(column, figures)
        return table

    def figures_meaning(self) -> str:
        return figure_text.adjusted_meaning(self.column)

    def figures_note(self) -> str:
        subject = figure_text.outcome(self.column.target, main_output(self.column))
        return f"The figures are of {subject}. {self.figures_meaning()}"

    def is_ranked(self, view: View) -> bool:
        """Return whether a map would be only a line, two dots or noise."""
        column = self.column
        if len(column) < 3 or not column.is_readable:
            return True
        placed = ~column.rare if np.sum(~column.rare) > 1 else slice(None)
        effect, pattern = (
            column.vectors(name)[placed].var(axis=0).sum() for name in ("effect", "pattern")
        )
        return bool(view == "effect" and pattern < verdicts.FLAT * effect)

    def held_equal(self) -> tuple[str, ...]:
        return self.column.facts.held_equal

    def as_json(self) -> dict[str, Any]:
        facts = self.column.facts
        return {
            "association": facts.association,
            "verdict": facts.standing,
            "stability": facts.stability["effect"],
            "importance": self.column.importance,
            "held_equal": list(facts.held_equal),
        }


@dataclass(frozen=True)
class TargetRunExplainer(RunExplainer):
    """Describes a run by its model of the target."""

    run: TargetRun

    def summary_of(self, names: list[str]) -> list[Finding]:
        return summary.summary(self.run, names)

    def caveat(self) -> str:
        if not (names := self.run.manifest.possible_outcomes):
            return ""
        return (
            f"The adjusted figures hold {joined(names)} equal, which "
            f"{self.run.target} follows closely."
        )

    def silence(self) -> str:
        target, columns = self.run.target, self.run.embedded.values()
        if names := [c.name for c in columns if not c.is_idle]:
            return (
                f"{target} varies with {figure_text.some(names)}, but no single gap between "
                "categories is both clear and large."
            )
        if all(column.facts.standing == "adds little" for column in columns):
            return f"The categories make little or no difference to {target}."
        return f"These rows show no clear difference in {target} between categories."

    def premise(self) -> str:
        return (
            "Each map shows the categories of one column. Those that lie close together behave "
            f"alike towards {self.run.target}. That is a pattern in this table, and no "
            "proof of a cause."
        )

    def score(self) -> str:
        return verdicts.score_sentence(self.run)

    def score_rows(self) -> list[tuple[str, float, float | None]]:
        metrics, baseline = self.run.metrics, self.run.baseline
        names = verdicts.METRIC_NAMES.items()
        return [(title, metrics[n], baseline.get(n)) for n, title in names if n in metrics]

    def settings(self) -> dict[str, str]:
        run, manifest = self.run, self.run.manifest
        network, settings, target = manifest.network, manifest.settings, manifest.encoder.target
        widths = [f"{name} ({column.facts.width})" for name, column in run.embedded.items()]
        numeric = ", ".join(scale.name for scale in manifest.encoder.numeric)
        is_partial = (
            manifest.left_out is not None and manifest.left_out.no_model == "chosen columns"
        )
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

    def level_shares(self, names: Sequence[str]) -> np.ndarray | None:
        """Return the share of the differences among the finest categories that lies at each level.

        `names` are nested columns, from the coarsest to the finest. Each level's plain means
        explain a share of the target's variation, beyond what as many categories would explain by
        chance. A finer level is credited only with what it explains beyond its parent.
        """
        facts = [self.run.column(name).facts for name in names]
        if len(facts) < 2 or all(level.association in ("none", None) for level in facts):
            return None
        steps = np.diff(np.maximum.accumulate([0.0, *(f.association_share or 0.0 for f in facts)]))
        return np.asarray(steps / steps.sum()) if steps.any() else None

    def levels(self, names: Sequence[str], *, brief: bool = False) -> str:
        if (shares := self.level_shares(names)) is None:
            return ""
        # Rounding the running total makes the parts add up to 100%.
        pairs = zip(names, np.diff(np.round(20 * np.r_[0, np.cumsum(shares)])) / 20, strict=True)
        parts = ", ".join(f"{name} {share:.0%}" for name, share in pairs)
        lead = "The differences lie at several levels"
        if shares.max() > MOST:
            lead = f"Most of the differences lie at the level of {names[int(shares.argmax())]}"
        return f"By level: {parts}." if brief else f"{lead} ({parts})."

    def remarks(self) -> list[str]:
        return [verdicts.corrections_sentence(self.run)]

    def as_json(self) -> dict[str, Any]:
        return {
            "target": self.run.target,
            "metrics": self.run.metrics,
            "baseline": self.run.baseline,
            "beats_guessing": self.run.manifest.scores.beats_guessing,
        }
