"""One training in progress, inside the worker process.

A `Trainer` holds the rows and each network's state. `fitting.py` calls its methods from the parent
process.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import tensorflow as tf

from embedder.network.specification import HALF_BITS, Problem, Rows
from embedder.network.training_loop import Rates, RowTensors, State, compiled_epoch
from embedder.network.weights import Weights

# A network with half of the rows takes half of the steps, and so as many epochs as the members.
HALVES_PACE = 0.5


def tensor(values: Any, dtype: Any = None) -> tf.Tensor:
    return tf.constant(np.asarray(values, dtype))


def capacity(size: int) -> int:
    """Round an array's length up, to a multiple of 16 or by at most an eighth.

    XLA compiles for exact sizes, so padding lets similar sizes share one compiled loop.
    """
    grain = max(16, 2 ** (size.bit_length() - 4))
    return max(1, math.ceil(size / grain)) * grain


def padded(array: np.ndarray, length: int) -> np.ndarray:
    """Return the array with rows of zeros added, up to this length."""
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1))


def n_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Learner:
    """One network: a member of the ensemble, or one of the two that each learn from half the rows.

    `bit` is its bit in `Rows.left_out`. `checks` are its held-out rows, and `held_out` are the same
    rows as padded tensors. `best` is its checkpoint: the averaged weights when `keep` was last
    called.
    """

    bit: int
    rng: np.random.Generator
    checks: Rows
    held_out: RowTensors
    state: State
    best: list[Any]
    least_loss: float = math.inf

    @property
    def is_half(self) -> bool:
        return self.bit in HALF_BITS

    def keep(self) -> None:
        self.best = self.state.average


class Trainer:
    """Trains all the networks side by side. They share one compiled loop, and each uses one core.

    That is faster than sharing each small matrix product among the cores. It is also faster than
    stacking the networks, whose activations would not fit in a core's cache.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, recipe = problem, problem.recipe
        self.epoch = compiled_epoch(problem.architecture)
        # Each column has one more row than categories, for those that training never saw.
        self.starts = np.cumsum([0, *(len(counts) + 1 for counts in problem.counts)], dtype="i4")
        counts = np.concatenate([[], *(np.append(counts, 1) for counts in problem.counts)])
        # A vector is penalised once for each of its rows, so 1 / count makes that once an epoch.
        self.rarity = padded(1 / np.maximum(counts, 1), capacity(len(counts))).astype("f4")
        bits = [*range(recipe.members), *HALF_BITS[: len(problem.halves)]]
        checks = (*problem.held_out, *problem.halves)
        room = capacity(max(map(len, checks)))
        self.learners = [self._learner(*pair, room) for pair in zip(bits, checks, strict=True)]
        self.rates = tensor([getattr(recipe, name) for name in Rates._fields], "f4")
        self.threads = ThreadPoolExecutor(n_cores())
        self.loss = 1.0

    def load(self, rows: Rows, room: int) -> None:
        """Hold these rows as tensors. `room` is the most rows that any chunk will have."""
        self.rows = self._tensors(rows, capacity(room))
        self.usable = {learner.bit: rows.open_to(learner.bit) for learner in self.learners}

    def train(self, n_steps: int, most_steps: int) -> tuple[float, float]:
        """Take `n_steps` steps, and return the members' mean training loss and held-out loss.

        Batches are padded to `most_steps`, so that every call uses the same compiled loop.
        """
        recipe, family = self.problem.recipe, self.problem.family
        noise = family.dispersion(self.loss)
        penalty = tensor(self.rarity * recipe.embedding_penalty * noise, "f4")

        def train_one(learner: Learner) -> tuple[float, float]:
            learner_steps = math.ceil(n_steps * HALVES_PACE) if learner.is_half else n_steps
            order = padded(self._order(learner, learner_steps), capacity(most_steps))
            learner.state, training_loss, losses = self.epoch(
                state=learner.state,
                rows=self.rows,
                held_out=learner.held_out,
                order=tensor(order),
                n_steps=tensor(learner_steps, "i4"),
                penalty=penalty,
                rates=self.rates,
                spread=tensor(family.spread, "f4"),
                seed=tensor(learner.rng.integers(2**31), "i4"),
            )
            checks = learner.checks
            loss = float(np.average(losses.numpy()[: len(checks)], weights=checks.weight))
            # Half of the rows overfit at another step, so each half keeps its own checkpoint.
            if learner.is_half and loss < learner.least_loss:
                learner.least_loss = loss
                learner.keep()
            return float(training_loss.numpy()), loss

        losses = list(self.threads.map(train_one, self.learners))
        training, self.loss = np.mean(losses[: recipe.members], 0).tolist()
        return training, self.loss

    def keep(self) -> None:
        """Save the members' current weights as their checkpoint."""
        for learner in self.learners[: self.problem.recipe.members]:
            learner.keep()

    def weights(self) -> Weights:
        """Return the checkpoints of the members, followed by those of the split-half networks."""
        net = self.problem.architecture
        kept = ([array.numpy() for array in learner.best] for learner in self.learners)
        tables, *layers = map(np.stack, zip(*kept, strict=True))
        embeddings = []
        for start, counts, width in zip(self.starts, self.problem.counts, net.widths, strict=False):
            learned = tables[:, start : start + len(counts), :width]
            # A category that training never saw gets the mean embedding of the rows.
            typical = np.average(learned, axis=1, weights=counts, keepdims=True)
            embeddings.append(np.concatenate([learned, typical], axis=1, dtype="f4"))
        kernels, biases = tuple(layers[::2]), tuple(layers[1::2])
        return Weights(tuple(embeddings), kernels, biases, net.sigmoid_output)

    def _order(self, learner: Learner, n_steps: int) -> np.ndarray:
        """Return shuffled row numbers for each batch, with the shape (n_steps, batch_size)."""
        usable, n_batch = self.usable[learner.bit], self.problem.recipe.batch_size
        n_passes = math.ceil(n_steps * n_batch / len(usable))
        order = np.concatenate([learner.rng.permutation(usable) for _ in range(n_passes)])
        return order[: n_steps * n_batch].reshape(n_steps, n_batch).astype("i4")

    def _tensors(self, rows: Rows, length: int) -> RowTensors:
        arrays = (rows.codes + self.starts[:-1], rows.numbers, rows.target, rows.weight)
        return RowTensors(*(tensor(padded(array, length)) for array in arrays))

    def _learner(self, bit: int, checks: Rows, room: int) -> Learner:
        rng = np.random.default_rng([self.problem.seed, bit])
        weights = [tensor(array, "f4") for array in self._initial_weights(rng)]
        zeros = [tf.zeros_like(weight) for weight in weights]
        state = State(weights, zeros, zeros, weights, tensor(0, "f4"))
        return Learner(bit, rng, checks, self._tensors(checks, room), state, weights)

    def _initial_weights(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Draw [table, kernel, bias, kernel, bias, ...]. Kernels follow Glorot and Bengio 2010."""
        net = self.problem.architecture
        shape = (len(self.rarity), net.table_width)
        weights = [rng.normal(0, self.problem.recipe.embedding_spread, shape)]
        for n_in, n_out in pairwise(net.layer_sizes):
            limit = math.sqrt(6 / (n_in + n_out))
            weights += [rng.uniform(-limit, limit, (n_in, n_out)), np.zeros(n_out)]
        weights[-1] += self.problem.output_bias
        return weights
