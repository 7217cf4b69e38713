"""Brings a run of an earlier format up to the current one, once, as it is read.

A run holds no rows, so what its format did not measure cannot be made up. It is left as None, or
as NaN in an array, and the rest of the program need not know which format a run came from.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from embedder.network.encoding.target import Target
from embedder.runs.arrays import ColumnArrays, TargetArrays, stored_name
from embedder.runs.facts import VIEWS, TargetFacts
from embedder.runs.manifest import FORMAT_VERSION, Manifest, TargetManifest

Description = dict[str, Any]
# Formats 1 and 2 took the companions of a larger table from a part of its rows.
COMPANION_ROWS = 20_000
# What stands in for the results of significance tests that were not run.
NEUTRAL_EVIDENCE = {"link": "identity", "least_gap": 1.0, "adds_at_most": None, "adds_share": 0.0}


def _beat_guessing_in_format_1(run: Description) -> bool:
    """Judge from the stored scores whether the model beat a constant guess.

    There are no rows to test on, so it must win by a margin, and some column must account for that.
    """
    metrics, baseline = run["scores"]["metrics"], run["scores"]["baseline"]
    names = metrics.keys() & {"rmse", "mae", "log_loss"}
    has_cause = max(run["importance"].values()) >= 0.05 or any(
        facts["signal"] != "none" for facts in run["columns"]
    )
    return has_cause and any(metrics[name] < 0.99 * baseline[name] for name in names)


def _to_format_2(run: Description) -> Description:
    """Add the facts of format 2, deriving what can be derived and leaving the rest as None."""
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


def _with_spans(breakdown: Description, numeric: set[str]) -> Description:
    """Parse the ends of a number's ranges from labels such as "18 to 30", which format 2 kept."""
    if breakdown["column"] not in numeric:
        return breakdown
    ends = [re.findall(r"-?\d[\d,]*\.?\d*(?:e[+-]?\d+)?", level) for level in breakdown["levels"]]
    spans = [[float(numbers[end].replace(",", "")) for end in (0, -1)] for numbers in ends]
    return breakdown | {"spans": spans}


def _to_format_3(run: Description) -> Description:
    """Add the columns' parents, the ends of ranges, the loss, and the notes' shared forms."""
    is_from_format_1 = run.get("trained_format") == 1
    sizes = {column["name"]: len(column["labels"]) for column in run["encoder"]["categorical"]}
    numeric = {scale["name"] for scale in run["encoder"]["numeric"]}
    columns = [
        facts
        | {
            "is_readable": facts["signal"] != "none"
            or (bool(facts["repeats"]) and set(facts["repeats"]) <= set(facts["carried"])),
            "parent": max(
                (
                    name
                    for name in facts["determines"]
                    if name in facts["companions"] and name in sizes.keys() - facts["same_as"]
                ),
                key=sizes.__getitem__,
                default=None,
            ),
            "explaining": None if is_from_format_1 else facts["explaining"],
            "breakdowns": [_with_spans(breakdown, numeric) for breakdown in facts["breakdowns"]],
        }
        for facts in run["columns"]
    ]
    # Only the note on outliers in the target spoke of single rows, by their numbers.
    notes = [
        {
            "text": text,
            "for_others": re.sub(r": rows? \d.*, not counting the header\.$", ".", text),
            "columns": list(run["importance"]),
        }
        for text in run["notes"]
    ]
    settings = run["settings"]
    loss = settings.get("loss") or ("absolute" if settings["preset"] == "paper" else "squared")
    return run | {
        "format": 3,
        "encoder": run["encoder"] | {"target": run["encoder"]["target"] | {"loss": loss}},
        "columns": columns,
        "notes": notes,
        "where_rows": [None] * len(run["roles"].get("where", ())),
        "scores": run["scores"] | {"mae_guess": "mean" if is_from_format_1 else "median"},
    }


def _with_evidence(run: Description) -> Description:
    """Give neutral evidence and the flag `is_untested` to each column that has no evidence.

    The format's number cannot tell which these are. A run that was trained in format 1 or 2 may
    have been saved again in format 3 or 4, with null for its evidence.
    """
    if "target" not in run["encoder"]:
        return run
    untested = {"evidence": NEUTRAL_EVIDENCE, "is_untested": True}
    columns = [facts if facts.get("evidence") else facts | untested for facts in run["columns"]]
    return run | {"columns": columns}


def reading_rules(edition: int) -> dict[str, bool]:
    """Return the `ReadingRules` that an `edition` of formats 1 to 3 stands for."""
    first_in_edition = {
        2: ("infer_century", "xlsx_number_formats"),
        3: (
            "other_number_formats",
            "ods_xlsb_merged_cells",
            "group_headings",
            "refuse_several_tables",
            "keep_settled_forms",
        ),
        4: (
            "dotted_codes",
            "summer_time",
            "nested_json",
            "partial_value_labels",
            "sas_by_pyreadstat",
            "sas_transport_dates",
            "mysql_times",
            "xlsx_by_calamine",
            "xlsx_line_breaks",
            "pivot_tables",
        ),
    }
    return {rule: edition >= first for first, rules in first_in_edition.items() for rule in rules}


def _measures_from_breakdowns(facts: Description) -> list[Description]:
    """Describe the cross-tables of a run with no target as its profile. A range is a level."""
    return [
        {"column": each["column"], "levels": each["levels"], "signal": facts["signal"]}
        for each in facts["breakdowns"]
    ]


def _with_profiles_from_cells(manifest: Manifest, stored: dict[str, np.ndarray]) -> None:
    for position, facts in enumerate(manifest.columns):
        arrays = ColumnArrays.from_stored(stored, position)
        counts = arrays.counts[:, None]
        stored |= replace(
            arrays,
            profile=arrays.cell_rows / counts,
            profile_weights=counts.repeat(len(facts.measures), axis=1),
            cases_per_weight=np.ones(len(counts)),
        ).to_stored(position)


def _to_format_4(run: Description) -> Description:
    """Replace the edition of the reading rules by named options, and list unused date parts.

    Format 3 counted no people, and its shared copies have exact figures. The defaults say so
    already.
    """
    reading = dict(run["reading"])
    reading["rules"] = reading_rules(reading.pop("edition", 1))
    roles = dict(run["roles"])
    without_day = roles.pop("without_day", () if "target" in roles else roles["dates"])
    roles["unused_parts"] = [(name, "day") for name in without_day]
    # Format 3 bounded what a column adds without allowing for the columns that it repeats.
    columns = [
        facts | {"evidence": facts["evidence"] | {"adds_at_most": None}}
        if facts.get("repeats") and facts.get("evidence")
        else facts
        for facts in run["columns"]
    ]
    if "target" not in roles:
        columns = [facts | {"measures": _measures_from_breakdowns(facts)} for facts in columns]
    return run | {"format": 4, "reading": reading, "roles": roles, "columns": columns}


STEPS: dict[int, Callable[[Description], Description]] = {
    1: _to_format_2,
    2: _to_format_3,
    3: _to_format_4,
}


def upgraded(run: Description) -> Description:
    """Return a run's description in the current format, by applying each step in turn."""
    while run["format"] < FORMAT_VERSION:
        run = STEPS[run["format"]](run)
    return _with_evidence(run)


def arrays_format(run: Description) -> int:
    """Return the format of a file's arrays. Format 2 saved those of format 1 unchanged."""
    return 1 if run["format"] == 2 and run.get("trained_format") == 1 else int(run["format"])


def retired_shapes(manifest: Manifest, format: int) -> dict[str, tuple[int, ...]]:
    """Return the shapes of the arrays that only this old format has, for `upgraded_arrays`."""
    shapes: dict[str, tuple[int, ...]] = {}
    for position in range(len(manifest.columns) if format == 1 else 0):
        sizes = manifest.axis_sizes(position)
        shapes[stored_name(position, "level")] = sizes["category"], sizes["output"]
        fit = sizes["effect_axis"] + 1, sizes["level"], sizes["output"]
        shapes[stored_name(position, "breakdown")] = fit
    return shapes


def _with_format_1_figures(
    arrays: TargetArrays, target: Target, level: np.ndarray, breakdown: np.ndarray
) -> TargetArrays:
    """Compute the adjusted figures from the two arrays that format 1 had in their place.

    `level` has each category's mean output. `breakdown` is a linear fit from an effect vector to
    the output at each level of the other columns.
    """
    design = np.column_stack([arrays.effect, np.ones(len(arrays.effect))])
    cells = target.family.levels(np.tensordot(design, breakdown, 1)).astype(np.float32)
    return replace(arrays, adjusted=target.family.levels(level), cell_adjusted=cells)


def _companion_rows(
    manifest: TargetManifest, facts: TargetFacts, arrays: TargetArrays
) -> np.ndarray:
    """Return the rows behind each companion figure, which formats 1 and 2 did not count.

    Some are known to rest on all of a category's rows. The others are NaN.
    """
    complete = [scale.name for scale in manifest.encoder.numeric if not scale.flags_blanks]
    known = [*facts.determines, *(complete if manifest.n_rows <= COMPANION_ROWS else ())]
    is_known = np.isin(facts.companions, known) & np.isfinite(arrays.companions)
    return np.where(is_known, arrays.counts[:, None], np.nan)


def upgraded_arrays(
    manifest: Manifest, stored: dict[str, np.ndarray], format: int
) -> dict[str, np.ndarray]:
    """Return a run's arrays in the current format.

    `stored` has the current format's arrays, NaN where the file lacked them, and the retired ones.
    """
    if format == 3 and not isinstance(manifest, TargetManifest):
        _with_profiles_from_cells(manifest, stored)
    if format >= 3 or not isinstance(manifest, TargetManifest):
        return stored
    for position, facts in enumerate(manifest.columns):
        arrays = TargetArrays.from_stored(stored, position)
        if format == 1:
            retired = (stored.pop(stored_name(position, name)) for name in ("level", "breakdown"))
            arrays = _with_format_1_figures(arrays, manifest.encoder.target, *retired)
        stored |= replace(
            arrays, companion_rows=_companion_rows(manifest, facts, arrays)
        ).to_stored(position)
    return stored
