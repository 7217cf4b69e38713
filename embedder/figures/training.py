"""The loss curve, live during training and kept with the run."""

from collections.abc import Sequence

import plotly.graph_objects as go

from embedder.figures.style import GREY, LEGEND, log_axis, new_figure


def loss_figure(
    curve: Sequence[tuple[float, float, float]], best_epoch: float | None = None
) -> go.Figure:
    epochs = [point[0] for point in curve]
    losses = [loss for point in curve for loss in point[1:]]
    traces = [
        go.Scatter(
            x=epochs,
            y=[point[at] for point in curve],
            name=name,
            mode="lines+markers",
            marker_size=4,
        )
        for at, name in ((1, "training rows"), (2, "held-out rows"))
    ]
    figure = new_figure(
        *traces,
        xaxis={"title": "epoch (passes through the rows)"},
        yaxis={"title": "loss (lower is better)"} | log_axis(min(losses), max(losses)),
        legend=LEGEND,
    )
    if best_epoch is not None:
        figure.add_vline(best_epoch, line={"color": GREY, "dash": "dot"}, annotation_text="kept")
    return figure
