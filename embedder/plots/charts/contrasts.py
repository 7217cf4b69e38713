"""Figures that compare categories: their distances, their responses, and their segments."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from embedder.analysis.differences import Across
from embedder.analysis.figure_text import shortened
from embedder.analysis.segments.segmentation import Curve
from embedder.base.text import counted
from embedder.plots.charts.style import GREY, LEGEND, PALETTE, SCALE, label_ticks, new_figure, plain

N_SHADES = 8
# Shades are translucent, so that the page's own text colour stays readable on it in both themes.
DARKEST = 0.65


def heat_map(distances: pd.DataFrame, unit: str) -> go.Figure:
    labels = list(distances.index)
    trace = go.Heatmap(
        z=distances.to_numpy(),
        hovertext=[[f"{plain(one)} and {plain(other)}" for other in labels] for one in labels],
        hovertemplate=f"%{{hovertext}}: %{{z:,.3~r}} {plain(unit)}<extra></extra>",
        colorscale=SCALE,
        colorbar={"title": {"text": plain(f"distance {unit and f'({unit})'}"), "side": "right"}},
        xgap=1,
        ygap=1,
    )
    height = max(340, 120 + 16 * len(labels))
    rows = label_ticks(labels) | {"autorange": "reversed"}
    return new_figure(trace, height=height, xaxis=label_ticks(labels), yaxis=rows)


def difference_figure(
    across: Across, names: tuple[str, str], outcome: str, *, shares: bool
) -> go.Figure:
    """Plot each side's adjusted figures as a line or bars, and its actual ones as diamonds."""
    levels, form = list(across.breakdown.levels), ".1%" if shares else ",.3~r"
    as_line = across.breakdown.ordered and len(levels) > 2
    traces = []
    for side, name in enumerate(names):
        rows = ["" if np.isnan(n) else f" ({counted(int(n), 'row')})" for n in across.rows[side]]
        shared = {
            "x": np.arange(len(levels)) + (0 if as_line else 0.4 * side - 0.2),
            "legendgroup": str(side),
            "hovertext": [plain(level) + n for level, n in zip(levels, rows, strict=True)],
            "hovertemplate": f"%{{hovertext}}: %{{y:{form}}}",
        }
        name, colour = plain(shortened(name)), PALETTE[side]
        adjusted = {"y": across.predictions[side].tolist(), "name": f"{name}, adjusted", **shared}
        traces.append(
            go.Scatter(mode="lines+markers", marker_size=4, line_color=colour, **adjusted)
            if as_line
            else go.Bar(width=0.38, marker_color=colour, opacity=0.6, **adjusted)
        )
        if np.isfinite(across.actual[side]).any():
            diamond = {"symbol": "diamond-open", "size": 8, "color": colour, "line_width": 2}
            actual = {"y": across.actual[side].tolist(), "name": f"{name}, actual", **shared}
            traces.append(go.Scatter(mode="markers", marker=diamond, **actual))
    return new_figure(
        *traces,
        height=300,
        xaxis=label_ticks(levels) | {"title": plain(across.breakdown.column)},
        yaxis={
            "title": plain(shortened(outcome)),
            "tickformat": ".0%" if shares else None,
        },
        legend=LEGEND,
        barmode="overlay",
    )


def warned(figure: go.Figure, warning: str) -> go.Figure:
    """Write a warning inside the figure, so that a saved picture carries it too."""
    if warning:
        place = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 1, "showarrow": False}
        look = {"bgcolor": "#b3261e", "font_color": "white", "borderpad": 4}
        figure.add_annotation(text=f"<b>{plain(warning)}</b>", **place, **look)
    return figure


def curve_figure(curve: Curve, count: int, kept: float) -> go.Figure:
    """Plot what the best cut keeps for each count, and mark the suggested and current segments."""
    hover = {"hovertemplate": "%{x} segments keep %{y:.1%}<extra></extra>"}
    counts = list(range(1, len(curve.kept) + 1))
    ring = {"symbol": "circle-open", "size": 17, "color": PALETTE[0], "line_width": 2}
    suggested = {"x": [curve.suggested], "y": [curve.kept[curve.suggested - 1]]}
    diamond = {"symbol": "diamond", "size": 10, "color": PALETTE[5]}
    return new_figure(
        go.Scatter(x=counts, y=curve.kept, line_color=GREY, name="best cut", **hover),
        go.Scatter(mode="markers", marker=ring, name="suggested", **suggested, **hover),
        go.Scatter(x=[count], y=[kept], mode="markers", marker=diamond, name="yours", **hover),
        height=190,
        xaxis={"title": {"text": "segments", "standoff": 4}, "fixedrange": True},
        yaxis={"title": "kept", "tickformat": ".0%", "range": [-0.05, 1.1], "fixedrange": True},
        legend=LEGEND,
    )


def shades(gaps: np.ndarray) -> np.ndarray:
    """Return a cell's CSS for each gap: orange above zero, blue below, and clear for NaN."""
    known = np.abs(gaps[np.isfinite(gaps)])
    # A few outliers must not wash out all the others.
    reach = (np.quantile(known, 0.95) if known.size else 0) or 1
    steps = np.round(N_SHADES * np.clip(np.nan_to_num(gaps) / reach, -1, 1)).astype(int)
    styles = [
        "background-color: rgba({}, {}, {}, {:.2f})".format(
            *hex_to_rgb(PALETTE[step > 0]), DARKEST * abs(step) / N_SHADES
        )
        for step in range(-N_SHADES, N_SHADES + 1)
    ]
    return np.array(styles, object)[steps + N_SHADES]
