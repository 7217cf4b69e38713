"""Exports a run as a Keras model, with a description of its inputs (docs/keras.md).

The model is built in a child process, so that TensorFlow is never imported into this one.
"""

import json
import re
import unicodedata
from contextlib import closing
from typing import Any

from embedder.base.limits import LARGEST
from embedder.network.encoding.categories import Categories, unused_name
from embedder.network.encoding.numbers import SOFT_LIMIT
from embedder.network.process import Worker
from embedder.runs import TargetRun
from embedder.tables.reading import Remembered, key_replacements


def keras_files(run: TargetRun) -> dict[str, bytes]:
    """Return the contents of model.keras and model.json, by name."""
    description = describe_model(run)
    with closing(Worker()) as worker:
        tables = list(zip(run.corrections.keys, run.corrections.shifts, strict=True))
        model = worker.call("keras", description, run.weights, tables)
    text = json.dumps(description, ensure_ascii=False, indent=1)
    return {"model.keras": model, "model.json": text.encode()}


def describe_model(run: TargetRun) -> dict[str, Any]:
    """Return the contents of model.json, from which the Keras model is built too."""
    encoder, target = run.manifest.encoder, run.manifest.encoder.target
    reading, learned = run.manifest.reading, [*run.columns, *(s.name for s in encoder.numeric)]
    exposure = None if run.family.is_share else target.exposure
    fixed = () if run.family.is_share else run.manifest.fixed
    # An exposure or a filter's column has an input of its own, even if the network reads it too.
    exposures = {exposure: unused_name(exposure, learned)} if exposure else {}
    filters: dict[str, str] = {}
    for column in dict.fromkeys(rule.rows.column for rule in fixed):
        filters[column] = unused_name(column, [*learned, *exposures.values(), *filters.values()])
    names = _input_names([*learned, *exposures.values(), *filters.values()])
    matching = {
        column: _label_matching(reading.keep_case, column in reading.dotted_codes, reading)
        for column in filters
    }
    return {
        "categorical": [
            {
                "input": names[column.name],
                "column": column.source,
                "date_part": column.part,
                "vocabulary": _vocabulary(column),
                "unseen_like": column.other,
                "stand_ins": column.stand_ins,
                "role": "feature",
            }
            | _label_forms(column, reading)
            for column in encoder.categorical
        ]
        + [
            {"input": names[name], "column": column, "date_part": None, "role": "filter"}
            | {"vocabulary": [r.rows.values[0] for r in fixed if r.rows.column == column]}
            | matching[column]
            for column, name in filters.items()
        ],
        "numeric": [
            {"input": names[scale.name], "column": scale.name, "soft_limit": SOFT_LIMIT}
            | scale.model_dump(exclude={"name"})
            | {"role": "feature"}
            | _number_forms(scale.name, reading)
            for scale in encoder.numeric
        ]
        + [
            {"input": names[name], "column": column, "role": "exposure"}
            | _number_forms(column, reading)
            for column, name in exposures.items()
        ],
        "missing": reading.missing,
        "fixed": [
            {
                "input": names[filters[rule.rows.column]],
                "labels": _with_key(rule.rows.values[0], matching[rule.rows.column]),
                "prediction": rule.value,
            }
            for rule in fixed
        ],
        "network_share": run.manifest.network_share,
        "combinations": [
            {
                "categorical": [names[name] for name in combination.categorical],
                "edges": {names[name]: edges for name, edges in combination.edges.items()},
                "radices": combination.radices(encoder),
            }
            for combination in run.manifest.combinations
        ],
        "target": {"column": target.name, "classes": target.class_labels}
        | target.model_dump(
            include={"task", "exposure", "log", "offset", "centre", "spread", "never_negative"}
        ),
        "largest": LARGEST,
    }


def _label_matching(keep_case: bool, keep_zeros: bool, reading: Remembered) -> dict[str, Any]:
    """Return the steps that normalise a text before it is looked up among the labels."""
    replacements = key_replacements(keep_zeros, reading.merge_punctuation)
    return {"lowercase": not keep_case, "replace": replacements}


def _with_key(label: str, matching: dict[str, Any]) -> list[str]:
    """Return the label, and its normalised form by the steps in docs/keras.md if that differs."""
    key = unicodedata.normalize("NFKC", label)
    key = key.lower() if matching["lowercase"] else key
    for pattern, replacement in matching["replace"]:
        key = re.sub(pattern, replacement, key).strip() or key.strip()
    return list(dict.fromkeys([label, key]))


def _label_forms(column: Categories, reading: Remembered) -> dict[str, Any]:
    """Describe how a categorical input is written.

    `spellings` are the other texts that the model takes for a label, with the label's code.
    """
    matching = _label_matching(column.keep_case, column.keep_zeros, reading)
    written = dict(column.code_by_spelling)
    for code, label in enumerate(column.labels):
        written |= dict.fromkeys((column.spellings or {}).get(label, ()), code)
    listed = {"", *_vocabulary(column), *column.stand_ins}
    spellings = {
        spelling: code
        for text, code in written.items()
        for spelling in _with_key(text, matching)
        if spelling not in listed
    }
    forms = matching | {"spellings": spellings}
    if column.part:
        forms["date_order"] = reading.date_order.get(column.source)
        forms["zone"] = reading.zone.get(column.source)
    return forms


def _number_forms(column: str, reading: Remembered) -> dict[str, Any]:
    """Describe how a numeric input is written: its decimal mark, and whether it is in percent."""
    magnitude = reading.magnitude.get(column)
    in_percent = magnitude is not None and magnitude.in_percent
    return {"decimal": reading.decimal.get(column, "."), "in_percent": in_percent}


def _vocabulary(column: Categories) -> list[str]:
    return ["" if code == column.blank else label for code, label in enumerate(column.labels)]


def _input_names(columns: list[str]) -> dict[str, str]:
    """Return a distinct input name for each column, in ASCII and without spaces or slashes.

    TensorFlow requires that. A name that is valid already stays as it is.
    """
    names = {name: name for name in columns if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name)}
    for position, column in enumerate(columns, start=1):
        if column not in names:
            plain = unicodedata.normalize("NFKD", column).encode("ascii", "ignore").decode()
            name = "_".join(re.findall("[A-Za-z0-9]+", plain)) or f"input_{position}"
            while name in names.values():
                name += "_"
            names[column] = name
    return names
