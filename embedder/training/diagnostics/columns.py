"""The diagnostics that concern all inputs together: their tests, ranking and cross-tables.

The ranking of the inputs needs the tests of importance, and the cross-tables need the ranking.
`categorical.py` builds on these for one column at a time.
"""

from collections.abc import Iterator
from concurrent.futures import Future
from functools import cached_property, partial

import numpy as np

from embedder.network.weights import Weights
from embedder.runs.facts import Bands, as_rows
from embedder.stats.association import commonest
from embedder.stats.effect_size import high_over_low
from embedder.tables.reading import Table
from embedder.training.clustering import Unit, units_of
from embedder.training.diagnostics import cells
from embedder.training.diagnostics.bands import adjusted_levels
from embedder.training.diagnostics.dependence import MIN_ROWS, Dependence
from embedder.training.diagnostics.glm import MainEffects, fit_main_effects
from embedder.training.diagnostics.glm_tests import Addition, GLMTests
from embedder.training.diagnostics.importance import (
    ASSOCIATION_ROWS,
    Strength,
    associations,
    signals,
)
from embedder.training.diagnostics.interactions import Interactions
from embedder.training.diagnostics.sample import DiagnosticSample
from embedder.training.preparation import Prepared
from embedder.training.scoring import held_out_deviance
from embedder.training.threads import in_threads

MAX_COMPANIONS = 20
# The key of the cross-table with every number. No column has this name.
NUMBERS = ""


class Diagnostics:
    """The diagnostics of one fitted network, each worked out on first use.

    `weights` has the members and then the two halves. `main_effects` is the result of
    `fit_main_effects`, if the caller has already started it.
    """

    def __init__(
        self,
        table: Table,
        prepared: Prepared,
        weights: Weights,
        main_effects: Future[MainEffects] | None = None,
    ) -> None:
        self.table, self.prepared, self._main_effects = table, prepared, main_effects
        self.sample = DiagnosticSample(
            prepared.encoder,
            weights,
            prepared.problem.recipe.members,
            prepared.rows[prepared.diagnostic_rows],
            bool(prepared.plan.folds.n_members),
            prepared.diagnostic_rows,
        )

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        """The sample's numeric columns, in the table's own units."""
        rows = self.prepared.diagnostic_rows[: len(self.sample)]
        return {s.name: self.table.numbers(s.name)[rows] for s in self.prepared.encoder.numeric}

    @cached_property
    def optimism(self) -> float:
        """The held-out deviance over the training deviance, and at least 1."""
        sample = self.sample
        held_out = held_out_deviance(self.prepared, sample.weights.first(sample.n_members))
        deviances = sample.family.deviance(sample.outputs, sample.rows.target)
        training = np.average(deviances, weights=sample.row_weights)
        return max(1.0, held_out / max(float(training), 1e-12))

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.sample)

    @cached_property
    def associations(self) -> dict[str, Strength]:
        """How strongly each input, taken alone, goes with the target."""
        n_rows = min(len(self.sample), ASSOCIATION_ROWS)
        effects = in_threads(partial(self.tests.design_effect, n_rows=n_rows), self.units)
        return associations(self.sample, dict(zip(self.units, effects, strict=True)))

    @cached_property
    def units(self) -> dict[str, Unit]:
        """What counts as one case in the tests of each input, where that is not a row."""
        sample, roles = self.sample, self.prepared.plan.roles
        columns, rows = list(sample.encoder.categorical), sample.row_numbers[: len(sample)]
        return units_of(self.table, roles, columns, sample.positions, rows)

    def shares_clusters(self, name: str) -> bool:
        """Whether the held-out rows and the halves share this column's clusters with other rows."""
        return name in self.units and not self.units[name].clusters.are_held_out

    @cached_property
    def interactions(self) -> Interactions:
        return Interactions(self.tests)

    @cached_property
    def tests(self) -> GLMTests:
        prepared = self.prepared
        if self._main_effects is None:
            effects = fit_main_effects(prepared.encoder, prepared.rows[prepared.diagnostic_rows])
        else:
            effects = self._main_effects.result()
        return GLMTests(effects, self.sample, self.dependence, self.units)

    @cached_property
    def additions(self) -> dict[str, Addition]:
        """What each categorical column adds to the other inputs in the linear model."""
        names = self.sample.categorical
        return dict(zip(names, in_threads(self.tests.addition, names), strict=True))

    @cached_property
    def signals(self) -> dict[str, Strength]:
        """What each input adds to the others, by the network or the linear model.

        The surer of the two counts. Only the network sees a column that matters through
        interactions alone, and only the linear model sees a slight effect.
        """
        prepared = self.prepared
        held_out = [prepared.rows[rows] for rows in prepared.plan.random]
        clusters = prepared.plan.clusters
        if clusters is not None:
            clusters = clusters[np.concatenate(prepared.plan.random)]
        strengths = signals(self.sample, self.dependence, held_out, prepared.problem.seed, clusters)
        # The network may have learnt the luck of a day or a store from its other rows.
        strengths |= {n: Strength(s.share) for n, s in strengths.items() if self.shares_clusters(n)}
        for name, addition in self.additions.items():
            if addition.z > max(0.0, strengths[name].z):
                share = max(addition.share, strengths[name].share)
                strengths[name] = Strength(share, addition.z, has_passed=True)
        return strengths

    @cached_property
    def ranked(self) -> list[str]:
        """The names of the inputs, the most important first."""
        return sorted(self.sample.names, key=self._importance, reverse=True)

    @cached_property
    def tallies(self) -> dict[str, cells.CellTotals]:
        """The cross-tables of each categorical column, from one pass over all the rows."""
        sample, prepared = self.sample, self.prepared
        levels, tallies = cells.all_levels(sample, prepared.counts, self.numbers), {}
        for name in sample.categorical:
            n, others = (
                sample.sizes[name],
                [levels[other] for other in self._breakdown_columns(name)],
            )
            across = cells.affordable(others, n * sample.family.n_outputs)
            tallies[name] = cells.CellTotals(name, n, across, self._commonest(name))
        # The sums of one cross-table with every number, over its categories, are the bands' own.
        name = min(sample.categorical, key=sample.sizes.__getitem__)
        across = [levels[number] for number in self.numbers if len(levels[number]) > 1]
        tallies[NUMBERS] = cells.CellTotals(name, sample.sizes[name], across, {})
        cells.tally_rows(sample, list(tallies.values()), prepared.all_rows())
        return tallies

    def _importance(self, name: str) -> float:
        """Return the sum of what a column adds and what it explains alone, each from 0 to 1."""
        rise = max(0.0, self.signals[name].share)
        return rise / (1 + rise) + max(0.0, self.associations[name].share)

    def _breakdown_columns(self, name: str) -> list[str]:
        """Return the columns by which this one's categories can be broken down."""
        dependence = self.dependence
        bound = {name, *dependence.determines[name], *dependence.owners(name)}
        return [other for other in self.ranked if other not in bound]

    def companion_names(self, name: str) -> list[str]:
        """Return the columns that describe this one's categories, the most closely tied first."""
        dependence = self.dependence
        others = dict.fromkeys(
            [
                *dependence.twins(name),
                *dependence.parents(name),
                *dependence.determines[name],
                *self.ranked,
            ]
        )
        return [other for other in others if other != name][:MAX_COMPANIONS]

    def _commonest(self, name: str) -> dict[str, np.ndarray]:
        """Return each category's commonest code in each categorical companion column."""
        sample, rows = self.sample, self.sample.enough_for(name, MIN_ROWS)
        return {
            other: commonest(sample.bins[name][rows], sample.bins[other][rows], sample.sizes[name])
            for other in self.companion_names(name)
            if other in sample.categorical
        }

    def ratio(self, figures: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> float:
        """Return the highest of the categories' figures over the lowest, in the target's units."""
        family, target = self.sample.family, self.prepared.encoder.target
        if family.is_share:
            # From 90% to 99% is a large step, since the other class falls to a tenth.
            sides = np.hstack([figures, 1 - figures]).T, np.tile(errors, 2).T
            return max(high_over_low(*side, weights) for side in zip(*sides, strict=True))
        base = 0.0 if target.never_negative else target.spread
        return high_over_low(figures[:, 0], errors[:, 0], weights, base)

    def bands(self) -> Iterator[Bands]:
        """Yield what a run stores about each numeric input."""
        tally, sample, tests = self.tallies[NUMBERS], self.sample, self.tests
        ends = np.cumsum([len(levels) for levels in tally.across])
        for levels, sums in zip(
            tally.across, np.split(np.sum(tally.sums, axis=0), ends), strict=False
        ):
            name, n = levels.breakdown.column, len(levels)
            if not sums[:, 1].all():
                continue
            weights, means = sums[:, 1], sums[:, 2:] / sums[:, 1:2]
            # The blanks make one more group, so that their spread is not taken for a band's.
            codes, errors = levels.of(tests.positions) % (n + 1), np.full(means.shape, np.nan)
            for output, found in tests.mean_errors(name, codes, n + 1).items():
                errors[:, output] = found.errors[:n]
            in_sample = levels.of(sample.positions)
            known = in_sample >= 0
            overall = np.average(sample.fitted[known], axis=0, weights=sample.row_weights[known])
            moved = self.dependence.bound_to(name)
            adjusted = adjusted_levels(sample, moved, in_sample, weights, overall)
            ratio, clusters = self.ratio(means, errors, weights), tests.clusters(name)
            yield Bands(
                breakdown=levels.breakdown,
                rows=sums[:, 0].astype(int).tolist(),
                weights=(weights * self.prepared.mean_weight).tolist(),
                clusters=tuple(
                    None if clusters is None else len(np.unique(clusters[codes == band]))
                    for band in range(n)
                ),
                means=means.tolist(),
                errors=as_rows(errors),
                adjusted=as_rows(sample.family.in_units(adjusted)),
                signal=self.signals[name].strength(ratio),
                association=self.associations[name].strength(ratio),
                association_share=round(self.associations[name].share, 3),
                evidence=tests.evidence(Addition(), found.freedom),
                clustering=self.units[name].clustering if name in self.units else None,
            )
