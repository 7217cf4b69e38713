"""One map of a report, with its words, its table, and what its search needs."""

import base64
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis.attributes import category_table, mean_titles
from embedder.analysis.findings import Group, describe_groups, finding
from embedder.analysis.neighbours import N_LISTED
from embedder.analysis.scene import Scene, build_scene
from embedder.analysis.verdicts import Verdict, cautions, verdict, view_meaning
from embedder.analysis.wording import amount, distance_unit, number
from embedder.figures.maps import map_figure
from embedder.figures.style import toolbar
from embedder.outputs.names import file_name
from embedder.run import StoredRun
from embedder.run.map_state import MapState
from embedder.run.nearness import n_neighbours

# As wide as a sheet of A4 allows, so that a map needs no new layout to print.
WIDTH, HEIGHT = 690, 440


@dataclass(frozen=True)
class Section:
    """`data` goes to the page's script, whose arrays have a row for each row of `table`."""

    heading: str
    note: str
    column: str
    verdict: Verdict
    finding: str
    groups: list[Group]
    cautions: list[str]
    caption: str
    table: pd.DataFrame
    data: dict[str, Any]


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(np.ascontiguousarray(values, "<f4").tobytes()).decode()


def _readable_table(run: StoredRun, scene: Scene, codes: np.ndarray) -> pd.DataFrame:
    table = category_table(run, scene.column, scene.state.view).loc[codes]
    for name in table.select_dtypes("number"):
        if name in mean_titles(scene.column):
            table[name] = table[name].map(lambda value: amount(scene.column.target, value))
        else:
            table[name] = table[name].map("{:,}".format if name == "rows" else number, "ignore")
    return table.astype(object).fillna("")


def _search_data(scene: Scene, codes: np.ndarray) -> dict[str, Any]:
    column, view = scene.column, scene.state.view
    figure = map_figure(scene.without_focus(), width=WIDTH, height=HEIGHT)
    focus = np.flatnonzero(codes == scene.focus)
    return {
        "figure": json.loads(figure.to_json()),
        "config": toolbar(file_name(column.name)) | {"responsive": True},
        "codes": codes.tolist(),
        "labels": [column.labels[code] for code in codes],
        "vectors": _packed(column.vectors(view)[codes]),
        "points": _packed(scene.points.loc[codes].to_numpy()),
        "unit": distance_unit(column.target, view),
        "isRatio": view != "weights" and column.target.log,
        "nListed": N_LISTED,
        "nLit": n_neighbours(len(codes)),
        "focus": int(focus[0]) if len(focus) else None,
    }


def map_section(
    run: StoredRun, state: MapState, heading: str, note: str, n_left_out: int
) -> Section:
    scene = build_scene(run, state)
    column, codes = scene.column, scene.codes
    if not column.categories.ordered:
        codes = codes[np.argsort(-column.counts[codes], kind="stable")]
    warnings = cautions(run, column)
    if n_left_out:
        warnings.append(f"Small categories left out of this report: {n_left_out:,}.")
    if len(codes) < len(column):
        warnings.append(f"This view shows {len(codes):,} of {len(column):,} categories.")
    return Section(
        heading=heading,
        note=note,
        column=column.name,
        verdict=verdict(column, state.view),
        finding=finding(column, state.view),
        groups=describe_groups(run, column, state.view),
        cautions=warnings,
        caption=f"{view_meaning(column, state.view)} {scene.projection.description}",
        table=_readable_table(run, scene, codes),
        data=_search_data(scene, codes),
    )
