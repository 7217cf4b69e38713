"""Works out what a run stores about one categorical column, while the rows are still at hand.

Its views need only the network and the dependence between the inputs. Its adjusted means need the
views and the cross-tables too.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from embedder.runs.arrays import TargetArrays, unknown
from embedder.runs.facts import VIEWS, TargetFacts
from embedder.stats.weighted import averages
from embedder.training.diagnostics.adjusted_means import Adjusted, adjust
from embedder.training.diagnostics.columns import Diagnostics
from embedder.training.diagnostics.counterfactuals import Counterfactuals
from embedder.training.diagnostics.dependence import MIN_ROWS
from embedder.training.diagnostics.views import Views, compute_views


def _rounded(ratio: float) -> float:
    """Round a ratio, so that a copy to share can hold it without giving two means away."""
    return 1 + float(f"{ratio - 1:.1g}")


class ColumnDiagnostics:
    """The diagnostics of one column, each worked out on first use. They take much memory."""

    def __init__(self, shared: Diagnostics, name: str) -> None:
        self.shared, self.name, self.sample = shared, name, shared.sample
        self.index = self.sample.categorical.index(name)
        self.counts = shared.prepared.counts[self.index]
        self.weights = shared.prepared.weights[self.index]
        self.means = shared.prepared.means[self.index]

    @cached_property
    def counterfactuals(self) -> Counterfactuals:
        return Counterfactuals(self.sample, self.shared.dependence.swap(self.name))

    @cached_property
    def views(self) -> Views:
        """The effect and pattern vectors. They need none of the tests."""
        return compute_views(self.counterfactuals, self.counts)

    @cached_property
    def adjusted(self) -> Adjusted:
        """The means with the other inputs held equal."""
        shared, unit = self.shared, self.shared.units.get(self.name)
        return adjust(
            self.counterfactuals,
            self.views,
            shared.tallies[self.name],
            self.counts,
            self.means,
            shared.optimism,
            unit.clusters.numbers[self.sample.row_numbers] if unit else None,
        )

    def fitted_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that come straight from the fit."""
        sample, embeddings = self.sample, self.sample.weights.embeddings[self.index]
        is_weighted = sample.encoder.target.is_weighted
        return {
            "embedding": embeddings[: sample.n_members],
            "fold_embedding": embeddings[list(sample.folds), :-1].transpose(1, 0, 2),
            "counts": self.counts,
            "weights": self.weights if is_weighted else unknown(self.weights.shape),
            "means": self.means,
        }

    def _companions(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return each category's commonest code or mean in other columns, with its row count."""
        rows, tally = self.sample.enough_for(self.name, MIN_ROWS), self.shared.tallies[self.name]
        codes, companions = self.sample.bins[self.name][rows], {}
        for other in self.shared.companion_names(self.name):
            if other in tally.commonest:
                companions[other] = tally.commonest[other], tally.commonest_rows[other]
            else:
                values = self.shared.numbers[other][rows]
                known = np.isfinite(values)
                clipped = np.clip(values[known, None], -1e36, 1e36)
                means = averages(codes[known], clipped, tally.n)[:, 0]
                companions[other] = means, np.bincount(codes[known], minlength=tally.n)
        return companions

    def _adjusted_ratio(self, arrays: dict[str, np.ndarray]) -> float:
        """Return the highest figure over the lowest, of the adjusted means or of the responses.

        The larger counts. Saturday's mean is much like Monday's, and in any one hour it is not.
        """
        family, target, views = self.sample.family, self.sample.encoder.target, self.views
        figures = family.in_units(arrays["adjusted"])
        errors = family.in_units(arrays["adjusted"] + arrays["adjusted_error"]) - figures
        squares = np.sum(views.vectors["pattern"] ** 2 - views.noise["pattern"] ** 2, axis=1)
        gap = 2 * np.sqrt(max(0.0, np.average(squares, weights=self.weights))) * target.spread
        if family.is_share or target.log:
            of_responses = np.exp(min(gap / 2 if family.is_share else gap, 10))
        else:
            of_responses = 1 + gap / max(abs(target.centre), target.spread)
        return max(self.shared.ratio(figures, errors, self.weights), float(of_responses))

    def _adjusted_arrays(self) -> dict[str, np.ndarray]:
        """Return the adjusted figures, with errors that allow for the adjustment's own."""
        arrays, moved = dict(self.adjusted.arrays), self.counterfactuals.swap.moved
        factors = np.sqrt(self.shared.tests.inflation(self.name, moved), dtype=np.float32)[:, None]
        arrays["adjusted_error"] = arrays["adjusted_error"] * factors
        arrays["measured_error"] = arrays["measured_error"].copy()
        arrays["measured_error"][:, 0] *= factors
        return arrays

    def describe(self) -> tuple[TargetFacts, TargetArrays]:
        """Return all that a run stores about the column."""
        shared, name, counts = self.shared, self.name, self.counts
        tests, dependence, encoder = shared.tests, shared.dependence, self.sample.encoder
        tally, views, swap = shared.tallies[name], self.views, self.counterfactuals.swap
        signal, association = shared.signals[name], shared.associations[name]
        fitted, figures = self.fitted_arrays(), self._adjusted_arrays()
        companions, unit = self._companions(), shared.units.get(name)
        mean_errors = np.full(self.means.shape, np.nan)
        for output, errors in tests.mean_errors(name, tests.positions[name], len(counts)).items():
            mean_errors[:, output] = errors.errors
        evidence = tests.evidence(shared.additions[name], errors.freedom)
        pairs = shared.interactions.pairs(name, tally.across, evidence.least_gap)
        if shared.shares_clusters(name):
            signal = replace(signal, z=max(signal.z, pairs.z))
            family, level = self.sample.family, figures["adjusted"][:, -1]
            reach = family.linked(level + figures["adjusted_error"][:, -1]) - family.linked(level)
            views = views.with_level_errors(np.nan_to_num(reach), counts)
        ratio = self._adjusted_ratio(figures)
        plain_ratio = shared.ratio(self.means, mean_errors, self.weights)
        facts = TargetFacts(
            width=fitted["embedding"].shape[-1],
            n_effect_axes=views.vectors["effect"].shape[1],
            n_pattern_axes=views.vectors["pattern"].shape[1],
            is_readable=signal.is_significant,
            signal=signal.strength(ratio),
            signal_z=signal.z,
            association=association.strength(plain_ratio),
            association_z=association.z,
            association_share=association.share,
            ratio=_rounded(ratio),
            plain_ratio=_rounded(plain_ratio),
            clustering=unit.clustering if unit else None,
            stability=views.stability,
            replication=views.replication if signal.is_significant else dict.fromkeys(VIEWS),
            determines=dependence.determines[name],
            owners=dependence.owners(name),
            same_as=dependence.twins(name),
            held_equal=tuple(other for other in shared.ranked if other in swap.held),
            carried=tuple(o for o in shared.ranked if o in swap.moved and o != name),
            explaining=self.adjusted.explaining,
            companions=tuple(companions),
            breakdowns=pairs.breakdowns,
            evidence=evidence,
            parent=next(iter(dependence.parents(name)), None),
        )
        summaries = np.array(list(companions.values()), np.float32).reshape(-1, 2, len(counts))
        cell_weights, clusters = unknown(tally.rows.shape), unknown(counts.shape)
        if encoder.target.is_weighted:
            cell_weights = tally.weights * shared.prepared.mean_weight
        if unit:
            clusters = unit.counts(shared.table, encoder.categorical[self.index])
        return facts, TargetArrays(
            **fitted,
            **views.arrays,
            **pairs.arrays,
            **figures,
            people=unknown(counts.shape),
            cell_people=unknown(tally.rows.shape),
            cell_weights=cell_weights,
            companions=summaries[:, 0].T,
            companion_rows=summaries[:, 1].T,
            mean_errors=mean_errors.astype(np.float32),
            deviations=tests.deviations(name).astype(np.float32),
            clusters=clusters,
        )
