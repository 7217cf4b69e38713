"""The curve of what segments keep, and the shades of a response table."""

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from embedder.figures.style import GREY, LEGEND, PALETTE, new_figure
from embedder.segments.segmentation import Curve

N_SHADES = 8
# See-through, so that the page's own text colour stays readable on it in both themes.
DARKEST = 0.65


def curve_figure(curve: Curve, count: int, kept: float) -> go.Figure:
    """The best cut for each number of segments, with the suggestion and the segments in hand."""
    hover = {"hovertemplate": "%{x} segments keep %{y:.1%}<extra></extra>"}
    counts = list(range(1, len(curve.kept) + 1))
    ring = {"symbol": "circle-open", "size": 17, "color": PALETTE[0], "line_width": 2}
    suggested = {"x": [curve.suggested], "y": [curve.kept[curve.suggested - 1]]}
    own = {"symbol": "diamond", "size": 10, "color": PALETTE[5]}
    return new_figure(
        go.Scatter(x=counts, y=curve.kept, line_color=GREY, name="best cut", **hover),
        go.Scatter(mode="markers", marker=ring, name="suggested", **suggested, **hover),
        go.Scatter(x=[count], y=[kept], mode="markers", marker=own, name="yours", **hover),
        height=190,
        xaxis={"title": {"text": "segments", "standoff": 4}, "fixedrange": True},
        yaxis={"title": "kept", "tickformat": ".0%", "range": [-0.05, 1.1], "fixedrange": True},
        legend=LEGEND,
    )


def shades(gaps: np.ndarray) -> np.ndarray:
    """A cell's CSS for each gap: orange above zero, blue below, and nothing where it is NaN."""
    known = np.abs(gaps[np.isfinite(gaps)])
    # A few wild cells must not wash out all the others.
    reach = (np.quantile(known, 0.95) if known.size else 0) or 1
    steps = np.round(N_SHADES * np.clip(np.nan_to_num(gaps) / reach, -1, 1)).astype(int)
    styles = [
        "background-color: rgba({}, {}, {}, {:.2f})".format(
            *hex_to_rgb(PALETTE[step > 0]), DARKEST * abs(step) / N_SHADES
        )
        for step in range(-N_SHADES, N_SHADES + 1)
    ]
    return np.array(styles, object)[steps + N_SHADES]
