"""The entity-embedding network: an embedding look-up, a concatenation and dense layers.

This is the model of Guo and Berkhahn (2016), "Entity Embeddings of Categorical Variables",
arXiv:1604.06737. It predicts a target from one row of a table in three steps:

1. Each category, such as one store or one weekday, has a short vector of weights, called its
   embedding. The row's category in each column is replaced by that vector. This is the same as
   one-hot encoding the column and multiplying by a matrix, but far cheaper.
2. The vectors of all the categorical columns are concatenated with the row's scaled numbers.
3. Dense layers with ReLU activations turn that into the outputs, as in scikit-learn's
   `MLPRegressor`. The paper ends with a sigmoid, which is optional here.

The embeddings are learnt by gradient descent together with the dense layers. Categories that act
alike on the target therefore end up with similar vectors, and those vectors are what the maps show.

This module is the TensorFlow version, which `training_loop.py` trains. Its twin is `Weights` in
`weights.py`, which computes the same function in NumPy, so that a trained run predicts without
TensorFlow. `keras_model.py` builds it once more for export. Change all three together.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from embedder.network.specification import Architecture


def look_up(table: Any, codes: Any) -> Any:
    """Return the embedding of each code, with the shape (rows, columns, width).

    One table holds the embeddings of all columns, and `codes` are row numbers in it. This step is
    apart from `forward`, so that training can take gradients by the looked-up vectors.
    """
    return tf.gather(table, codes)


def concatenate(net: Architecture, vectors: Any) -> Any:
    """Join the first `net.widths[i]` dimensions of each column i, as (rows, sum of the widths).

    This is one gather, and its gradient is another. A slice for each column would take XLA three
    times as long to compile on a wide table.
    """
    is_used = (np.arange(net.table_width) < np.array(net.widths)[:, None]).ravel()
    used, sources = np.flatnonzero(is_used), np.cumsum(is_used) - 1

    def select(flat: Any) -> tuple[Any, Callable[[Any], Any]]:
        def gradient(by_selected: Any) -> Any:
            return tf.gather(by_selected, sources.astype("i4"), axis=1) * is_used.astype("f4")

        return tf.gather(flat, used.astype("i4"), axis=1), gradient

    return tf.custom_gradient(select)(tf.reshape(vectors, [-1, len(is_used)]))


def forward(net: Architecture, dense: list[Any], vectors: Any, numbers: Any, seed: Any) -> Any:
    """Concatenate the embeddings and the numbers, and pass them through the dense layers.

    `dense` is [kernel, bias, kernel, bias, ...]. `vectors` come from `look_up`. Dropout applies
    where a `seed` is given. The result has the shape (rows, outputs).
    """
    values = tf.concat([concatenate(net, vectors), numbers], axis=-1)
    for layer in range(len(net.layers)):
        values = tf.nn.relu(values @ dense[2 * layer] + dense[2 * layer + 1])
        if net.dropout and seed is not None:
            values = tf.nn.experimental.stateless_dropout(values, net.dropout, seed + layer)
    outputs = values @ dense[-2] + dense[-1]
    return tf.sigmoid(outputs) if net.sigmoid_output else outputs
