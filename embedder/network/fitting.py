"""Drives the training process from check to check, and decides when to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

import numpy as np

from embedder.base.progress import Listener, Progress
from embedder.errors import EmbedderError
from embedder.network.process import ask_idle_worker, borrowed_worker
from embedder.network.specification import Hyperparameters, Problem, Rows
from embedder.network.weights import Weights

# On a tiny table an epoch is one step, and checking that often would cost more than training.
MIN_STEPS_PER_CHECK = 10
# The end is not known in advance, so the progress bar expects at least this many checks.
TYPICAL_CHECKS = 20
# The least gain that counts rises by `min_gain` with each so many rows seen, up to this multiple.
ROWS_TO_DOUBLE_DEMAND, MAX_DEMAND = 1_200_000, 6
# On the benchmarks' tables, no held-out loss that had climbed so far ever came back.
N_RISES, MEMORISING_LOSS = 3, 1.05
# After a table of so many cells the worker ends, because studying the table needs its gigabyte.
LARGE_CELLS = 10_000_000


class Chunks(Protocol):
    """Shuffled rows in parts that each fit in memory."""

    @property
    def sizes(self) -> Sequence[int]: ...

    def __getitem__(self, index: int) -> Rows: ...


@dataclass(frozen=True)
class FittedNetwork:
    """`weights` has the members, and then the halves if there are any."""

    weights: Weights
    curve: tuple[tuple[float, float, float], ...]
    best_epoch: float


@dataclass
class Patience:
    """Early stopping on the held-out loss, with a patience that grows with the steps taken.

    The loss often rests on a plateau before interactions are learnt, and a fixed patience would
    stop there. A loss that climbs steadily is overfitting, and then training stops at once.
    """

    recipe: Hyperparameters
    steps: int = 0
    last_gain: int = 0
    to_beat: float = math.inf
    losses: list[float] = field(default_factory=list)

    def record(self, n_steps: int, loss: float) -> None:
        self.steps += n_steps
        self.losses.append(loss)
        if loss < self.to_beat:
            self.to_beat, self.last_gain = loss * (1 - self.worthwhile_gain), self.steps

    @property
    def is_memorising(self) -> bool:
        latest = self.losses[-N_RISES - 1 :]
        is_climbing = len(latest) > N_RISES and all(a < b for a, b in pairwise(latest))
        return is_climbing and latest[-1] > MEMORISING_LOSS * min(self.losses)

    @property
    def worthwhile_gain(self) -> float:
        """The longer the wait for the next gain would be, the more that gain must bring."""
        n_rows_seen = self.steps * self.recipe.batch_size
        return self.recipe.min_gain * min(MAX_DEMAND, 1 + n_rows_seen / ROWS_TO_DOUBLE_DEMAND)

    @property
    def deadline(self) -> float:
        """The step at which training stops, if nothing more is gained."""
        if not self.recipe.stops_itself:
            return math.inf
        if self.is_memorising:
            return self.steps
        recipe = self.recipe
        return max(self.last_gain + recipe.min_steps, self.last_gain / (1 - recipe.patience))


def _steps(problem: Problem, chunks: Chunks) -> tuple[list[int], int]:
    """The steps of a pass over each chunk, and the most that come between two checks."""
    steps = [math.ceil(size / problem.recipe.batch_size) for size in chunks.sizes]
    return steps, max(*steps, MIN_STEPS_PER_CHECK)


def compile_ahead(problem: Problem, chunks: Chunks) -> None:
    """Has an idle worker take one step and forget it, which leaves the loop compiled."""
    ask_idle_worker(
        [
            ("start", (problem,)),
            ("load", (chunks[0], max(chunks.sizes))),
            ("train", (1, _steps(problem, chunks)[1])),
            ("forget", ()),
        ]
    )


def fit_network(problem: Problem, chunks: Chunks, listener: Listener) -> FittedNetwork:
    recipe, sizes = problem.recipe, chunks.sizes
    steps, most_steps = _steps(problem, chunks)
    steps_per_epoch, last_step = sum(steps), sum(steps) * recipe.max_epochs
    patience, best_loss, best_epoch = Patience(recipe), math.inf, 0.0
    progress = Progress("Starting TensorFlow", 0.0)

    def waiting() -> None:
        listener(progress)

    with borrowed_worker(stays=sum(sizes) * len(problem.counts) < LARGE_CELLS) as worker:
        worker.call("start", problem, waiting=waiting)
        progress = Progress("Compiling the network", 0.02)
        while patience.steps < min(last_step, patience.deadline):
            chunk = len(progress.curve) % len(sizes)
            if len(sizes) > 1 or not progress.curve:
                worker.call("load", chunks[chunk], max(sizes), waiting=waiting)
            n_steps = min(max(steps[chunk], MIN_STEPS_PER_CHECK), last_step - patience.steps)
            training, held_out = worker.call("train", n_steps, most_steps, waiting=waiting)
            if not np.isfinite([training, held_out]).all():
                raise EmbedderError(
                    "Training diverged: the loss is no longer a finite number. Try again with "
                    "another seed, fewer layers or a larger batch size."
                )
            patience.record(n_steps, held_out)
            epoch = patience.steps / steps_per_epoch
            if held_out < best_loss or not recipe.stops_itself:
                best_loss, best_epoch = held_out, epoch
                worker.call("keep")
            end = min(last_step, max(patience.deadline, TYPICAL_CHECKS * n_steps))
            progress = Progress(
                f"Training, epoch {math.ceil(epoch)}",
                max(progress.fraction, min(1.0, patience.steps / end)),
                (*progress.curve, (epoch, training, held_out)),
            )
            listener(progress)
        return FittedNetwork(worker.call("weights"), progress.curve, best_epoch)
