"""The map of a column's categories, in two or three dimensions."""

import textwrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from embedder.analysis.scene import Scene
from embedder.analysis.verdicts import verdict
from embedder.analysis.wording import shortened
from embedder.figures.labels import CLEARANCE, MAX_TRIED, SIDES, place_labels, text_width
from embedder.figures.markers import colour_axis, lit_codes, point_traces
from embedder.figures.style import GREY, PALETTE, new_figure, plain

# Browsers allow few WebGL plots on a page, and SVG saves and prints sharply.
MAX_SVG_POINTS = 1_500
MAX_ALWAYS_LABELLED = 12
LABEL_LENGTH = 28
EYE = np.array([0.55, -1.5, 0.75])


def _on_screen(scene: Scene) -> np.ndarray:
    points = scene.points.to_numpy()
    if scene.state.dims == 2:
        return points
    right = np.cross([0, 0, 1], EYE)
    up = np.cross(EYE, right)
    return points @ np.column_stack([right / np.linalg.norm(right), up / np.linalg.norm(up)])


def _labels(scene: Scene, room: tuple[float, float], n_tried: int) -> dict[int, tuple[str, str]]:
    """Code to (text, side): the searched and selected first, then the frequent."""
    if scene.points.empty:
        return {}
    column, flat, lit = scene.column, _on_screen(scene), lit_codes(scene)
    pixels = flat * np.min(np.array(room) / np.maximum(np.ptp(flat, axis=0), 1e-30))
    frequent = scene.codes[np.argsort(-column.counts[scene.codes], kind="stable")]
    wanted = np.concatenate([lit, frequent[~np.isin(frequent, lit)]])[:n_tried]
    texts = [shortened(column.labels[code], LABEL_LENGTH) for code in wanted]
    n_required = len(wanted) if len(flat) <= MAX_ALWAYS_LABELLED else int(scene.focus is not None)
    sides = place_labels(pixels[scene.points.index.get_indexer(wanted)], texts, n_required)
    return {int(wanted[at]): (texts[at], side) for at, side in sides.items()}


def _overlay(scene: Scene, codes: Any, **trace: Any) -> dict[str, Any]:
    return {
        "type": "scatter" if scene.state.dims == 2 else "scatter3d",
        **{axis: values.tolist() for axis, values in scene.points.loc[codes].items()},
        "hoverinfo": "skip",
        "showlegend": False,
        **trace,
    }


def _label_layers(scene: Scene, labels: dict[int, tuple[str, str]]) -> dict[str, Any]:
    """A text trace in 2D. In 3D, annotations: WebGL text has trouble with CJK and entities."""
    lit = set(lit_codes(scene).tolist())
    texts = {c: f"<b>{plain(t)}</b>" if c in lit else plain(t) for c, (t, _) in labels.items()}
    if scene.state.dims == 2:
        return _overlay(
            scene,
            list(labels),
            # An unseen marker gives the text its distance from the point.
            mode="markers+text",
            marker={"size": 9, "color": "rgba(0,0,0,0)"},
            text=list(texts.values()),
            textposition=[side for _, side in labels.values()],
            cliponaxis=False,
            name="labels",
        )
    notes = [
        {
            **scene.points.loc[code].to_dict(),
            "text": texts[code],
            "showarrow": False,
            "xshift": SIDES[side][0] * (text_width(text) / 2 + CLEARANCE),
            "yshift": SIDES[side][1] * 2 * CLEARANCE,
        }
        for code, (text, side) in labels.items()
    ]
    return {"annotations": notes}


def _axes(scene: Scene, titles: list[str]) -> dict[str, Any]:
    """Every axis has the same scale, or distances would lie."""
    axes = {
        f"{axis}axis": {
            "title": {"text": title, "font": {"size": 12}, "standoff": 4},
            "showticklabels": False,
            "zeroline": False,
            "showgrid": scene.state.dims == 3,
        }
        for axis, title in zip(scene.points, titles, strict=True)
    }
    if scene.state.dims == 2:
        axes["yaxis"]["scaleanchor"] = "x"
        return axes
    low, high = scene.projection.points.min(axis=0), scene.projection.points.max(axis=0)
    longest = max(float(np.max(high - low)), 1e-9)
    lengths = np.maximum((high - low) * 1.1, 0.45 * longest)
    for axis, middle, length in zip(axes.values(), (low + high) / 2, lengths, strict=True):
        axis["range"] = [middle - length / 2, middle + length / 2]
    camera = {"eye": dict(zip("xyz", EYE.tolist(), strict=True))}
    ratio = dict(zip("xyz", (1.3 * lengths / longest).tolist(), strict=True))
    return {"scene": axes | {"camera": camera, "aspectmode": "manual", "aspectratio": ratio}}


def map_figure(
    scene: Scene,
    *,
    width: int = 720,
    height: int = 500,
    small: bool = False,
    axis_titles: bool = True,
) -> go.Figure:
    """`width` is what the labels are laid out for; the figure itself fills its container."""
    flat, crowded = scene.state.dims == 2, len(scene.points) > MAX_SVG_POINTS
    kind = "scatter3d" if not flat else "scattergl" if crowded and not small else "scatter"
    traces = list(point_traces(scene, kind, 0.7 if small or not flat else 1.0))
    if len(scene.path) > 1:
        line = {"color": GREY, "width": 1 if flat else 2}
        traces.insert(0, _overlay(scene, scene.path, mode="lines", line=line, name="order"))
    if scene.focus in scene.points.index:
        ring = {"symbol": "circle-open", "size": 22 if flat else 14, "color": PALETTE[5]}
        traces.append(
            _overlay(scene, [scene.focus], mode="markers", marker=ring | {"line_width": 2.5})
        )
    room = (0.8 * width, 0.7 * height) if small else (0.85 * (width - 110), 0.85 * (height - 80))
    labels = _labels(
        scene, room if flat else (0.6 * room[0], 0.6 * room[1]), 24 if small else MAX_TRIED
    )
    titles = scene.projection.axis_titles if axis_titles and not small else [""] * scene.state.dims
    layout = _axes(scene, titles)
    if flat:
        traces.append(_label_layers(scene, labels))
    else:
        layout["scene"] |= _label_layers(scene, labels)
    legend = "" if scene.colour is None else plain(shortened(str(scene.colour.name), 24))
    figure = new_figure(*traces, height=height, hovermode="closest", **layout)
    figure.update_layout(
        coloraxis=colour_axis(scene), legend={"title_text": legend, "itemsizing": "constant"}
    )
    if small:
        figure.update_layout(showlegend=False, coloraxis_showscale=False, font_size=11, margin_t=10)
    return figure


def side_by_side(scenes: tuple[Scene, Scene]) -> list[go.Figure]:
    """Turned maps, whose axes are no longer principal components."""
    return [map_figure(scene, width=600, height=330, axis_titles=False) for scene in scenes]


def titled_map(scene: Scene, title: str = "") -> go.Figure:
    """A map to be saved alone: the title and the verdict are part of the picture."""
    column, view = scene.column, scene.state.view
    title = title or f"{column.name}, by its effect on {column.target.name} ({view} view)"
    judged = verdict(column, view)
    lines = textwrap.wrap(str(judged), 130)[:3]
    heading = {
        "text": plain(shortened(title, 90)),
        "subtitle": {"text": "<br>".join(map(plain, lines))},
        "x": 0.01,
        "y": 0.96,
        "yanchor": "top",
    }
    figure = map_figure(scene, width=1000, height=560)
    figure.update_layout(paper_bgcolor="white", plot_bgcolor="white", font_color="#222")
    return figure.update_layout(title=heading, height=640, margin={"t": 110, "l": 40, "b": 40})
