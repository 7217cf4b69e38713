"""The whole-epoch training loop, compiled by XLA, for members stacked on a leading axis."""

from functools import lru_cache
from typing import Any, NamedTuple

import tensorflow as tf

from embedder.network.spec import Architecture

BETA1 = 0.9


class State(NamedTuple):
    """Each list is [table, kernel, bias, kernel, bias, ...].

    The table holds every column's categories for every member: (members * categories, width).
    """

    weights: list[Any]
    momentum: list[Any]
    variance: list[Any]
    average: list[Any]
    step: Any


class Rates(NamedTuple):
    """Passed as tensors, so that a change needs no new compilation."""

    rate: Any
    beta2: Any
    weight_decay: Any
    warmup_steps: Any
    averaging: Any


def forward(net: Architecture, dense: list[Any], vectors: Any, numbers: Any, seed: Any) -> Any:
    """vectors: (members, rows, columns, width). Dropout applies where a seed is given."""
    parts = [vectors[:, :, column, :width] for column, width in enumerate(net.widths)]
    values = tf.concat([*parts, numbers], axis=-1)
    for layer in range(len(net.layers)):
        values = tf.nn.relu(values @ dense[2 * layer] + dense[2 * layer + 1])
        if net.dropout and seed is not None:
            values = tf.nn.experimental.stateless_dropout(values, net.dropout, seed + layer)
    outputs = values @ dense[-2] + dense[-1]
    return tf.sigmoid(outputs) if net.sigmoid_output else outputs


def row_losses(net: Architecture, outputs: Any, target: Any) -> Any:
    if net.objective == "multiclass":
        chosen = tf.one_hot(tf.cast(target, tf.int32), net.n_outputs)
        return -tf.reduce_sum(chosen * tf.nn.log_softmax(outputs), axis=-1)
    output = outputs[..., 0]
    if net.objective == "binary":
        return tf.nn.softplus(output) - target * output
    return tf.abs(output - target) if net.objective == "absolute" else tf.square(output - target)


def adamw(state: State, gradients: list[Any], rates: Rates) -> State:
    step = state.step + 1
    rate = rates.rate * tf.minimum(1.0, step / rates.warmup_steps)
    corrected = rate * tf.sqrt(1 - rates.beta2**step) / (1 - BETA1**step)
    pull = tf.minimum(1.0, rates.averaging / step)
    updated = State([], [], [], [], step)
    for weight, momentum, variance, average, gradient in zip(*state[:4], gradients, strict=True):
        momentum = BETA1 * momentum + (1 - BETA1) * gradient
        variance = rates.beta2 * variance + (1 - rates.beta2) * gradient * gradient
        weight = weight * (1 - rate * rates.weight_decay)
        weight -= corrected * momentum * tf.math.rsqrt(variance + 1e-16)
        updated.weights.append(weight)
        updated.momentum.append(momentum)
        updated.variance.append(variance)
        updated.average.append(average + pull * (weight - average))
    return updated


@lru_cache(maxsize=16)
def compiled_epoch(net: Architecture) -> Any:
    def epoch(
        state: State,
        rows: tuple[Any, Any, Any],
        order: Any,
        n_steps: Any,
        held_out: tuple[Any, Any, Any],
        penalty: Any,
        rates: Rates,
        seed: Any,
    ) -> tuple[State, Any, Any]:
        """Train on order[:n_steps], then score the averaged weights.

        order: (steps, members, batch) row numbers. penalty: (categories,).
        Returns the state, the mean training loss, and each held-out row's loss.
        """
        n_members, n_batch = order.shape[1:]
        member_start = tf.range(n_members)[:, None, None] * penalty.shape[0]

        def step(index: Any, state: State, total: Any) -> tuple[Any, State, Any]:
            codes, numbers, target = (tf.gather(array, order[index]) for array in rows)
            table, *dense = state.weights
            vectors = tf.gather(table, codes + member_start)
            dropout_seed = tf.stack([seed, tf.cast(state.step, tf.int32) * len(net.layers)])
            with tf.GradientTape() as tape:
                tape.watch([vectors, dense])
                outputs = forward(net, dense, vectors, numbers, dropout_seed)
                loss = tf.reduce_sum(row_losses(net, outputs, target)) / n_batch
            by_vector, *by_dense = tape.gradient(
                loss, [vectors, *dense], unconnected_gradients="zero"
            )
            by_vector += vectors * tf.gather(penalty, codes)[..., None] * (2 / n_batch)
            by_table = tf.math.unsorted_segment_sum(by_vector, codes + member_start, table.shape[0])
            return index + 1, adamw(state, [by_table, *by_dense], rates), total + loss

        _, state, total = tf.while_loop(lambda index, *_: index < n_steps, step, (0, state, 0.0))
        codes, numbers, target = held_out
        table, *dense = state.average
        outputs = forward(net, dense, tf.gather(table, codes + member_start), numbers, None)
        mean_loss = total / tf.cast(n_steps * n_members, tf.float32)
        return state, mean_loss, row_losses(net, outputs, target)

    return tf.function(epoch, jit_compile=True, autograph=False)
