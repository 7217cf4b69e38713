"""Train the network, with early stopping.

The steps themselves run in the worker process. This module asks for about an epoch at a time,
checks the held-out loss after each, reports progress, and decides when to stop.
"""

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
# The smallest improvement that counts grows by `min_gain` each time that this many rows have been
# seen, up to this multiple of `min_gain`.
ROWS_TO_DOUBLE_DEMAND, MAX_DEMAND = 1_200_000, 6
# In the benchmarks, a held-out loss never recovered once it had risen this many times in a row
# and stood at this multiple of its lowest value.
N_RISES, OVERFITTING_LOSS = 3, 1.05
# The worker ends after a table of this many cells, because the diagnostics need its gigabyte.
LARGE_CELLS = 10_000_000


class Chunks(Protocol):
    """The shuffled training rows, in parts that each fit in memory."""

    @property
    def sizes(self) -> Sequence[int]: ...

    def __getitem__(self, index: int) -> Rows: ...


@dataclass(frozen=True)
class FittedNetwork:
    """The result of training.

    `weights` holds the ensemble's members, followed by the two split-half networks if there are
    any. `curve` holds (epoch, training loss, held-out loss) for each check.
    """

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
        """Record the held-out loss after `n_steps` further steps."""
        self.steps += n_steps
        self.losses.append(loss)
        if loss < self.to_beat:
            self.to_beat, self.last_gain = loss * (1 - self.worthwhile_gain), self.steps

    @property
    def is_overfitting(self) -> bool:
        """Whether the held-out loss is rising steadily and lies well above its lowest value."""
        latest = self.losses[-N_RISES - 1 :]
        is_climbing = len(latest) > N_RISES and all(a < b for a, b in pairwise(latest))
        return is_climbing and latest[-1] > OVERFITTING_LOSS * min(self.losses)

    @property
    def worthwhile_gain(self) -> float:
        """The relative fall in the loss that counts as an improvement.

        It grows as training goes on, because the wait for the next improvement grows too.
        """
        n_rows_seen = self.steps * self.recipe.batch_size
        return self.recipe.min_gain * min(MAX_DEMAND, 1 + n_rows_seen / ROWS_TO_DOUBLE_DEMAND)

    @property
    def deadline(self) -> float:
        """The step at which training stops, unless the loss improves again."""
        if not self.recipe.stops_itself:
            return math.inf
        if self.is_overfitting:
            return self.steps
        recipe = self.recipe
        return max(self.last_gain + recipe.min_steps, self.last_gain / (1 - recipe.patience))


def _steps_per_chunk(problem: Problem, chunks: Chunks) -> tuple[list[int], int]:
    """Return the steps in one pass over each chunk, and the most steps between two checks."""
    steps = [math.ceil(size / problem.recipe.batch_size) for size in chunks.sizes]
    return steps, max(*steps, MIN_STEPS_PER_CHECK)


def compile_ahead(problem: Problem, chunks: Chunks) -> None:
    """Precompile the training loop, by having an idle worker take one step and discard it."""
    ask_idle_worker(
        [
            ("start", (problem,)),
            ("load", (chunks[0], max(chunks.sizes))),
            ("train", (1, _steps_per_chunk(problem, chunks)[1])),
            ("forget", ()),
        ]
    )


def fit_network(problem: Problem, chunks: Chunks, listener: Listener) -> FittedNetwork:
    """Train all the networks, and return their weights at the best held-out loss.

    If early stopping is off, the last weights are returned. `listener` is called often, and may
    raise `Cancelled`.
    """
    recipe, sizes = problem.recipe, chunks.sizes
    steps, most_steps = _steps_per_chunk(problem, chunks)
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
