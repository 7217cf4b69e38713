"""A run is the stored result of one training, in one file. Using it needs NumPy, not TensorFlow.

`StoredRun` and `Column` have labels, profiles and vectors. Code that needs the model of a target
asks for a `TargetRun` or a `TargetColumn`.

`file` reads and writes the file, `manifest` (with `facts` and `scores`) and `arrays` declare its
contents, and `migration` opens older formats. `prediction` and `features` apply a run to new rows.
`library` is the folder of a user's runs, and `privacy` decides what a shared copy hides.
"""

from embedder.runs.basket_column import BasketColumn
from embedder.runs.column import Column
from embedder.runs.facts import DEFAULT_VIEW, VIEWS, View
from embedder.runs.run import StoredRun, TargetRun
from embedder.runs.target_column import TargetColumn

__all__ = [
    "DEFAULT_VIEW",
    "VIEWS",
    "BasketColumn",
    "Column",
    "StoredRun",
    "TargetColumn",
    "TargetRun",
    "View",
]
