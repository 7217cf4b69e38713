"""What the network predicts when one category after another is put into the same rows."""

from dataclasses import dataclass

import numpy as np

from embedder.network.spec import Rows
from embedder.network.weights import BLOCK_ROWS, Weights
from embedder.training.members import for_each_member


@dataclass(frozen=True)
class Swapper:
    """`moved` marks the first layer's inputs that change with the category.

    Those are its own, and those of the columns that it determines: a store takes its state
    along, or the swap would make rows that cannot exist. `carriers` has a row for each category.
    """

    weights: Weights
    moved: np.ndarray
    carriers: Rows

    def responses(self, categories: np.ndarray, reference: Rows) -> np.ndarray:
        """(n_members, n_categories, n_reference_rows, n_outputs)."""
        weights, carriers = self.weights, self.carriers[categories]
        step = max(1, BLOCK_ROWS // len(reference))

        def respond(member: int) -> np.ndarray:
            kernel = weights.kernels[0][member]
            fixed = weights.inputs(member, reference.codes, reference.numbers) * ~self.moved
            base = fixed @ kernel + weights.biases[0][member]
            shift = (weights.inputs(member, carriers.codes, carriers.numbers) * self.moved) @ kernel
            blocks = [
                weights.finish(
                    member, (shift[at : at + step, None] + base).reshape(-1, base.shape[1])
                )
                for at in range(0, len(shift), step)
            ]
            return np.concatenate(blocks).reshape(len(shift), len(base), -1)

        outputs = np.stack(for_each_member(respond, weights))
        # Adding one amount to every class's log-odds changes nothing.
        return outputs - outputs.mean(axis=-1, keepdims=True) if weights.n_outputs > 1 else outputs
