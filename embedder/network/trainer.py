"""One training in progress. It lives in the child process."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
import tensorflow as tf

from embedder.network.loop import Rates, State, compiled_epoch
from embedder.network.spec import HALF_BITS, Problem, Rows
from embedder.network.weights import Weights

# Half of the steps on half of the rows is as many passes as the members make.
HALVES_PACE = 0.5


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
        self.bits = [*range(recipe.members), *HALF_BITS[: len(problem.halves)]]
        self.checks = (*problem.held_out, *problem.halves)
        self.rngs = [np.random.default_rng([problem.seed, bit]) for bit in self.bits]
        # Each column has one more row than categories, for those that training never saw.
        self.starts = np.cumsum([0, *(len(counts) + 1 for counts in problem.counts)], dtype="i4")
        counts = np.concatenate([[], *(np.append(counts, 1) for counts in problem.counts)])
        self.rarity = padded(1 / np.maximum(counts, 1), capacity(len(counts))).astype("f4")
        self.rates = Rates(*(tf.constant(float(getattr(recipe, name))) for name in Rates._fields))
        self.teams = split_into_teams(recipe.members)
        self.n_member_teams = len(self.teams)
        if problem.halves:
            # In teams of the members' own size where that can be, which share a compiled loop.
            size = 2 - len(self.teams[0]) % 2
            self.teams += (recipe.members + np.arange(2)).reshape(-1, size).tolist()
        self.states = [self._initial_state(team) for team in self.teams]
        self.held_out = [self._held_out(team) for team in self.teams]
        self.best = [state.average for state in self.states]
        self.least_loss = [math.inf] * len(self.teams)
        self.noise = 1.0

    def load(self, rows: Rows, room: int) -> None:
        """Hold these rows as tensors. `room` is the most rows that any chunk will have."""
        self.room = capacity(room)
        self.rows = tuple(map(tf.constant, self._arrays(rows, self.room)))
        self.usable = [rows.open_to(bit) for bit in self.bits]
        self.row_weights = rows.weight if np.ptp(rows.weight) else None

    def train(self, n_steps: int, most_steps: int) -> tuple[float, float]:
        """Returns the training loss and the held-out loss, as means over the members."""
        penalty = tf.constant(self.rarity * self.problem.recipe.embedding_penalty * self.noise)

        def train_team(index: int) -> tuple[float, float]:
            team, are_halves = self.teams[index], index >= self.n_member_teams
            own_steps = math.ceil(n_steps * HALVES_PACE) if are_halves else n_steps
            order = np.stack([self._order(member, own_steps) for member in team], axis=1)
            self.states[index], training_loss, losses = self.epoch(
                self.states[index],
                self.rows,
                tf.constant(padded(order, capacity(most_steps))),
                tf.constant(own_steps),
                self.held_out[index],
                penalty,
                self.rates,
                tf.constant(self.rngs[team[0]].integers(2**31), tf.int32),
            )
            checks = [self.checks[member] for member in team]
            means = [
                np.average(row[: len(rows)], weights=rows.weight)
                for row, rows in zip(losses.numpy(), checks, strict=True)
            ]
            loss = float(np.mean(means))
            # With half of the rows the best point is another, so the halves keep their own.
            if are_halves and loss < self.least_loss[index]:
                self.least_loss[index], self.best[index] = loss, self.states[index].average
            return float(training_loss), loss

        with ThreadPoolExecutor(len(self.teams)) as pool:
            losses = list(pool.map(train_team, range(len(self.teams))))
        training, held_out = np.mean(losses[: self.n_member_teams], 0)
        if self.problem.architecture.objective in ("squared", "absolute"):
            # Like a prior, the penalty should weigh less where the rows are less noisy.
            self.noise = min(1.0, float(held_out))
        return float(training), float(held_out)

    def keep(self) -> None:
        n = self.n_member_teams
        self.best[:n] = [state.average for state in self.states[:n]]

    def weights(self) -> Weights:
        """The members, and then the halves."""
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
        if self.row_weights is not None:
            # Drawing rows in proportion to their weights leaves the compiled loop as it is.
            chances = self.row_weights[usable].astype(np.float64)
            drawn = self.rngs[member].choice(usable, (n_steps, n_batch), p=chances / chances.sum())
            return drawn.astype("i4")
        n_passes = math.ceil(n_steps * n_batch / len(usable))
        order = np.concatenate([self.rngs[member].permutation(usable) for _ in range(n_passes)])
        return order[: n_steps * n_batch].reshape(n_steps, n_batch).astype("i4")

    def _arrays(self, rows: Rows, length: int) -> list[np.ndarray]:
        arrays = (rows.codes + self.starts[:-1], rows.numbers, rows.target)
        return [padded(array, length) for array in arrays]

    def _held_out(self, team: list[int]) -> tuple[Any, ...]:
        length = capacity(max(map(len, self.checks)))
        members = [self._arrays(self.checks[member], length) for member in team]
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
