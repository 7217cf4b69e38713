"""The map of a column's categories, in two or three dimensions."""

import textwrap
from typing import Any, NamedTuple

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
N_FREQUENT_LABELLED = 5
LABEL_LENGTH = 28
EYE = np.array([0.55, -1.5, 0.75])
HALO = {"shadow": "auto"}


class Label(NamedTuple):
    code: int
    text: str
    side: str
    is_lit: bool

    @property
    def markup(self) -> str:
        return f"<b>{plain(self.text)}</b>" if self.is_lit else plain(self.text)


def _on_screen(scene: Scene) -> np.ndarray:
    points = scene.points.to_numpy()
    if scene.state.dims == 2:
        return points
    right = np.cross([0, 0, 1], EYE)
    up = np.cross(EYE, right)
    return points @ np.column_stack([right / np.linalg.norm(right), up / np.linalg.norm(up)])


def _labels(scene: Scene, room: tuple[float, float], n_tried: int) -> list[Label]:
    """The searched and selected first, then the frequent."""
    if scene.points.empty:
        return []
    column, flat, lit = scene.column, _on_screen(scene), lit_codes(scene)
    pixels = flat * np.min(np.array(room) / np.maximum(np.ptp(flat, axis=0), 1e-30))
    frequent = scene.codes[np.argsort(-column.counts[scene.codes], kind="stable")]
    wanted = np.concatenate([lit, frequent[~np.isin(frequent, lit)]])
    texts = [shortened(column.labels[code], LABEL_LENGTH) for code in wanted[:n_tried]]
    n_required = len(wanted) if len(flat) <= MAX_ALWAYS_LABELLED else int(scene.focus is not None)
    pixels = pixels[scene.points.index.get_indexer(wanted)]
    sides = place_labels(pixels, texts, n_required, len(lit) + N_FREQUENT_LABELLED)
    return [Label(int(wanted[at]), texts[at], side, at < len(lit)) for at, side in sides.items()]


def _overlay(scene: Scene, codes: Any, **trace: Any) -> dict[str, Any]:
    return {
        "type": "scatter" if scene.state.dims == 2 else "scatter3d",
        **{axis: values.tolist() for axis, values in scene.points.loc[codes].items()},
        "hoverinfo": "skip",
        "showlegend": False,
        **trace,
    }


def _label_trace(scene: Scene, labels: list[Label]) -> dict[str, Any]:
    return _overlay(
        scene,
        [label.code for label in labels],
        # An unseen marker gives the text its distance from the point.
        mode="markers+text",
        marker={"size": 9, "color": "rgba(0,0,0,0)"},
        text=[label.markup for label in labels],
        textposition=[label.side for label in labels],
        textfont=HALO,
        cliponaxis=False,
        name="labels",
    )


def _label_notes(scene: Scene, labels: list[Label]) -> list[dict[str, Any]]:
    """For WebGL, whose points cover a text trace, and whose own text has trouble with CJK."""
    return [
        {
            **scene.points.loc[label.code].to_dict(),
            "text": label.markup,
            "font": HALO,
            "showarrow": False,
            "xshift": SIDES[label.side][0] * (text_width(label.text) / 2 + CLEARANCE),
            "yshift": SIDES[label.side][1] * 2 * CLEARANCE,
        }
        for label in labels
    ]


def _axes(scene: Scene, titles: list[str]) -> dict[str, Any]:
    """Every axis has the same scale, or distances would lie."""
    axes: dict[str, Any] = {
        f"{axis}axis": {
            "title": {"text": title, "font": {"size": 12}},
            "showticklabels": False,
            "zeroline": False,
            "showgrid": scene.state.dims == 3,
        }
        for axis, title in zip(scene.points, titles, strict=True)
    }
    if scene.state.dims == 2:
        axes["yaxis"]["scaleanchor"] = "x"
        for axis in axes.values():
            axis["title"]["standoff"] = 4
        width, height = np.ptp(scene.projection.points, axis=0)
        if width and height < 1e-6 * width:
            # Plotly gives a flat axis a range of 2, and would shrink the other to match.
            axes["yaxis"]["range"] = [-0.01 * width, 0.01 * width]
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
    if kind == "scatter":
        traces.append(_label_trace(scene, labels))
    else:
        layout.get("scene", layout)["annotations"] = _label_notes(scene, labels)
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
