"""One training in progress. It lives in the child process."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
import tensorflow as tf

from embedder.network.loop import Rates, State, compiled_epoch
from embedder.network.spec import Problem, Rows
from embedder.network.weights import Weights


def capacity(size: int) -> int:
    """Round up by at most an eighth, so that tables of like size share one compiled loop."""
    grain = max(16, 2 ** (size.bit_length() - 4))
    return max(1, math.ceil(size / grain)) * grain


def padded(array: np.ndarray, length: int) -> np.ndarray:
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1))


def split_into_teams(n_members: int) -> list[list[int]]:
    """A team a core is faster than sharing each small matrix product among the cores."""
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    n_teams = next(n for n in range(min(n_cores or 1, n_members), 11) if n_members % n == 0)
    return np.arange(n_members).reshape(n_teams, -1).tolist()


class Trainer:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        net, recipe = problem.architecture, problem.recipe
        self.epoch = compiled_epoch(net)
        self.rngs = [np.random.default_rng([problem.seed, m]) for m in range(recipe.members)]
        # Each column has one more row than categories, for those that training never saw.
        self.starts = np.cumsum([0, *(len(counts) + 1 for counts in problem.counts)], dtype="i4")
        counts = np.concatenate([[], *(np.append(counts, 1) for counts in problem.counts)])
        self.rarity = padded(1 / np.maximum(counts, 1), capacity(len(counts))).astype("f4")
        self.rates = Rates(*(tf.constant(float(getattr(recipe, name))) for name in Rates._fields))
        self.teams = split_into_teams(recipe.members)
        self.states = [self._initial_state(team) for team in self.teams]
        self.held_out = [self._held_out(team) for team in self.teams]
        self.best = [state.average for state in self.states]
        self.noise = 1.0

    def load(self, rows: Rows, room: int) -> None:
        """Hold these rows as tensors. `room` is the most rows that any chunk will have."""
        self.room = capacity(room)
        self.rows = tuple(map(tf.constant, self._arrays(rows, self.room)))
        self.usable = [np.flatnonzero(~rows.left_out >> m & 1) for m in range(len(self.rngs))]

    def train(self, n_steps: int, most_steps: int) -> tuple[float, float]:
        """Returns the training loss and the held-out loss, as means over the members."""
        penalty = tf.constant(self.rarity * self.problem.recipe.embedding_penalty * self.noise)

        def train_team(index: int) -> tuple[float, float]:
            team = self.teams[index]
            order = np.stack([self._order(member, n_steps) for member in team], axis=1)
            self.states[index], training_loss, losses = self.epoch(
                self.states[index],
                self.rows,
                tf.constant(padded(order, capacity(most_steps))),
                tf.constant(n_steps),
                self.held_out[index],
                penalty,
                self.rates,
                tf.constant(self.rngs[team[0]].integers(2**31), tf.int32),
            )
            sizes = [len(self.problem.held_out[member]) for member in team]
            means = [row[:size].mean() for row, size in zip(losses.numpy(), sizes, strict=True)]
            return float(training_loss), float(np.mean(means))

        with ThreadPoolExecutor(len(self.teams)) as pool:
            training, held_out = np.mean(list(pool.map(train_team, range(len(self.teams)))), 0)
        if self.problem.architecture.objective in ("squared", "absolute"):
            # Like a prior, the penalty should weigh less where the rows are less noisy.
            self.noise = min(1.0, float(held_out))
        return float(training), float(held_out)

    def keep(self) -> None:
        self.best = [state.average for state in self.states]

    def weights(self) -> Weights:
        net = self.problem.architecture
        table, *dense = (np.concatenate(arrays) for arrays in zip(*self.best, strict=True))
        table = table.reshape(len(self.rngs), len(self.rarity), -1)
        embeddings = []
        for start, counts, width in zip(self.starts, self.problem.counts, net.widths, strict=False):
            learned = table[:, start : start + len(counts), :width]
            typical = np.average(learned, axis=1, weights=counts, keepdims=True)
            embeddings.append(np.concatenate([learned, typical], axis=1, dtype="f4"))
        biases = tuple(bias[:, 0] for bias in dense[1::2])
        return Weights(tuple(embeddings), tuple(dense[::2]), biases, net.sigmoid_output)

    def _order(self, member: int, n_steps: int) -> np.ndarray:
        usable, n_batch = self.usable[member], self.problem.recipe.batch_size
        n_passes = math.ceil(n_steps * n_batch / len(usable))
        order = np.concatenate([self.rngs[member].permutation(usable) for _ in range(n_passes)])
        return order[: n_steps * n_batch].reshape(n_steps, n_batch).astype("i4")

    def _arrays(self, rows: Rows, length: int) -> list[np.ndarray]:
        arrays = (rows.codes + self.starts[:-1], rows.numbers, rows.target)
        return [padded(array, length) for array in arrays]

    def _held_out(self, team: list[int]) -> tuple[Any, ...]:
        length = capacity(max(map(len, self.problem.held_out)))
        members = [self._arrays(self.problem.held_out[member], length) for member in team]
        return tuple(tf.constant(np.stack(arrays)) for arrays in zip(*members, strict=True))

    def _initial_state(self, team: list[int]) -> State:
        members = [self._initial_weights(self.rngs[member]) for member in team]
        weights = [tf.constant(np.concatenate(a, dtype="f4")) for a in zip(*members, strict=True)]
        zeros = [tf.constant(np.zeros(weight.shape, "f4")) for weight in weights]
        return State(weights, zeros, zeros, weights, tf.constant(0.0))

    def _initial_weights(self, rng: np.random.Generator) -> list[np.ndarray]:
        net = self.problem.architecture
        shape = (len(self.rarity), max(net.widths, default=1))
        weights = [rng.normal(0, self.problem.recipe.embedding_spread, shape)]
        for n_in, n_out in pairwise(net.layer_sizes):
            limit = math.sqrt(6 / (n_in + n_out))
            weights += [rng.uniform(-limit, limit, (1, n_in, n_out)), np.zeros((1, 1, n_out))]
        weights[-1] += self.problem.output_bias
        return weights
