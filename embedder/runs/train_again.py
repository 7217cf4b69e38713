"""What a user is told when a run from an earlier release lacks a measurement.

A run holds no rows, so only training it again can supply what it did not measure.
"""

from typing import Literal

Lacking = Literal[
    "significance tests",
    "test of changes",
    "replication",
    "vector errors",
    "intervals",
    "cell figures",
    "nested effects",
    "means",
    "profiles",
    "bands",
]

TRAIN_AGAIN: dict[Lacking, str] = {
    "significance tests": (
        "This run did not test how categories differ. Train it again to learn that."
    ),
    "test of changes": (
        "Train both runs again to test which categories changed: one predates that test."
    ),
    "replication": "Train again to learn whether other rows would draw the same map.",
    "vector errors": (
        "Train again to learn how sure these are: this run did not measure its errors."
    ),
    "profiles": "Train again for one, with other columns beside it.",
    "bands": "An older run has none, nor has a number with one value or, in a copy, a tiny band.",
    "intervals": "Train again for ranges.",
    "cell figures": (
        "Train again to see the actual figures too, and where the table has no such rows."
    ),
    "nested effects": (
        "This map and its adjusted figures show only the part that the network happened to give "
        "it. Train again for figures that agree with the table."
    ),
    # This one is the text of a `Remedy`, which adds the option to use and the full stop.
    "means": "This run is too old to give means, so train again and ask for them",
}
