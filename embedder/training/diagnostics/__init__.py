"""Summarises, while the rows are still at hand, all that the pages will need from them."""

from collections.abc import Iterator

import numpy as np

from embedder.network.weights import Weights
from embedder.runs.arrays import TargetArrays, unknown
from embedder.runs.column import MIN_ROWS_TO_PLACE
from embedder.runs.manifest import VIEWS, TargetFacts
from embedder.stats.association import commonest
from embedder.tables.reading import Table
from embedder.training.diagnostics import cells
from embedder.training.diagnostics.adjusted_means import adjust
from embedder.training.diagnostics.counterfactuals import Counterfactuals
from embedder.training.diagnostics.dependence import MIN_ROWS, Dependence, Swap
from embedder.training.diagnostics.glm import MainEffects
from embedder.training.diagnostics.glm_tests import GLMTests
from embedder.training.diagnostics.importance import Strength, associations, signals
from embedder.training.diagnostics.sample import DiagnosticSample, averages
from embedder.training.diagnostics.views import compute_views
from embedder.training.preparation import Prepared

MAX_COMPANIONS = 20
MAX_REPEATED = 2


class Diagnostics:
    """`weights` has the members and then the halves."""

    def __init__(
        self,
        table: Table,
        prepared: Prepared,
        weights: Weights,
        held_out_deviance: float,
        effects: MainEffects,
    ) -> None:
        self.prepared, problem = prepared, prepared.problem
        rows = prepared.rows[prepared.studied]
        self.sample = sample = DiagnosticSample(
            prepared.encoder,
            weights,
            problem.recipe.members,
            rows,
            bool(prepared.plan.folds.n_members),
        )
        self.numbers = {
            scale.name: table.numbers(scale.name)[prepared.studied[: len(sample)]]
            for scale in prepared.encoder.numeric
        }
        deviances = sample.family.deviance(sample.outputs, sample.rows.target)
        error = np.average(deviances, weights=sample.row_weights)
        self.optimism = max(1.0, held_out_deviance / max(float(error), 1e-12))
        self.relations = Dependence(sample)
        self.associations = associations(sample)
        held_out = [prepared.rows[own] for own in prepared.plan.random]
        self.signals = signals(sample, self.relations, held_out, problem.seed)
        self.tests = GLMTests(effects, sample, self.relations)
        self.additions = {name: self.tests.addition(name) for name in sample.categorical}
        for name, found in self.additions.items():
            # The network sees what a column does only in company. The rows see a slight effect.
            if found.z > max(0.0, self.signals[name].z):
                self.signals[name] = Strength(max(found.share, self.signals[name].share), found.z)
        self.ranked = sorted(sample.names, key=self._worth, reverse=True)

    def columns(self) -> Iterator[tuple[TargetFacts, TargetArrays]]:
        sample, prepared = self.sample, self.prepared
        levels = cells.all_levels(sample, prepared.counts, self.numbers)
        tallies = []
        for name in sample.categorical:
            n, others = sample.sizes[name], [levels[other] for other in self._across(name)]
            across = cells.affordable(others, n * sample.family.n_outputs)
            tallies.append(cells.CellTotals(name, n, across, self._commonest(name)))
        cells.tally_rows(sample, tallies, prepared.all_rows())
        for at, tally in enumerate(tallies):
            yield self._column(at, tally)

    def _worth(self, name: str) -> float:
        """What a column adds and what it says alone, each from 0 to 1."""
        rise = max(0.0, self.signals[name].share)
        return rise / (1 + rise) + max(0.0, self.associations[name].share)

    def _across(self, name: str) -> list[str]:
        """The columns by which a category can be broken down."""
        relations = self.relations
        bound = {name, *relations.determines[name], *relations.owners(name)}
        return [other for other in self.ranked if other not in bound]

    def _companion_names(self, name: str) -> list[str]:
        relations = self.relations
        others = dict.fromkeys(
            [
                *relations.twins(name),
                *relations.above(name),
                *relations.determines[name],
                *self.ranked,
            ]
        )
        return [other for other in others if other != name][:MAX_COMPANIONS]

    def _commonest(self, name: str) -> dict[str, np.ndarray]:
        sample, rows = self.sample, self.sample.enough_for(name, MIN_ROWS)
        return {
            other: commonest(sample.bins[name][rows], sample.bins[other][rows], sample.sizes[name])
            for other in self._companion_names(name)
            if other in sample.categorical
        }

    def _companions(self, tally: cells.CellTotals) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each category's commonest code, or its mean, in other columns, and the rows behind it."""
        rows = self.sample.enough_for(tally.name, MIN_ROWS)
        codes, found = self.sample.bins[tally.name][rows], {}
        for other in self._companion_names(tally.name):
            if other in tally.commonest:
                found[other] = tally.commonest[other], tally.commonest_rows[other]
            else:
                values = self.numbers[other][rows]
                known = np.isfinite(values)
                tame = np.clip(values[known, None], -1e36, 1e36)
                means = averages(codes[known], tame, tally.n)[:, 0]
                found[other] = means, np.bincount(codes[known], minlength=tally.n)
        return found

    def _repeated(self, swap: Swap, explaining: tuple[str, ...]) -> tuple[str, ...]:
        """For a column that adds nothing: the columns that already say what it says."""
        name, relatives = swap.name, self.relations.relatives(swap.name)
        if self.signals[name].strength != "none":
            return ()
        owners = self.relations.owners(name)
        if self.associations[name].strength == "none":
            return tuple(owner for owner in owners if self.signals[owner].strength != "none")
        carried = [other for other in relatives if other in swap.moved]
        return tuple(owners or carried or explaining or relatives)[:MAX_REPEATED]

    def _size(self, effect: np.ndarray, counts: np.ndarray) -> float:
        """The categories' spread over the target's."""
        placed = effect[counts >= min(MIN_ROWS_TO_PLACE, counts.max())]
        whole = self.sample.family.whole_spread(self.sample.observed, self.sample.rows.weight)
        return float(np.sqrt(placed.var(axis=0).sum()) / max(whole, 1e-12))

    def _column(self, at: int, tally: cells.CellTotals) -> tuple[TargetFacts, TargetArrays]:
        name, counts, means = tally.name, self.prepared.counts[at], self.prepared.means[at]
        swap = self.relations.swap(name)
        counterfactuals = Counterfactuals(self.sample, swap)
        views = compute_views(counterfactuals, counts)
        weights, mean_weight = self.prepared.weights[at], self.prepared.mean_weight
        adjusted = adjust(
            counterfactuals, views, tally, counts, weights / mean_weight, means, self.optimism
        )
        is_weighted = self.prepared.encoder.target.is_weighted
        companions = self._companions(tally)
        repeats = self._repeated(swap, adjusted.explaining)
        carried = tuple(other for other in self.ranked if other in swap.moved and other != name)
        is_readable = TargetFacts.reads(self.signals[name].strength, repeats, carried)
        embedding = self.sample.weights.embeddings[at][: self.sample.n_members]
        evidence = self.tests.evidence(self.additions[name])
        breakdowns, residuals = self.tests.pairs(name, tally.across, evidence.least_gap)
        facts = TargetFacts(
            width=embedding.shape[-1],
            n_effect_axes=views.vectors["effect"].shape[1],
            n_pattern_axes=views.vectors["pattern"].shape[1],
            is_readable=is_readable,
            signal=self.signals[name].strength,
            signal_z=self.signals[name].z,
            association=self.associations[name].strength,
            association_z=self.associations[name].z,
            association_share=self.associations[name].share,
            size=self._size(views.vectors["effect"], counts),
            stability=views.stability,
            replication=views.replication if is_readable else dict.fromkeys(VIEWS),
            determines=self.relations.determines[name],
            owners=self.relations.owners(name),
            same_as=self.relations.twins(name),
            repeats=repeats,
            held_equal=tuple(other for other in self.ranked if other in swap.held),
            carried=carried,
            explaining=adjusted.explaining,
            companions=tuple(companions),
            breakdowns=breakdowns,
            evidence=evidence,
            parent=next(iter(self.relations.above(name)), None),
        )
        pairs = np.array(list(companions.values()), np.float32).reshape(-1, 2, len(counts))
        return facts, TargetArrays(
            embedding=embedding,
            counts=counts,
            people=unknown(counts.shape),
            cell_people=unknown(tally.rows.shape),
            weights=weights if is_weighted else unknown(weights.shape),
            cell_weights=tally.weights * mean_weight if is_weighted else unknown(tally.rows.shape),
            means=means,
            effect=views.vectors["effect"],
            pattern=views.vectors["pattern"],
            effect_noise=views.noise["effect"],
            pattern_noise=views.noise["pattern"],
            fold_effect=views.by_fold["effect"],
            fold_pattern=views.by_fold["pattern"],
            fold_embedding=self.sample.weights.embeddings[at][
                list(self.sample.folds), :-1
            ].transpose(1, 0, 2),
            companions=pairs[:, 0].T,
            companion_rows=pairs[:, 1].T,
            mean_errors=self.tests.mean_errors(name).astype(np.float32),
            deviations=self.tests.deviations(name).astype(np.float32),
            **residuals,
            **adjusted.arrays,
        )
