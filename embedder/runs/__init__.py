"""A finished training, as it is stored: one file. Look-up and prediction need NumPy only.

`StoredRun` and `Column` have labels and vectors. What needs a target asks for a `TargetRun` or a
`TargetColumn`. A run with no target is a `CooccurrenceRun`.
"""

from embedder.runs.column import Column
from embedder.runs.cooccurrence_column import BasketColumn, CooccurrenceColumn
from embedder.runs.manifest import DEFAULT_VIEW, VIEWS, View
from embedder.runs.run import CooccurrenceRun, StoredRun, TargetRun
from embedder.runs.target_column import TargetColumn

__all__ = [
    "DEFAULT_VIEW",
    "VIEWS",
    "BasketColumn",
    "Column",
    "CooccurrenceColumn",
    "CooccurrenceRun",
    "StoredRun",
    "TargetColumn",
    "TargetRun",
    "View",
]
