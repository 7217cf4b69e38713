"""The points of a map: their colours, sizes, dimming and hover text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis.attributes import mean_titles
from embedder.analysis.scene import Scene
from embedder.analysis.wording import number, shortened
from embedder.figures.style import GREY, PALETTE, SCALE, plain

SYMBOLS = ("circle", "diamond", "square")
DIMMED = 0.18


def lit_codes(scene: Scene) -> np.ndarray:
    """The searched category, its neighbours and the selection, in that order."""
    focus = [] if scene.focus is None else [scene.focus]
    codes = pd.unique(np.concatenate([focus, scene.neighbours, scene.selection]).astype(int))
    return codes[np.isin(codes, scene.codes)]


def _sizes(scene: Scene, scale: float) -> pd.Series:
    usual = scale * float(np.interp(np.log10(max(1, len(scene.points))), [1, 2.5, 4.5], [13, 8, 3]))
    if scene.size is None:
        return pd.Series(usual, scene.points.index)
    values = scene.size
    if not pd.api.types.is_numeric_dtype(values):
        values = pd.Series(pd.factorize(values, sort=True)[0], values.index)
    share = ((values - values.min()) / (values.max() - values.min() or 1)).fillna(0)
    return usual * np.sqrt(0.3 + 4 * share)


def _colourings(scene: Scene) -> Iterator[tuple[str | None, np.ndarray, dict[str, Any]]]:
    """For each set of points: its name in the legend, its codes and its marker."""
    values = scene.colour
    if values is None or values.isna().all():
        yield None, scene.codes, {"color": PALETTE[0]}
        return
    rest = values.isna()
    if pd.api.types.is_numeric_dtype(values):
        yield None, scene.codes[~rest], {"coloraxis": "coloraxis"}
    else:
        frequent = values.value_counts().index[: len(PALETTE) * len(SYMBOLS)]
        for at, value in enumerate(sorted(frequent)):
            marker = {"color": PALETTE[at % len(PALETTE)], "symbol": SYMBOLS[at // len(PALETTE)]}
            yield shortened(value, 24), scene.codes[values == value], marker
        rest = ~values.isin(frequent)
    if rest.any():
        yield (
            "(none)" if values[rest].isna().all() else "(other)",
            scene.codes[rest],
            {"color": GREY},
        )


def colour_axis(scene: Scene) -> dict[str, Any]:
    values = scene.colour
    if values is None or not pd.api.types.is_numeric_dtype(values) or values.isna().all():
        return {}
    # A few wild means of rare categories must not wash out all the others.
    low, high = values.quantile([0.02, 0.98] if len(values) > 50 else [0, 1])
    title = {"text": plain(shortened(str(values.name))), "side": "right"}
    bar = {
        "title": title,
        "thickness": 12,
        "outlinewidth": 0,
        "len": 0.7,
        "y": 0,
        "yanchor": "bottom",
    }
    return {"colorscale": SCALE, "cmin": low, "cmax": high, "colorbar": bar}


def _hover(scene: Scene) -> tuple[pd.Series, np.ndarray, str]:
    column, codes = scene.column, scene.codes
    texts = pd.Series(
        [f"<b>{plain(shortened(column.labels[c], 120))}</b>" for c in codes], codes, str
    )
    titles = mean_titles(column)
    for values in {v.name: v for v in (scene.colour, scene.size) if v is not None}.values():
        if values.name not in (*titles[:4], "row count"):
            shown = values.dropna().map(lambda v: plain(v if isinstance(v, str) else number(v)))
            texts.loc[shown.index] += f"<br>{plain(values.name)}: " + shown.astype(str)
    form = ",.4~r" if column.target.task == "regression" else ".1%"
    lines = ["%{hovertext}", "rows: %{customdata[1]:,}"]
    lines += [f"{plain(t)}: %{{customdata[{2 + at}]:{form}}}" for at, t in enumerate(titles[:4])]
    numbers = np.column_stack([np.arange(len(column)), column.counts, column.means[:, :4]])
    return texts, numbers, "<br>".join(lines) + "<extra></extra>"


def point_traces(scene: Scene, kind: str, scale: float = 1.0) -> Iterator[dict[str, Any]]:
    """Each point's first custom datum is its code, which a click or a lasso hands back.

    Hollow and dimmed points get traces of their own: 3D has no opacity for single points.
    """
    sizes, lit = _sizes(scene, scale), lit_codes(scene)
    texts, numbers, template = _hover(scene)
    for position, (name, codes, marker) in enumerate(_colourings(scene)):
        rare, dim = scene.column.rare[codes], ~np.isin(codes, lit) & bool(len(lit))
        in_legend = name is not None
        for is_dim, is_rare in ((False, False), (False, True), (True, False), (True, True)):
            own = codes[(rare == is_rare) & (dim == is_dim)]
            if not len(own):
                continue
            style = marker | {
                "size": sizes.loc[own].to_numpy("f4") if scene.size is not None else sizes.iloc[0],
                "symbol": marker.get("symbol", "circle") + "-open" * is_rare,
                "opacity": DIMMED if is_dim else 0.6 if is_rare else 0.9,
                "line": {"width": 1.2 * is_rare},
            }
            if "coloraxis" in marker and scene.colour is not None:
                style["color"] = scene.colour.loc[own].to_numpy()
            yield {
                "type": kind,
                "mode": "markers",
                **{axis: at.to_numpy("f4") for axis, at in scene.points.loc[own].items()},
                "marker": style,
                "hovertext": texts.loc[own].to_numpy(object),
                "customdata": numbers[own],
                "hovertemplate": template,
                "name": plain(name or ""),
                "legendgroup": str(position),
                "showlegend": in_legend,
            }
            in_legend = False
