"""Checks what a run says against a plain group-by of its table.

It reads the sentences as a person would, so that a slip in the wording is caught as well.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from embedder import read_table
from embedder.analysis.figure_text import named
from embedder.analysis.findings import findings
from embedder.analysis.groups import column_groups
from embedder.analysis.map_findings import described_groups
from embedder.analysis.profiles import main_output
from embedder.api.run import RunWithTarget
from embedder.network.encoding.categories import read_labels
from embedder.runs import TargetColumn
from embedder.stats.neighbours import n_neighbours, shared_neighbours
from embedder.tables.roles import chosen_rows
from embedder.training.row_assignment import has_target

NUMBER = r"(-?[\d,.]+(?:e[-+]\d+)?%?)"
# Each of these admits that the plain means tell another story.
ADMISSIONS = ("reverse of the plain", "of the plain gap goes with")


def _rounds_to(text: str, value: float) -> bool:
    """To three digits or better."""
    said = float(text.replace(",", "").rstrip("%")) / (100 if text.endswith("%") else 1)
    return abs(said - value) <= 0.0051 * abs(value) + 1e-9


class Rows:
    """The rows that trained, with each embedded column's labels."""

    def __init__(self, run: RunWithTarget, frame: pd.DataFrame) -> None:
        table = chosen_rows(read_table(frame), run.manifest.roles.where)
        table = table.take(has_target(table, run.manifest.roles, run.manifest.settings))
        self.table, self.weights = table, pd.Series(run.manifest.roles.weights(table))
        self.values, self.labels = run.manifest.encoder.target.read(table), {}
        for name, column in run.embedded.items():
            labels = pd.Series(read_labels(table, column.categories.source, column.categories.part))
            self.labels[name] = labels.astype(object).fillna("(blank)")

    def outcome(self, column: TargetColumn, output: int) -> pd.Series:
        is_class = column.target.task == "multiclass"
        return pd.Series(self.values == output if is_class else self.values, dtype=float)

    def grouped(self, column: TargetColumn, output: int, *keys: pd.Series) -> pd.DataFrame:
        """Each group's `size` in rows, and its weighted `mean`."""
        total = self.outcome(column, output) * self.weights
        sums = pd.DataFrame({"total": total, "weight": self.weights, "size": 1})
        sums = sums.groupby(list(keys)).sum()
        return sums.assign(mean=sums["total"] / sums["weight"])


def _figures(run: RunWithTarget, column: TargetColumn, rows: Rows) -> Iterator[tuple[str, bool]]:
    """Those of `profile`, which the tables, charts and report show."""
    others = [b.column for b in column.facts.breakdowns if b.column in run.embedded]
    for across in (None, *others):
        said = run.profile(column.name, across)
        outcome, keys = rows.outcome(column, 0), [column.name, *filter(None, [across])]
        said = said[:: column.target.n_outputs].set_index(["category", "level"][: len(keys)])
        true = rows.grouped(column, 0, *(rows.labels[key] for key in keys))
        true, subject = true.reindex(said.index), f"across {across}" if across else "overall"
        yield f"rows {subject}", (said["rows"] == true["size"].fillna(0)).all()
        shown, scale = said["actual"].notna(), outcome.abs().mean()
        yield (
            f"actual {subject}",
            np.allclose(said["actual"][shown], true["mean"][shown], 1e-4, 1e-5 * scale),
        )
        yield (
            f"no figure without rows {subject}",
            said["adjusted"][true["size"].isna()].isna().all(),
        )
    if not column.family.is_share:
        said = (
            run.profile(column.name).set_index("category").query("rows >= 5")["adjusted"].dropna()
        )
        ends = (
            rows.outcome(column, 0)
            .groupby(rows.labels[column.name])
            .agg(["min", "max"])
            .loc[said.index]
        )
        yield (
            "adjusted within the rows",
            said.between(ends["min"] - 1e-5 * scale, ends["max"] + 1e-5 * scale).all(),
        )


def _extremes(run: RunWithTarget, column: TargetColumn, rows: Rows) -> Iterator[tuple[str, bool]]:
    output, sentences = main_output(column), [found.text for found in findings(column)]
    true = rows.grouped(column, output, rows.labels[column.name])
    names = dict(zip(column.labels, column.names, strict=True))
    true["label"] = true.index
    true.index = [named(column.title, names.get(label, label)) for label in true.index]
    adjusted = run.profile(column.name)[output :: column.target.n_outputs]["adjusted"]
    adjusted.index = [named(column.title, label) for label in column.names]
    text = " ".join(sentences)
    one = rf"(.+?) \({NUMBER} in ([\d,]+) rows?\)"
    for sentence in sentences:
        if found := re.search(rf"highest for {one} and lowest for {one}", sentence):
            high, low = found.groups()[:3], found.groups()[3:]
        elif found := re.search(rf"from {one} to {one}", sentence):
            low, high = found.groups()[:3], found.groups()[3:]
        else:
            continue
        floor = re.search(r"among those with ([\d,]+) rows", sentence)
        among = true[true["size"] >= int(floor[1].replace(",", ""))] if floor else true
        among = among.drop(["(blank)", "NA", "NULL"], errors="ignore")
        fewest = re.search(r"leaving aside those with under (\d+)", sentence)
        if fewest and (unit := column.facts.clustering):
            clusters = pd.Series(rows.table.labels(unit.column).codes)
            cases = clusters.groupby(rows.labels[column.name]).nunique()
            among = among[among["label"].map(cases) >= int(fewest[1])]
        for word, (name, figure, count), best in (
            ("highest", high, among["mean"].max()),
            ("lowest", low, among["mean"].min()),
        ):
            own = true.loc[[name]]
            yield f"{word} is {name}", np.isclose(own["mean"], best).any()
            yield (
                f"{name} has {figure}",
                _rounds_to(figure, best) and int(count.replace(",", "")) in set(own["size"]),
            )
        if (
            "they also differ in" in text
            and adjusted[[high[0]]].max() < adjusted[[low[0]]].min()
            and " from " not in sentence
        ):
            yield "the reversal is admitted", any(words in text for words in ADMISSIONS)
    for name, figure in re.findall(
        rf"est for ((?:(?!est for ).)+?) \(\S+ actual {NUMBER} in", text
    ):
        yield f"{name} has {figure}", any(_rounds_to(figure, mean) for mean in true["mean"][[name]])


def _groups(run: RunWithTarget, column: TargetColumn, rows: Rows) -> Iterator[tuple[str, bool]]:
    """Groups are apart if the rows put them further from each other than their members are, by
    their plain means or by a pivot table on some other column, with or without their levels."""
    groups = pd.Series(column_groups(column, "effect"), column.labels)
    groups = groups[groups >= 0]
    if not described_groups(column, "effect"):
        return
    labels, apart = rows.labels[column.name], False
    others = [rows.labels[b.column] for b in column.facts.breakdowns if b.column in rows.labels]
    for other in (pd.Series(0, labels.index), *others):
        cells = rows.grouped(column, main_output(column), labels, other)["mean"]
        if column.target.log:
            cells = pd.Series(np.log(cells.where(cells > 0)))
        pivot = cells.unstack().loc[groups.index]
        pivot = pivot.loc[:, pivot.notna().mean() > 0.8]
        for table in (pivot, pivot.sub(pivot.mean(axis=1), axis=0)):
            centres = table.groupby(groups).transform("mean")
            within = np.nansum((table - centres).to_numpy(float) ** 2)
            apart |= bool(np.nansum((centres - table.mean()).to_numpy(float) ** 2) > within / 2)
    admitted = any("held equal" in found.text for found in findings(column)[:1])
    yield "the groups are apart", apart or admitted
    for number, group in enumerate(described_groups(column, "effect")):
        inside = labels.isin(groups.index[groups == number])
        outside = labels.isin(groups.index[groups != number])
        said = re.findall(rf"{NUMBER} for (?:these|the rest) \(([\d,]+) rows?\)", group.description)
        for (figure, count), side in zip(said, (inside, outside), strict=True):
            means = [
                rows.grouped(column, at, side)["mean"][True]
                for at in range(column.target.n_outputs)
            ]
            is_true = any(_rounds_to(figure, mean) for mean in means)
            yield f"{group.name}: {figure}", is_true and int(count.replace(",", "")) == side.sum()


def checked_claims(run: RunWithTarget, frame: pd.DataFrame) -> list[tuple[str, bool]]:
    rows = Rows(run, frame)
    return [
        (f"{name}: {claim}", bool(holds))
        for name, column in run.embedded.items()
        for check in (_figures, _extremes, _groups)
        for claim, holds in check(run, column, rows)
    ]


def false_claims(run: RunWithTarget, frame: pd.DataFrame) -> list[str]:
    return [claim for claim, holds in checked_claims(run, frame) if not holds]


def kept_by(other: RunWithTarget, run: RunWithTarget, name: str) -> float | None:
    """What `replication` estimates: the share of `run`'s neighbours that `other` keeps."""
    column, theirs = run.column(name), other.vectors(name)
    ours = run.vectors(name)[~column.rare]
    ours = ours[ours.index.isin(theirs.index)]
    if len(ours) < 3:
        return None
    pair = ours.to_numpy(), theirs.loc[ours.index].to_numpy()
    return shared_neighbours(*pair, n_neighbours(len(ours)))
