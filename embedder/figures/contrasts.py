"""Figures that set categories against each other: the distance heat map, and two predictions."""

import pandas as pd
import plotly.graph_objects as go

from embedder.analysis.differences import Across
from embedder.analysis.wording import shortened
from embedder.figures.style import LEGEND, SCALE, label_ticks, new_figure, plain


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
    levels, form = list(across.breakdown.levels), ".1%" if shares else ",.4~r"
    as_line = across.breakdown.ordered and len(levels) > 2
    traces = [
        (go.Scatter if as_line else go.Bar)(
            y=values.tolist(),
            name=plain(shortened(name)),
            hovertext=list(map(plain, levels)),
            hovertemplate=f"%{{hovertext}}: %{{y:{form}}}",
        )
        for name, values in zip(names, across.predictions, strict=True)
    ]
    return new_figure(
        *traces,
        height=300,
        xaxis=label_ticks(levels) | {"title": plain(across.breakdown.column)},
        yaxis={
            "title": plain(shortened(outcome)),
            "tickformat": ".0%" if shares else None,
        },
        legend=LEGEND,
    )
