"""One epoch of the compiled loop, beside Keras's `Model.fit` and this machine's matrix rate."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from benchmarks.printing import print_header, print_row
from benchmarks.tasks import TASKS
from embedder.network.spec import Problem, Rows
from embedder.network.trainer import Trainer, n_cores
from embedder.progress import ignore_progress
from embedder.reading import read_table
from embedder.roles import assign_roles
from embedder.settings import Settings
from embedder.training.preparation import prepare
from embedder.training.table import TrainingTable

SQUARE = 3072


def seconds(work: Callable[[], Any], n_times: int = 5) -> float:
    """The median, after a first call that compiles."""
    work()
    times = []
    for _ in range(n_times):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def encoded(name: str) -> tuple[Problem, Rows]:
    task = TASKS[name]
    table = read_table(task.table())
    roles = assign_roles(table, task.target, categorical=task.categorical, numeric=task.numeric)
    prepared = prepare(TrainingTable.in_memory(table), roles, Settings(), ignore_progress)
    return prepared.problem, prepared.chunks[0]


def n_steps(problem: Problem, rows: Rows) -> int:
    return len(rows) // problem.recipe.batch_size


def our_epoch(problem: Problem, rows: Rows) -> Callable[[], Any]:
    trainer, steps = Trainer(problem), n_steps(problem, rows)
    trainer.load(rows, len(rows))
    return lambda: trainer.train(steps, steps)


def keras_epoch(problem: Problem, rows: Rows) -> Callable[[], Any]:
    """As many members of the same shape, as branches of one model."""
    net, recipe = problem.architecture, problem.recipe
    inputs = [keras.Input((), dtype="int32") for _ in net.widths]
    numbers = [keras.Input((net.n_numbers,))] if net.n_numbers else []
    outputs = []
    for _ in range(recipe.members):
        columns = zip(inputs, problem.counts, net.widths, strict=True)
        vectors = [keras.layers.Embedding(len(n) + 1, width)(codes) for codes, n, width in columns]
        values = keras.layers.Concatenate()(vectors + numbers)
        for n_units in net.layers:
            values = keras.layers.Dense(n_units, "relu")(values)
        outputs.append(keras.layers.Dense(1)(values))
    model = keras.Model(inputs + numbers, keras.layers.Concatenate()(outputs))
    model.compile(keras.optimizers.AdamW(recipe.rate, recipe.weight_decay), "mse")
    target = np.repeat(rows.target[:, None], recipe.members, axis=1)
    features = [*rows.codes.T, *[rows.numbers] * len(numbers)]
    return lambda: model.fit(features, target, recipe.batch_size, verbose=0)


def products_alone(problem: Problem, rows: Rows) -> Callable[[], Any]:
    """An epoch's forward and backward matrix products and nothing else, on the same threads."""
    members, sizes = range(problem.recipe.members), problem.architecture.layer_sizes
    start = tf.zeros((problem.recipe.batch_size, sizes[0]))
    kernels = [tf.zeros(shape) for shape in pairwise(sizes)]

    def step(inputs: Any, kernels: list[Any]) -> tuple[Any, list[Any]]:
        values = [inputs]
        for kernel in kernels:
            values.append(values[-1] @ kernel)
        back, gradients = values.pop(), []
        for kernel in reversed(kernels):
            gradients.append(tf.matmul(values.pop(), back, transpose_a=True))
            back = tf.matmul(back, kernel, transpose_b=True)
        return back, gradients[::-1]

    @tf.function(jit_compile=True, autograph=False)
    def epoch(*state: Any) -> Any:
        return tf.while_loop(
            lambda *_: True, step, state, maximum_iterations=n_steps(problem, rows)
        )

    pool = ThreadPoolExecutor(n_cores())
    return lambda: list(pool.map(lambda _: epoch(start, kernels)[0].numpy(), members))


def machine_rate() -> float:
    """Operations a second on large squares, by the fastest of NumPy, TensorFlow and XLA."""
    square = np.ones((SQUARE, SQUARE), np.float32)
    tensor, compiled = tf.constant(square), tf.function(tf.matmul, jit_compile=True)
    ways = (
        lambda: square @ square,
        lambda: tf.matmul(tensor, tensor).numpy(),
        lambda: compiled(tensor, tensor).numpy(),
    )
    return 2 * SQUARE**3 / min(map(seconds, ways))


def main() -> None:
    print_header("Seconds an epoch", "Embedder", "Model.fit", "Ratio")
    for name in ("bikes", "diamonds", "flights"):
        problem, rows = encoded(name)
        ours, theirs = seconds(our_epoch(problem, rows)), seconds(keras_epoch(problem, rows), 3)
        title = f"{name}, batches of {problem.recipe.batch_size:,}"
        print_row(title, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}×")

    best_rate = machine_rate()
    problem, rows = encoded("flights")
    n_weights = sum(n_in * n_out for n_in, n_out in pairwise(problem.architecture.layer_sizes))
    n_operations = 6 * n_weights * len(rows) * problem.recipe.members
    epoch = our_epoch(problem, rows)
    whole, products = seconds(epoch), seconds(products_alone(problem, rows))
    cpu_before, before = time.process_time(), time.perf_counter()
    epoch()
    n_busy = (time.process_time() - cpu_before) / (time.perf_counter() - before)
    ideal = n_operations / best_rate
    print_header("Where an epoch on flights goes", "Share")
    print_row(
        f"Its products, at the machine's {best_rate / 1e9:.0f} GFLOP/s", f"{ideal / whole:.0%}"
    )
    print_row("Lost because those products are small", f"{(products - ideal) / whole:.0%}")
    print_row("Look-ups, activations, AdamW, shuffling, scoring", f"{1 - products / whole:.0%}")
    print(
        f"\nThe loop reaches {n_operations / whole / 1e9:.0f} GFLOP/s on {n_busy:.1f} busy cores."
    )


if __name__ == "__main__":
    main()
