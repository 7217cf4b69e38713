"""One epoch of training for the network in `entity_embeddings.py`, as a loop that XLA compiles.

A step of these small networks takes a fraction of a millisecond, which is less than Python would
spend on calling it. So look-ups, gradients, AdamW and the held-out score all run inside the loop.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import tensorflow as tf

from embedder.network.entity_embeddings import forward, look_up
from embedder.network.families import Operations
from embedder.network.specification import Architecture

# Adam's decay rate for the momentum.
BETA1 = 0.9


class RowTensors(NamedTuple):
    """The arrays of `Rows` as tensors. The codes are row numbers in the one embedding table."""

    codes: Any
    numbers: Any
    target: Any
    weight: Any


class Rates(NamedTuple):
    """The `Hyperparameters` that the loop takes as a tensor, so that a change compiles nothing."""

    rate: Any
    beta2: Any
    weight_decay: Any
    warmup_steps: Any
    averaging: Any


class State(NamedTuple):
    """The weights, Adam's two moments of their gradients, and the weights' running average.

    Each list is [table, kernel, bias, kernel, bias, ...]. The table has every column's embeddings,
    one column after another: (categories, width). Packing a list into one tensor would make calls
    cheaper, but the steps of wide networks far slower.
    """

    weights: list[Any]
    momentum: list[Any]
    variance: list[Any]
    average: list[Any]
    step: Any


def _cross_entropy(outputs: Any, classes: Any) -> Any:
    chosen = tf.one_hot(tf.cast(classes, tf.int32), outputs.shape[-1])
    return -tf.reduce_sum(chosen * tf.nn.log_softmax(outputs), axis=-1)


TENSORFLOW = Operations(tf.exp, tf.math.log, tf.clip_by_value, tf.nn.softplus, _cross_entropy)


def adamw(state: State, gradients: list[Any], rates: Rates) -> State:
    """Take one step of AdamW, and update the running average of the weights.

    AdamW is Adam with decoupled weight decay (Loshchilov and Hutter 2019). The average favours the
    latest steps, as in Shamir and Zhang 2013, and needs no known number of steps.
    """
    step = state.step + 1
    rate = rates.rate * tf.minimum(1.0, step / rates.warmup_steps)
    bias_corrected_rate = rate * tf.sqrt(1 - rates.beta2**step) / (1 - BETA1**step)
    latest_share = tf.minimum(1.0, rates.averaging / step)
    updated = State([], [], [], [], step)
    for weight, momentum, variance, average, gradient in zip(*state[:4], gradients, strict=True):
        momentum = BETA1 * momentum + (1 - BETA1) * gradient
        variance = rates.beta2 * variance + (1 - rates.beta2) * gradient * gradient
        weight = weight * (1 - rate * rates.weight_decay)
        weight -= bias_corrected_rate * momentum * tf.math.rsqrt(variance + 1e-16)
        updated.weights.append(weight)
        updated.momentum.append(momentum)
        updated.variance.append(variance)
        updated.average.append(average + latest_share * (weight - average))
    return updated


def epoch(
    net: Architecture,
    state: State,
    rows: RowTensors,
    held_out: RowTensors,
    order: Any,
    n_steps: Any,
    penalty: Any,
    rates: Any,
    spread: Any,
    seed: Any,
) -> tuple[State, Any, Any]:
    """Train on the batches `order[:n_steps]`, and then score the averaged weights.

    `order` holds row numbers, with the shape (steps, batch). `penalty` holds the L2 penalty on each
    category's embedding. `rates` holds the fields of `Rates` as a vector. `spread` is the family's,
    and is a tensor so that tables of any scale share one loop.

    The result is the new state, the mean training loss, and each held-out row's loss.
    """
    n_batch, n_categories = tf.cast(tf.shape(order)[1], tf.float32), tf.shape(penalty)[0]
    rates = Rates(*tf.unstack(rates))
    row_losses = partial(net.family(spread=spread).loss, ops=TENSORFLOW)

    def step(index: Any, state: State, total: Any) -> tuple[Any, State, Any]:
        batch = RowTensors(*(tf.gather(array, order[index]) for array in rows))
        table, *dense = state.weights
        vectors = look_up(table, batch.codes)
        dropout_seed = tf.stack([seed, tf.cast(state.step, tf.int32) * len(net.layers)])
        with tf.GradientTape() as tape:
            tape.watch([vectors, dense])
            outputs = forward(net, dense, vectors, batch.numbers, dropout_seed)
            loss = tf.reduce_sum(batch.weight * row_losses(outputs, batch.target)) / n_batch
        by_vector, by_dense = tape.gradient(loss, [vectors, dense], unconnected_gradients="zero")
        # Add the gradient of penalty * |vector|^2, then sum each category's rows of the batch.
        by_vector += vectors * tf.gather(penalty, batch.codes)[..., None] * (2 / n_batch)
        by_table = tf.math.unsorted_segment_sum(by_vector, batch.codes, n_categories)
        return index + 1, adamw(state, [by_table, *by_dense], rates), total + loss

    _, state, total = tf.while_loop(lambda index, *_: index < n_steps, step, (0, state, 0.0))
    table, *dense = state.average
    outputs = forward(net, dense, look_up(table, held_out.codes), held_out.numbers, None)
    return state, total / tf.cast(n_steps, tf.float32), row_losses(outputs, held_out.target)


@cache
def compiled_epoch(net: Architecture) -> Callable[..., tuple[State, Any, Any]]:
    """Return `epoch` compiled for one architecture. It takes the other arguments as tensors.

    TensorFlow traces it once, since the signature leaves the numbers of rows and categories open.
    XLA then compiles it at the first call with each set of array sizes.
    """

    def floats(*shape: int | None) -> tf.TensorSpec:
        return tf.TensorSpec(shape, tf.float32)

    def integers(*shape: int | None) -> tf.TensorSpec:
        return tf.TensorSpec(shape, tf.int32)

    weights = [floats(None, net.table_width)]
    for n_in, n_out in pairwise(net.layer_sizes):
        weights += [floats(n_in, n_out), floats(n_out)]
    inputs = integers(None, len(net.widths)), floats(None, net.n_numbers)
    rows = RowTensors(*inputs, target=floats(None), weight=floats(None))
    function = tf.function(partial(epoch, net), jit_compile=True, autograph=False)
    return function.get_concrete_function(
        state=State(weights, weights, weights, weights, floats()),
        rows=rows,
        held_out=rows,
        order=integers(None, None),
        n_steps=integers(),
        penalty=floats(None),
        rates=floats(len(Rates._fields)),
        spread=floats(),
        seed=integers(),
    )
