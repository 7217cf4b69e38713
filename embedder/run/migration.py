"""Brings a run of an earlier format up to the current one, a step at a time.

A run holds no rows, so what its format did not measure cannot be made up: it is left as None, and
`trained_format` goes on saying which arrays there are.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from embedder.encoding.target import Target
from embedder.run.manifest import FORMAT_VERSION, VIEWS

Description = dict[str, Any]


def _beat_guessing_in_format_1(run: Description) -> bool:
    """Without rows to test on: by a margin, and with some column to show for it."""
    metrics, baseline = run["scores"]["metrics"], run["scores"]["baseline"]
    names = metrics.keys() & {"rmse", "mae", "log_loss"}
    has_cause = max(run["importance"].values()) >= 0.05 or any(
        facts["signal"] != "none" for facts in run["columns"]
    )
    return has_cause and any(metrics[name] < 0.99 * baseline[name] for name in names)


def _to_format_2(run: Description) -> Description:
    names = [column["name"] for column in run["encoder"]["categorical"]]
    determined = {n: facts["determines"] for n, facts in zip(names, run["columns"], strict=True)}
    ranked = sorted(run["importance"], key=lambda name: -run["importance"][name])
    unmeasured = ("signal_z", "association", "association_z", "association_share", "size")
    columns = [
        facts
        | dict.fromkeys(unmeasured)
        | dict.fromkeys(("same_as", "repeats", "explaining"), ())
        | {
            "replication": dict.fromkeys(VIEWS),
            "owners": [other for other in names if name in determined[other]],
            "carried": determined[name],
            "held_equal": [other for other in ranked if other not in (name, *determined[name])],
        }
        for name, facts in zip(names, run["columns"], strict=True)
    ]
    scores = run["scores"] | {"beats_guessing": _beat_guessing_in_format_1(run)}
    uncorrected = {"network_share": 1.0, "combinations": ()}
    return (
        run | uncorrected | {"format": 2, "trained_format": 1, "columns": columns, "scores": scores}
    )


STEPS: dict[int, Callable[[Description], Description]] = {1: _to_format_2}


def upgraded(run: Description) -> Description:
    while run["format"] < FORMAT_VERSION:
        run = STEPS[run["format"]](run)
    return run


def format_1_figures(target: Target, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A column's adjusted figures, whose errors are unknown."""
    level = arrays["level"]
    return {"adjusted": target.levels(level), "adjusted_error": np.full(level.shape, np.nan)}


def format_1_cells(
    target: Target, arrays: Mapping[str, np.ndarray], levels: slice
) -> dict[str, np.ndarray]:
    """Its cells at these levels, from the linear fit that it stored. Their rows are unknown."""
    effect = arrays["effect"]
    design = np.column_stack([effect, np.ones(len(effect))])
    adjusted = target.levels(np.tensordot(design, arrays["breakdown"][:, levels], 1))
    unknown = np.full(adjusted.shape, np.nan)
    return {"cell_rows": unknown[..., 0], "cell_means": unknown, "cell_adjusted": adjusted}
