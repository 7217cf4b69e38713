"""Predicts the same rows with one category after another swapped into them.

These predictions are individual conditional expectations (Goldstein et al. 2015). The views and the
adjusted means are both made from them.
"""

import numpy as np

from embedder.network.specification import HALF_BITS
from embedder.network.weights import BLOCK_ROWS
from embedder.stats.weighted import averages
from embedder.training.diagnostics.dependence import MIN_FITTING_SHARE, Swap
from embedder.training.diagnostics.sample import DiagnosticSample, in_turns
from embedder.training.threads import in_threads

MIN_CARRYING_ROWS = 40_000
N_SWEEPS = 40


class Counterfactuals:
    """The networks' predictions under swaps of one column's categories.

    A category brings along the average of its own rows in each column that moves with it. So a
    store takes its state along, and a type of store stands for its stores. The prediction for an
    average is not the average prediction, so each category is then corrected on its own rows.
    `rows` are those rows, and `carried` their levels as the members predict them in a swap.
    """

    def __init__(self, sample: DiagnosticSample, swap: Swap) -> None:
        self.sample, self.swap, self.n = sample, swap, sample.sizes[swap.name]
        self.rows = sample.enough_for(swap.name, MIN_CARRYING_ROWS if swap.loose else len(sample))
        self.codes = sample.bins[swap.name][self.rows]
        self.row_weights = sample.row_weights[self.rows]
        self._moved = sample.inputs_of(swap.moved)
        networks = range(sample.weights.n_members)
        self._carriers = in_threads(self._carriers_of, networks)
        self._corrections = np.zeros((len(networks), self.n, sample.family.n_outputs), np.float32)
        self.carried = sample.fitted[self.rows]
        if swap.loose:
            self._correct()

    def responses(self, network: int, categories: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the outputs for each category in each row: (n_categories, n_rows, n_outputs)."""
        weights, reference = self.sample.weights, self.sample.rows[rows]
        kernel = weights.kernels[0][network]
        fixed = weights.inputs(network, reference.codes, reference.numbers) * ~self._moved
        base = fixed @ kernel + weights.biases[0][network]
        shift = self._carriers[network][categories] @ kernel[self._moved]
        step = max(1, BLOCK_ROWS // len(base))
        blocks = [
            weights.finish(
                network, (shift[start : start + step, None] + base).reshape(-1, base.shape[1])
            )
            for start in range(0, len(shift), step)
        ]
        outputs = np.concatenate(blocks).reshape(len(shift), len(base), -1)
        outputs += self._corrections[network, categories, None]
        if weights.n_outputs > 1:
            # Adding one amount to every class's log-odds changes nothing.
            outputs -= outputs.mean(axis=-1, keepdims=True)
        if not self.swap.gaps:
            return outputs
        sample = self.sample
        real = sample.outputs_of(network) if sample.stands_alone(network) else sample.outputs
        own_outputs = np.nan_to_num(self._mean_outputs(self.rows, real[self.rows]))
        return _with_gaps_filled(outputs, self._fits(categories, rows), own_outputs[categories])

    def comparable(self, rows: np.ndarray) -> np.ndarray:
        """Mark the categories that fit enough of these rows to have an adjusted mean."""
        return self._fits(np.arange(self.n), rows).mean(axis=1) >= MIN_FITTING_SHARE

    def _fits(self, categories: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Mark the pairs of a category and a row that form a combination which can occur."""
        fits = np.ones((len(categories), len(rows)), bool)
        for other, gaps in self.swap.gaps.items():
            fits &= (~gaps[categories]).take(self.sample.bins[other][rows], axis=1)
        return fits

    def _seen_by(self, network: int) -> np.ndarray:
        """Return the rows that a network may use.

        A half uses its own rows only, so that the halves differ as two samples would.
        """
        half = network - self.sample.n_members
        return self.sample.rows[self.rows].open_to(network if half < 0 else HALF_BITS[half])

    def _carriers_of(self, network: int) -> np.ndarray:
        """Return the first-layer inputs that each category brings along: (n, n_moved_inputs)."""
        sample, name = self.sample, self.swap.name
        embedding = sample.weights.embeddings[sample.categorical.index(name)][network, :-1]
        if self.swap.moved == (name,):
            return embedding
        rows = sample.rows[sample.enough_for(name, MIN_CARRYING_ROWS)]
        codes = self.codes[: len(rows)]
        inputs = sample.weights.inputs(network, rows.codes, rows.numbers)[:, self._moved]
        means = averages(codes, inputs, self.n, rows.weight)
        if self.swap.loose and network >= sample.n_members:
            seen = self._seen_by(network)
            own_means = averages(codes[seen], inputs[seen], self.n, rows.weight[seen])
            means = np.where(np.isnan(own_means), means, own_means)
        means = np.where(np.isnan(means), inputs.mean(axis=0), means).astype(np.float32)
        means[:, sample.inputs_of([name])[self._moved]] = embedding
        return means

    def _in_own_rows(self, network: int, which: slice | np.ndarray) -> np.ndarray:
        """Return the outputs when each row has its own category swapped into it."""
        weights, rows = self.sample.weights, self.sample.rows[which]
        inputs = weights.inputs(network, rows.codes, rows.numbers)
        inputs[:, self._moved] = self._carriers[network][self.codes[which]]
        sums = inputs @ weights.kernels[0][network] + weights.biases[0][network]
        return weights.finish(network, sums)

    def _mean_outputs(self, which: slice | np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return each category's mean level over these rows, on the link scale."""
        family, codes, weights = self.sample.family, self.codes[which], self.row_weights[which]
        return family.link(averages(codes, family.levels(outputs), self.n, weights))

    def _shortfall(
        self, which: slice | np.ndarray, real: np.ndarray, swapped: np.ndarray
    ) -> np.ndarray:
        """Return how far each category's mean under a swap falls short of its real one."""
        return np.nan_to_num(self._mean_outputs(which, real) - self._mean_outputs(which, swapped))

    def _correct(self) -> None:
        """Set the shifts that make a swap reproduce each category's mean in its own rows."""
        sample, n_members = self.sample, self.sample.n_members
        swapped = in_turns(self._in_own_rows, len(self.codes), n_members)
        shortfall = self._shortfall(self.rows, sample.outputs[self.rows], swapped)
        self._corrections[:n_members] = shortfall
        self.carried = sample.family.levels(swapped + shortfall[self.codes])

        def correct_alone(network: int) -> None:
            seen = self._seen_by(network)
            real = sample.outputs_of(network)[seen]
            swapped = self._in_own_rows(network, seen)
            self._corrections[network] = self._shortfall(seen, real, swapped)

        in_threads(correct_alone, filter(sample.stands_alone, range(sample.weights.n_members)))


def _with_gaps_filled(outputs: np.ndarray, fits: np.ndarray, own_outputs: np.ndarray) -> np.ndarray:
    """Fill in the outputs where a category does not fit a row, as its level plus the row's effect.

    Both come from a two-way additive fit, by alternating least squares, to the pairs that do fit. A
    category that fits no row stays at the level of its own rows.
    """
    weights = fits.astype(np.float32)
    by_category = np.einsum("cr,cro->co", weights, outputs)
    by_row = np.einsum("cr,cro->ro", weights, outputs)
    n_rows, n_categories = (np.maximum(weights.sum(axis=axis), 1)[:, None] for axis in (1, 0))
    row_effects = np.zeros_like(by_row)
    for _ in range(N_SWEEPS):
        levels = (by_category - weights @ row_effects) / n_rows
        row_effects = (by_row - weights.T @ levels) / n_categories
    mean_effect = row_effects.mean(axis=0)
    levels = np.where(fits.any(axis=1, keepdims=True), levels + mean_effect, own_outputs).astype(
        np.float32
    )
    return np.where(fits[..., None], outputs, levels[:, None] + (row_effects - mean_effect))
