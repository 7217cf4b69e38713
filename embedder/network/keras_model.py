"""Export a trained network as a Keras model that goes from raw labels and numbers to a prediction.

The model uses only Keras's built-in layers, so it loads without this package. It repeats the
encoding of `encoding/`, the network of `entity_embeddings.py` and the look-up tables' corrections.
"""

import math
import re
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from embedder.network.weights import Weights

# Scaling is done in doubles, since a number such as a timestamp loses its meaning in a float.
DOUBLE = "float64"


def keras_file(
    description: dict[str, Any], weights: Weights, tables: list[tuple[np.ndarray, np.ndarray]]
) -> bytes:
    """Return the bytes of a .keras file.

    `description` is the description of inputs and target that is exported beside the file. `tables`
    holds the keys and the shifts for each of its combinations of inputs.
    """
    categorical, numeric = description["categorical"], description["numeric"]
    for part in categorical + numeric:
        _reserve_name(part["input"])
    inputs = {
        part["input"]: keras.Input((1,), dtype=dtype, name=part["input"])
        for parts, dtype in ((categorical, "string"), (numeric, DOUBLE))
        for part in parts
    }
    features, digits = [], {}
    for column, table in zip(_in_role(categorical, "feature"), weights.embeddings, strict=True):
        vectors, digits[column["input"]] = _embedded(inputs[column["input"]], column, table)
        features.append(vectors)
    for scale in _in_role(numeric, "feature"):
        scaled = _scaled(inputs[scale["input"]], scale, description["largest"])
        features.append(layers.RepeatVector(weights.n_members)(scaled))
        digits[scale["input"]] = scaled[:, :1]
    mean = _ensemble_mean(layers.Concatenate()(features), weights)
    if tables:
        mean = _corrected(mean, description, digits, tables)
    prediction = _unscaled(mean, description["target"], description["largest"])
    for exposure in _in_role(numeric, "exposure"):
        prediction = _as_total(prediction, inputs[exposure["input"]])
    for rule in description["fixed"]:
        is_fixed = ops.greater(_string_lookup(rule["labels"])(inputs[rule["input"]]), 0)
        prediction = ops.where(is_fixed, _constant(rule["prediction"], is_fixed), prediction)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.keras")
        keras.Model(inputs, prediction, name="embedder").save(path)
        return path.read_bytes()


def _in_role(parts: list[dict[str, Any]], role: str) -> list[dict[str, Any]]:
    return [part for part in parts if part["role"] == role]


def _as_total(rate: Any, exposure: Any) -> Any:
    """Multiply a rate by its exposure. A blank or negative exposure gives NaN."""
    is_valid = ops.logical_and(ops.isfinite(exposure), ops.greater_equal(exposure, 0.0))
    exposure = ops.where(is_valid, exposure, _constant(math.nan, is_valid))
    return layers.Multiply(dtype=DOUBLE)([rate, exposure])


def _constant(value: float, flags: Any) -> Any:
    """Return `value` as a double, once for each flag. Keras rounds a plain number to a float."""
    return _affine(ops.cast(flags, DOUBLE), [[0.0]], [value])


def _string_lookup(vocabulary: list[str], name: str | None = None) -> Any:
    """Return a layer that gives a label's position, counted from 1, or 0 if it is not listed."""
    unknown = "[UNK]"
    while unknown in vocabulary:
        unknown += "?"
    return layers.StringLookup(vocabulary=vocabulary, oov_token=unknown, name=name)


def _reserve_name(name: str) -> None:
    """Keep Keras from giving this name to a layer.

    Keras calls its layers dense, dense_1 and so on, and a column may have just such a name.
    """
    numbered = re.fullmatch(r"(.+)_([0-9]{1,5})", name)
    stem, number = numbered.groups() if numbered else (name, "0")
    for _ in range(int(number) + 1):
        keras.backend.get_uid(stem)


def _embedded(labels: Any, column: dict[str, Any], table: np.ndarray) -> tuple[Any, Any]:
    """Return the labels' vectors, (batch, n_members, width), and the run's codes, (batch, 1).

    Row 0 of the Embedding layer is for a label that is not listed.
    """
    n_members, n_rows, width = table.shape
    aliases, name = column["stand_ins"] | column["spellings"], column["input"]
    places = _string_lookup([*column["vocabulary"], *aliases], f"{name}.lookup")(labels)
    unseen = n_rows - 1 if column["unseen_like"] is None else column["unseen_like"]
    codes = np.array([unseen, *range(n_rows - 1), *aliases.values()])
    matrix = np.hstack(list(table))[codes]
    embedding = layers.Embedding(*matrix.shape, weights=matrix, name=f"{name}.embedding")
    vectors = layers.Reshape((n_members, width))(embedding(places))
    return vectors, _gather_rows(places, codes[:, None])


def _scaled(values: Any, scale: dict[str, Any], largest: float) -> Any:
    """Encode a number as `NumberScale.encode` does, with the shape (batch, 2 or 3).

    The features are the standardised and softly clipped value, its quantile and, if the column had
    blanks, whether it is blank.
    """
    present = ops.isfinite(values)
    fill = _constant(scale["fill"], present)
    values = ops.clip(ops.where(present, values, fill), -largest, largest)
    spread = scale["spread"]
    standard = _affine(values, [[1 / spread]], [-scale["centre"] / spread])
    stretch = _affine(ops.square(standard), [[scale["soft_limit"] ** -2]], [1.0])
    # Interpolation between knots is a sum of ramps, one for each gap.
    knots, levels = np.array(scale["knots"]), np.array(scale["levels"])
    gaps, rises = (np.diff(knots), np.diff(levels)) if len(knots) > 1 else (np.ones(1), np.zeros(1))
    ramps = ops.clip(_affine(values, [1 / gaps], -knots[: len(gaps)] / gaps), 0.0, 1.0)
    features = [standard / ops.sqrt(stretch), _affine(ramps, rises[:, None], levels[:1])]
    if scale["flags_blanks"]:
        features.append(ops.logical_not(present))
    return ops.concatenate([ops.cast(feature, "float32") for feature in features], axis=1)


def _ensemble_mean(features: Any, weights: Weights) -> Any:
    """Apply every member's dense layers, and average the outputs. Members lie on axis 1."""
    last = "sigmoid" if weights.sigmoid_output else None
    activations = [*["relu"] * (len(weights.kernels) - 1), last]
    for kernel, bias, activation in zip(weights.kernels, weights.biases, activations, strict=True):
        dense = layers.EinsumDense("bmi,mio->bmo", bias.shape, activation, bias_axes="mo")
        features = dense(features)
        dense.set_weights([kernel, bias])
    return layers.GlobalAveragePooling1D()(features)


def _corrected(
    mean: Any,
    description: dict[str, Any],
    digits: dict[str, Any],
    tables: list[tuple[np.ndarray, np.ndarray]],
) -> Any:
    """Add the look-up tables' shifts to the network's output, as `Corrections.applied` does.

    `digits` holds each categorical input's codes and each numeric input's standardised value.
    """
    n_outputs = mean.shape[-1]
    parts, constant = [], np.zeros(n_outputs)
    for combination, (keys, shifts) in zip(description["combinations"], tables, strict=True):
        if not (radices := combination["radices"]):
            constant += shifts[0]
            continue
        key_digits = [digits[name] for name in combination["categorical"]]
        for name, edges in combination["edges"].items():
            key_digits.append(ops.cast(layers.Discretization(list(edges))(digits[name]), DOUBLE))
        strides = [[float(math.prod(radices[index + 1 :]))] for index in range(len(radices))]
        key = _affine(layers.Concatenate(dtype=DOUBLE)(key_digits), strides, [0.0])
        # No key is negative, so none is taken for the token that stands for an unknown one.
        places = layers.IntegerLookup(vocabulary=keys.astype(np.int64))(ops.cast(key, "int64"))
        parts.append(_gather_rows(places, np.vstack([np.zeros(n_outputs), shifts])))
    network_part = _affine(mean, description["network_share"] * np.eye(n_outputs), constant)
    return layers.Add(dtype=DOUBLE)([network_part, *parts])


def _gather_rows(places: Any, rows: np.ndarray) -> Any:
    """Return the `rows` at these positions.

    The look-up is a nested model, so that the only top-level Embedding layers are the columns'.
    """
    table = layers.Embedding(
        *rows.shape, weights=rows.astype(DOUBLE), dtype=DOUBLE, trainable=False
    )
    place = keras.Input((1,), dtype="int64")
    return keras.Model(place, layers.Flatten(dtype=DOUBLE)(table(place)))(places)


def _unscaled(mean: Any, target: dict[str, Any], largest: float) -> Any:
    """Turn the network's outputs into the target's units, or into class probabilities."""
    if target["task"] == "regression":
        values = _affine(mean, [[target["spread"]]], [target["centre"]])
        if not target["log"]:
            return ops.relu(values) if target["never_negative"] else values
        amounts = ops.exp(ops.minimum(values, math.log(largest)))
        return ops.relu(_affine(amounts, [[1.0]], [-target["offset"]]))
    if target["task"] == "binary":
        mean = _affine(mean, [[0.0, 1.0]], [0.0, 0.0])
    return layers.Softmax(dtype=DOUBLE)(mean)


def _affine(values: Any, kernel: Any, bias: Any) -> Any:
    """Return values @ kernel + bias, computed in doubles by a frozen Dense layer."""
    dense = layers.Dense(len(bias), dtype=DOUBLE, trainable=False)
    result = dense(values)
    dense.set_weights([np.array(kernel), np.array(bias)])
    return result
