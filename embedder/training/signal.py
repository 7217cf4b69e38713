"""Does a column matter? Shuffle it among held-out rows, and see whether the loss rises."""

from dataclasses import dataclass

import numpy as np

from embedder.encoding.encoder import Encoder
from embedder.network.spec import Objective, Rows
from embedder.network.weights import Weights
from embedder.run.manifest import Signal
from embedder.training.members import for_each_member

# In standard errors of the rise. Three, since many columns are tested at once.
BEYOND_CHANCE = 3.0
BEYOND_DOUBT = 5.0
STRONG_RISE = 0.05
SHUFFLED_ROWS = 10_000


@dataclass(frozen=True)
class Evidence:
    """`rise` is the growth of the held-out loss, as a share of it; `z` in standard errors."""

    rise: float
    z: float

    @property
    def signal(self) -> Signal:
        if self.z < BEYOND_CHANCE:
            return "none"
        return "strong" if self.z >= BEYOND_DOUBT and self.rise >= STRONG_RISE else "weak"


def row_losses(objective: Objective, outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    outputs = outputs.astype(np.float64)
    if objective == "multiclass":
        chosen = outputs[np.arange(len(target)), target.astype(np.int64)]
        return np.logaddexp.reduce(outputs, axis=1) - chosen
    if objective == "binary":
        return np.logaddexp(0, outputs[:, 0]) - target * outputs[:, 0]
    # Squared also where training used absolute error, so that rises compare between runs.
    return (outputs[:, 0] - target) ** 2


def input_spans(encoder: Encoder, weights: Weights) -> dict[str, slice]:
    """Where each column sits among the first layer's inputs."""
    names = [column.name for column in encoder.categorical] + [s.name for s in encoder.numeric]
    sizes = [t.shape[-1] for t in weights.embeddings] + [s.n_features for s in encoder.numeric]
    ends = np.cumsum(sizes).tolist()
    return {name: slice(end - n, end) for name, n, end in zip(names, sizes, ends, strict=True)}


def weigh_columns(
    encoder: Encoder, weights: Weights, objective: Objective, held_out: list[Rows], seed: int
) -> dict[str, Evidence]:
    spans = input_spans(encoder, weights)

    def shuffle_each(member: int) -> tuple[np.ndarray, np.ndarray]:
        rows, rng = held_out[member], np.random.default_rng([seed, member])
        kernel = weights.kernels[0][member]
        inputs = weights.inputs(member, rows.codes, rows.numbers)
        sums = inputs @ kernel + weights.biases[0][member]
        before = row_losses(objective, weights.finish(member, sums.copy()), rows.target)
        n_shuffles = int(np.clip(SHUFFLED_ROWS // len(rows), 1, 8))
        rises = np.zeros((len(spans), len(rows)))
        for rise, span in zip(rises, spans.values(), strict=True):
            for _ in range(n_shuffles):
                change = inputs[rng.permutation(len(rows)), span] - inputs[:, span]
                outputs = weights.finish(member, sums + change @ kernel[span])
                rise += (row_losses(objective, outputs, rows.target) - before) / n_shuffles
        return before, rises

    before, rises = map(np.hstack, zip(*for_each_member(shuffle_each, weights), strict=True))
    errors = rises.std(axis=1, ddof=1) / np.sqrt(len(before))
    return {
        name: Evidence(float(rise / max(before.mean(), 1e-12)), float(rise / max(error, 1e-12)))
        for name, rise, error in zip(spans, rises.mean(axis=1), errors, strict=True)
    }
