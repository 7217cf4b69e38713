"""Trained weights, and the network's forward pass in NumPy.

This is the twin of the TensorFlow model in `entity_embeddings.py`, and must compute the same
function. With it, a stored run predicts without TensorFlow.
"""

from dataclasses import dataclass, replace

import numpy as np

from embedder.stats.links import sigmoid

# Rows are predicted in blocks so small that their hidden units stay in the processor's cache.
BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Weights:
    """The weights of all the ensemble's members, stacked on the first axis.

    `embeddings` has an array (n_members, n_categories + 1, width) for each column, whose last row
    stands for a category that training never saw. For each layer, `kernels` has an array
    (n_members, n_in, n_out) and `biases` has an array (n_members, n_out).
    """

    embeddings: tuple[np.ndarray, ...]
    kernels: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    sigmoid_output: bool = False

    @property
    def n_members(self) -> int:
        return len(self.kernels[0])

    @property
    def n_outputs(self) -> int:
        return self.kernels[-1].shape[-1]

    def first(self, n: int) -> "Weights":
        """Return the weights of the first `n` members."""
        parts = (self.embeddings, self.kernels, self.biases)
        embeddings, kernels, biases = (tuple(array[:n] for array in part) for part in parts)
        return Weights(embeddings, kernels, biases, self.sigmoid_output)

    def shifted(self, shift: float) -> "Weights":
        """Return weights that add `shift` to every output. With a sigmoid, `shift` must be 0."""
        return replace(self, biases=(*self.biases[:-1], self.biases[-1] + np.float32(shift)))

    def inputs(self, member: int, codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return each row's embeddings and numbers, concatenated as the first layer takes them."""
        vectors = [
            table[member].take(own, axis=0)
            for table, own in zip(self.embeddings, codes.T, strict=True)
        ]
        return np.hstack([*vectors, numbers])

    def finish(self, member: int, sums: np.ndarray) -> np.ndarray:
        """Return the outputs, (n_rows, n_outputs), from the first layer's sums before ReLU.

        `sums` is overwritten.
        """
        for kernel, bias in zip(self.kernels[1:], self.biases[1:], strict=True):
            # This is ReLU. NumPy's `maximum` takes four times as long against a scalar.
            sums = sums.clip(0, np.inf, out=sums) @ kernel[member]
            sums += bias[member]
        return sigmoid(sums) if self.sigmoid_output else sums

    def member_outputs(self, member: int, codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return one member's outputs, with the shape (n_rows, n_outputs)."""
        outputs = np.empty((len(codes), self.n_outputs), np.float32)
        for start in range(0, len(codes), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            sums = self.inputs(member, codes[block], numbers[block]) @ self.kernels[0][member]
            outputs[block] = self.finish(member, sums + self.biases[0][member])
        return outputs

    def outputs(self, codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return the mean of the members' outputs: the scaled target, or log-odds."""
        total = np.zeros((len(codes), self.n_outputs))
        for member in range(self.n_members):
            total += self.member_outputs(member, codes, numbers)
        return total / self.n_members
