"""One training in progress. It lives in the child process."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from embedder.network.runtime import compiled_epoch, tensor
from embedder.network.spec import HALF_BITS, Problem, Rates, Rows
from embedder.network.weights import Weights

# Half of the steps on half of the rows is as many passes as the members make.
HALVES_PACE = 0.5


def capacity(size: int) -> int:
    """Round up by at most an eighth, so that tables of like size share one compiled loop."""
    grain = max(16, 2 ** (size.bit_length() - 4))
    return max(1, math.ceil(size / grain)) * grain


def padded(array: np.ndarray, length: int) -> np.ndarray:
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1))


def n_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Learner:
    """A member or a half. `bit` is its own in `Rows.left_out`, and `best` its kept weights.

    `state` is the loop's, flattened: weights, momenta, variances, averaged weights, and the step.
    """

    bit: int
    rng: np.random.Generator
    checks: Rows
    held_out: tuple[Any, ...]
    state: list[Any]
    best: list[Any]
    least_loss: float = math.inf

    @property
    def is_half(self) -> bool:
        return self.bit in HALF_BITS

    def keep(self) -> None:
        self.best = self.state[-1 - len(self.best) : -1]


class Trainer:
    """All networks share one compiled loop, and each runs it whole on one core.

    That is faster than sharing each small matrix product among the cores, and than stacking the
    networks, whose activations then no longer fit in a core's cache.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, recipe = problem, problem.recipe
        self.epoch = compiled_epoch(problem.architecture)
        # Each column has one more row than categories, for those that training never saw.
        self.starts = np.cumsum([0, *(len(counts) + 1 for counts in problem.counts)], dtype="i4")
        counts = np.concatenate([[], *(np.append(counts, 1) for counts in problem.counts)])
        self.rarity = padded(1 / np.maximum(counts, 1), capacity(len(counts))).astype("f4")
        bits = [*range(recipe.members), *HALF_BITS[: len(problem.halves)]]
        checks = (*problem.held_out, *problem.halves)
        room = capacity(max(map(len, checks)))
        self.learners = [self._learner(*own, room) for own in zip(bits, checks, strict=True)]
        self.loss = 1.0

    def load(self, rows: Rows, room: int) -> None:
        """Hold these rows as tensors. `room` is the most rows that any chunk will have."""
        self.rows = self._tensors(rows, capacity(room))
        self.usable = {learner.bit: rows.open_to(learner.bit) for learner in self.learners}
        self.row_weights = rows.weight if np.ptp(rows.weight) else None

    def train(self, n_steps: int, most_steps: int) -> tuple[float, float]:
        """Returns the training loss and the held-out loss, as means over the members."""
        recipe, objective = self.problem.recipe, self.problem.architecture.objective
        rates = [tensor(getattr(recipe, name), "f4") for name in Rates._fields]
        # Like a prior, the penalty should weigh less where the rows are less noisy.
        noise = min(1.0, self.loss) if objective in ("squared", "absolute") else 1.0
        penalty = tensor(self.rarity * recipe.embedding_penalty * noise, "f4")

        def train_one(learner: Learner) -> tuple[float, float]:
            own_steps = math.ceil(n_steps * HALVES_PACE) if learner.is_half else n_steps
            order = padded(self._order(learner, own_steps), capacity(most_steps))
            *learner.state, training_loss, losses = self.epoch(
                [
                    *learner.state,
                    *self.rows,
                    *learner.held_out,
                    tensor(order),
                    tensor(own_steps, "i4"),
                    penalty,
                    *rates,
                    tensor(learner.rng.integers(2**31), "i4"),
                ]
            )
            checks = learner.checks
            loss = float(np.average(losses.numpy()[: len(checks)], weights=checks.weight))
            # With half of the rows the best point is another, so the halves keep their own.
            if learner.is_half and loss < learner.least_loss:
                learner.least_loss = loss
                learner.keep()
            return float(training_loss.numpy()), loss

        with ThreadPoolExecutor(n_cores()) as pool:
            losses = list(pool.map(train_one, self.learners))
        training, self.loss = np.mean(losses[: recipe.members], 0).tolist()
        return training, self.loss

    def keep(self) -> None:
        for learner in self.learners[: self.problem.recipe.members]:
            learner.keep()

    def weights(self) -> Weights:
        """The members, and then the halves."""
        net = self.problem.architecture
        kept = ([array.numpy() for array in learner.best] for learner in self.learners)
        table, *dense = map(np.stack, zip(*kept, strict=True))
        embeddings = []
        for start, counts, width in zip(self.starts, self.problem.counts, net.widths, strict=False):
            learned = table[:, start : start + len(counts), :width]
            typical = np.average(learned, axis=1, weights=counts, keepdims=True)
            embeddings.append(np.concatenate([learned, typical], axis=1, dtype="f4"))
        return Weights(tuple(embeddings), tuple(dense[::2]), tuple(dense[1::2]), net.sigmoid_output)

    def _order(self, learner: Learner, n_steps: int) -> np.ndarray:
        usable, n_batch = self.usable[learner.bit], self.problem.recipe.batch_size
        if self.row_weights is not None:
            # Drawing rows in proportion to their weights leaves the compiled loop as it is.
            chances = self.row_weights[usable].astype(np.float64)
            drawn = learner.rng.choice(usable, (n_steps, n_batch), p=chances / chances.sum())
            return drawn.astype("i4")
        n_passes = math.ceil(n_steps * n_batch / len(usable))
        order = np.concatenate([learner.rng.permutation(usable) for _ in range(n_passes)])
        return order[: n_steps * n_batch].reshape(n_steps, n_batch).astype("i4")

    def _tensors(self, rows: Rows, length: int) -> tuple[Any, ...]:
        arrays = (rows.codes + self.starts[:-1], rows.numbers, rows.target)
        return tuple(tensor(padded(array, length)) for array in arrays)

    def _learner(self, bit: int, checks: Rows, room: int) -> Learner:
        rng = np.random.default_rng([self.problem.seed, bit])
        weights = [tensor(array, "f4") for array in self._initial_weights(rng)]
        zeros = [tensor(np.zeros(tuple(weight.shape), "f4")) for weight in weights]
        state = [*weights, *zeros, *zeros, *weights, tensor(0, "f4")]
        return Learner(bit, rng, checks, self._tensors(checks, room), state, weights)

    def _initial_weights(self, rng: np.random.Generator) -> list[np.ndarray]:
        """The dense layers start as in Glorot and Bengio 2010."""
        net = self.problem.architecture
        shape = (len(self.rarity), max(net.widths, default=1))
        weights = [rng.normal(0, self.problem.recipe.embedding_spread, shape)]
        for n_in, n_out in pairwise(net.layer_sizes):
            limit = math.sqrt(6 / (n_in + n_out))
            weights += [rng.uniform(-limit, limit, (n_in, n_out)), np.zeros(n_out)]
        weights[-1] += self.problem.output_bias
        return weights
