"""One network's epoch as a single loop, compiled by XLA.

A step of these small networks takes a fraction of a millisecond, which is less than Python would
spend on calling it. So look-ups, gradients, AdamW and the held-out score all run inside the loop.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import tensorflow as tf

from embedder.network.spec import Architecture, Rates

BETA1 = 0.9


class State(NamedTuple):
    """Each list is [table, kernel, bias, kernel, bias, ...].

    The table holds every column's categories, one column after another: (categories, width).
    """

    weights: list[Any]
    momentum: list[Any]
    variance: list[Any]
    average: list[Any]
    step: Any


def forward(net: Architecture, dense: list[Any], vectors: Any, numbers: Any, seed: Any) -> Any:
    """vectors: (rows, columns, width). Dropout applies where a seed is given."""
    # Slicing each column out of the whole would give each a gradient the size of the whole.
    columns = tf.unstack(vectors, len(net.widths), axis=1)
    parts = [column[:, :width] for column, width in zip(columns, net.widths, strict=True)]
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
    """Adam with decoupled decay (Loshchilov and Hutter 2019), and a running average of the weights.

    The average leans to the latest steps, as in Shamir and Zhang 2013, and needs no known end.
    """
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


def epoch(
    net: Architecture,
    name: str,
    state: State,
    rows: tuple[Any, Any, Any],
    held_out: tuple[Any, Any, Any],
    order: Any,
    n_steps: Any,
    penalty: Any,
    rates: Rates,
    seed: Any,
) -> tuple[State, Any, Any]:
    """Train on order[:n_steps], then score the averaged weights.

    order: (steps, batch) row numbers. penalty: (categories,).
    Returns the state, the mean training loss, and each held-out row's loss.
    """
    n_batch, n_categories = tf.cast(tf.shape(order)[1], tf.float32), tf.shape(penalty)[0]

    def step(index: Any, state: State, total: Any) -> tuple[Any, State, Any]:
        codes, numbers, target = (tf.gather(array, order[index]) for array in rows)
        table, *dense = state.weights
        vectors = tf.gather(table, codes)
        dropout_seed = tf.stack([seed, tf.cast(state.step, tf.int32) * len(net.layers)])
        with tf.GradientTape() as tape:
            tape.watch([vectors, dense])
            outputs = forward(net, dense, vectors, numbers, dropout_seed)
            loss = tf.reduce_sum(row_losses(net, outputs, target)) / n_batch
        by_vector, *by_dense = tape.gradient(loss, [vectors, *dense], unconnected_gradients="zero")
        by_vector += vectors * tf.gather(penalty, codes)[..., None] * (2 / n_batch)
        by_table = tf.math.unsorted_segment_sum(by_vector, codes, n_categories)
        return index + 1, adamw(state, [by_table, *by_dense], rates), total + loss

    _, state, total = tf.while_loop(
        lambda index, *_: index < n_steps, step, (0, state, 0.0), name=name
    )
    codes, numbers, target = held_out
    table, *dense = state.average
    outputs = forward(net, dense, tf.gather(table, codes), numbers, None)
    return state, total / tf.cast(n_steps, tf.float32), row_losses(net, outputs, target)


def _traced(net: Architecture, name: str) -> Any:
    def floats(*shape: int | None) -> Any:
        return tf.TensorSpec(shape, tf.float32)

    def integers(*shape: int | None) -> Any:
        return tf.TensorSpec(shape, tf.int32)

    def whole(*tensors: Any) -> Any:
        return epoch(net, name, *tensors)

    whole.__name__ = name
    weights = [floats(None, max(net.widths, default=1))]
    for n_in, n_out in pairwise(net.layer_sizes):
        weights += [floats(n_in, n_out), floats(n_out)]
    rows = (integers(None, len(net.widths)), floats(None, net.n_numbers), floats(None))
    return tf.function(whole, jit_compile=True, autograph=False).get_concrete_function(
        State(weights, weights, weights, weights, floats()),
        rows,
        rows,
        integers(None, None),
        integers(),
        floats(None),
        Rates(*(floats() for _ in Rates._fields)),
        integers(),
    )


def traced_epoch(net: Architecture, name: str) -> bytes:
    """`epoch` for any number of rows and categories, as a library of functions with it last.

    Their names have `name` in them, so that libraries from different processes do not clash.
    """
    # Tracing leaves functions behind that carry this process's call stacks. Run under the same
    # names, they would compile to code that no other process could find in the cache.
    draft = name.upper()
    traced = _traced(net, draft)
    library = traced.graph.as_graph_def().library
    library.function.append(traced.function_def)
    return library.SerializeToString().replace(draft.encode(), name.encode())
