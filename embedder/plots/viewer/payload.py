"""Convert a scene to the JSON that the browser draws, and a map's state between labels and codes.

js/types.d.ts describes both formats.
"""

import base64
import json
from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis.attributes import attributes, name_keys, usual_label
from embedder.analysis.basket_claims import together
from embedder.analysis.figure_text import are_years, weight_title
from embedder.analysis.figures import mean_key
from embedder.analysis.map_findings import distinct_groups
from embedder.analysis.neighbours import N_LISTED
from embedder.analysis.opening import well_placed
from embedder.analysis.profiles import Cells, cells, main_output, profile
from embedder.analysis.segments.naming import group_names
from embedder.analysis.traits import figure_name, unusual
from embedder.base.text import capitalised
from embedder.plots.charts.style import GREY, PALETTE, SCALE
from embedder.plots.scene import Scene, category_order, codes_of, opening_chart
from embedder.plots.viewer.text import figure_words, map_words
from embedder.runs import BasketColumn, Column, TargetColumn, View
from embedder.runs.facts import JOINT_NAME
from embedder.runs.map_state import IN_BROWSER, MapState
from embedder.stats.neighbours import n_neighbours

MAX_RESPONSES = 3
N_PARTNERS_LISTED = 5
# A cell takes two bytes. Past this many, cards keep fewer charts so that the page stays light.
MAX_CELLS = 1_600_000
# The byte that stands for a missing value.
GAP = 255
# A small picture stays in SVG, since a page of them would run out of WebGL contexts.
MAX_SMALL_POINTS = 1_500


def _packed(values: np.ndarray) -> dict[str, str]:
    """Encode an array for JSON, as little-endian bytes in base64."""
    content = values.astype(values.dtype.newbyteorder("<")).tobytes()
    return {"dtype": values.dtype.name, "base64": base64.b64encode(content).decode()}


def _attribute(key: str, values: pd.Series, *, is_name: bool) -> dict[str, Any]:
    title, is_share = str(values.name), values.attrs.get("is_share", False)
    header = {"key": key, "title": title, "isShare": is_share, "isName": is_name}
    if pd.api.types.is_numeric_dtype(values):
        numbers = values.to_numpy(float)
        return header | {"values": numbers, "levels": None, "isYear": are_years(title, numbers)}
    # A kind that no category here has may belong to one that a report leaves out.
    kinds = pd.Categorical(values).remove_unused_categories()
    codes = np.where(kinds.codes < 0, np.nan, kinds.codes).astype(float)
    return header | {"values": codes, "levels": list(map(str, kinds.categories))}


def _attributes(scene: Scene, *, small: bool) -> list[dict[str, Any]]:
    """Return the attributes that the map can be coloured, sized, labelled or plotted by."""
    run, column, state = scene.run, scene.column, scene.state
    names = name_keys(run, column)
    added = {key: values.reindex(range(len(column))) for key, values in scene.colourings.items()}
    own = attributes(
        run, column, state.view, lambda key: not small or key in (state.colour, *names)
    )
    return [
        _attribute(key, values, is_name=key in names)
        for key, values in (added | own).items()
        if values.notna().any() or key == state.colour
    ]


def _groups(scene: Scene) -> list[dict[str, Any]]:
    """Return the groups to outline and name on the map, unless the page colours it by its own."""
    subject, view = scene.subject, scene.state.view
    sets = [] if scene.colourings else distinct_groups(subject, view)
    names = group_names(subject, view) if sets else ()
    return [
        {"name": name, "codes": scene.codes[list(codes)].tolist()}
        for name, codes in zip(names, sets, strict=True)
    ]


def _marked(scene: Scene) -> list[int]:
    """Return the target's own points on the joint map."""
    joint = scene.run.manifest.joint if scene.column.name == JOINT_NAME else None
    points = enumerate(joint.points if joint else ())
    return [code for code, (name, _) in points if name == scene.run.target]


def _unusual(column: Column) -> dict[str, Any]:
    """Return what each category's card lists as unusual, with only the features that one uses."""
    found = unusual(column)
    used = np.unique(found.places[np.isfinite(found.places)]).astype(int)
    features = []
    for place in used:
        (measure, level), overall = found.features[place], found.overall[place : place + 1]
        features.append(
            {
                "title": capitalised(figure_name(column, measure, level)),
                "overall": float(overall[0]),
                "isShare": bool(measure.levels),
                "isYear": are_years(measure.column, overall),
            }
        )
    places = np.where(np.isfinite(found.places), np.searchsorted(used, found.places), np.nan)
    return {
        "features": features,
        "places": places.astype(np.float32),
        "values": found.values.astype(np.float32),
    }


def _responses(column: TargetColumn, grid: Cells) -> dict[str, Any]:
    """Return the data of each category's small chart across another column.

    Each value takes one byte, scaled between the category's own lowest and highest values.
    """
    adjusted = grid.adjusted if column.is_readable else np.full_like(grid.adjusted, np.nan)
    both = np.hstack([grid.actual, adjusted])
    low, high = (end.reduce(both, axis=1, keepdims=True) for end in (np.fmin, np.fmax))
    steps = np.round((GAP - 1) * (both - low) / np.where(high > low, high - low, 1))
    actual_steps, adjusted_steps = np.hsplit(np.nan_to_num(steps, nan=GAP).astype(np.uint8), 2)
    # Averaged on the model's scale, so that for a fit of logs it is a typical value too.
    weights = np.isfinite(adjusted) * column.weights[:, None]
    totals = weights.sum(axis=0)
    levels = (np.nan_to_num(grid.level) * weights).sum(axis=0) / np.where(totals, totals, np.nan)
    return {
        "column": grid.breakdown.column,
        "levels": column.level_names(grid.breakdown),
        "ordered": grid.ordered,
        "average": column.family.in_units(levels).astype(float),
        "low": low.astype(np.float32),
        "high": high.astype(np.float32),
        "actual": actual_steps,
        "adjusted": adjusted_steps,
    }


def _response_charts(column: TargetColumn, output: int) -> list[dict[str, Any]]:
    """Return the charts across the first few other columns, as many as fit in MAX_CELLS."""
    charts: list[dict[str, Any]] = []
    n_cells = 0
    for breakdown in column.facts.breakdowns:
        size = len(column) * len(breakdown.levels)
        fits = not charts or n_cells + size <= MAX_CELLS
        if len(breakdown.levels) > 1 and fits and len(charts) < MAX_RESPONSES:
            charts.append(_responses(column, cells(column, breakdown.column, output)))
            n_cells += size
    return charts


@singledispatch
def _card_data(column: Column, view: View, *, small: bool) -> dict[str, Any]:
    """Return what a category's card shows besides its label, count and neighbours."""
    return {}


@_card_data.register
def _(column: BasketColumn, view: View, *, small: bool) -> dict[str, Any]:
    partners = {}
    for code in () if small else np.flatnonzero(np.isfinite(column.arrays.partners).any(axis=1)):
        claims = together(column, int(code))[:N_PARTNERS_LISTED]
        partners[int(code)] = [[c.second[0], *map(str, c.shares)] for c in claims]
    return {"baskets": column.arrays.baskets.astype(float), "partners": partners}


@_card_data.register
def _(column: TargetColumn, view: View, *, small: bool) -> dict[str, Any]:
    output = main_output(column)
    means = profile(column, output)
    figures = {
        "weights": column.weights.astype(float) if column.target.is_weighted else None,
        "weightTitle": weight_title(column.target).capitalize(),
        "overall": column.target.overall,
        "actual": means.actual.astype(float),
        "actualKey": mean_key(output),
        # Where the map is not to be read, neither is the model's figure for each category.
        **{
            name: np.where(column.is_readable, getattr(means, name), np.nan).astype(float)
            for name in ("adjusted", "low", "high")
        },
        "responses": [] if small else _response_charts(column, output),
        "isShare": column.family.is_share,
        "isRounded": column.target.is_rounded,
    }
    return figures | {"words": figure_words(column, view)}


def map_json(scene: Scene, *, small: bool = False) -> str:
    """Return the scene as JSON that is safe inside a script element.

    `small` leaves out what a still picture does not need.
    """
    run, column, state = scene.run, scene.column, scene.state
    points = np.full((len(column), state.dims), np.nan, np.float32)
    points[scene.codes] = scene.projection.points
    if small:
        points[np.argsort(-column.counts, kind="stable")[MAX_SMALL_POINTS:]] = np.nan
    card, words = _card_data(column, state.view, small=small), map_words(scene, small=small)
    trusted = well_placed(column, state.view)
    data = card | {
        "column": column.name,
        "labels": column.labels,
        "dims": state.dims,
        "points": points,
        "vectors": np.asarray([] if small else column.vectors(state.view), np.float32),
        "rows": column.counts.astype(float),
        "rare": column.rare.astype(np.uint8),
        "attributes": _attributes(scene, small=small),
        "groups": _groups(scene),
        "unusual": None if small or column.name == JOINT_NAME else _unusual(column),
        "marked": _marked(scene),
        "trustedFrom": 0 if trusted is None else int(column.cases[trusted].min()),
        "cases": column.cases.astype(float),
        "order": category_order(run, column).tolist(),
        "opensAs": opening_chart(column, state),
        "usualLabel": usual_label(run, column),
        "minRows": column.fewest_cases,
        "nLit": n_neighbours(len(column)),
        "nListed": N_LISTED,
        "isReadable": column.can_be_read(state.view),
        "hasScale": bool(words["unit"]) and scene.projection.method == "pca",
        "words": words | card.get("words", {}),
        "colours": {"palette": PALETTE, "scale": SCALE, "grey": GREY},
    }
    return json.dumps(data, default=_packed, separators=(",", ":")).replace("<", "\\u003c")


def browser_state(column: Column, state: MapState) -> dict[str, Any]:
    """Return the part of the state that the browser controls, with codes in place of labels."""
    focus = codes_of(column, [] if state.focus is None else [state.focus]).tolist()
    return state.model_dump(include=set(IN_BROWSER)) | {
        "focus": next(iter(focus), None),
        "selection": codes_of(column, state.selection).tolist(),
    }


def state_changes(column: Column, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the changes that the browser reports to fields of a `MapState`."""
    fields = {name: changes[name] for name in (*IN_BROWSER, "isolated") if name in changes}
    for name in fields.keys() & {"selection", "isolated"}:
        fields[name] = tuple(column.labels[code] for code in fields[name])
    if fields.get("focus") is not None:
        fields["focus"] = column.labels[fields["focus"]]
    return fields | ({"perplexity": None} if "isolated" in fields else {})
