"""Figures of a model: its training, its accuracy, its columns, its network and its evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from embedder.analysis.evaluation import Evaluation
from embedder.analysis.evaluation.encodings import EMBEDDINGS, ENCODINGS
from embedder.analysis.evaluation.models import MODELS
from embedder.analysis.figure_text import shortened
from embedder.base.text import counted
from embedder.network.encoding.target import Target
from embedder.plots.charts.style import (
    GREY,
    LEGEND,
    PALETTE,
    label_ticks,
    log_axis,
    new_figure,
    plain,
)
from embedder.runs import TargetRun
from embedder.runs.scores import HeldOutCharts, Histogram, Line

HEIGHT = 330
MAX_BARS = 20
MAX_CLASSES_WITH_COUNTS = 10
SHARES = {"tickformat": ".0%", "range": [-0.02, 1.02], "zeroline": False}
MAX_INPUTS_DRAWN = 16
ROW_PIXELS = 34
# Where the parts of the network stand across its diagram, from 0 to 100.
COLUMNS, VECTORS, LAYERS = (0, 29), (33, 50), (55, 100)
EMBEDDING, NUMBERS, DENSE = PALETTE[:3]
# These follow the order of the encodings. The shapes tell them apart without colour.
COLOURS = (PALETTE[3], PALETTE[1], PALETTE[2], PALETTE[0])
SYMBOLS = ("circle", "square", "triangle-up", "diamond")
GAP = 0.16


def _diagonal(low: float, high: float, name: str) -> go.Scatter:
    line = {"color": GREY, "dash": "dot", "width": 1.5}
    return go.Scatter(
        x=[low, high], y=[low, high], mode="lines", line=line, name=name, hoverinfo="skip"
    )


def _against_diagonal(traces: list[go.Scatter], diagonal: str, x: str, y: str) -> go.Figure:
    """Plot shares against shares, with a diagonal. The texts name the diagonal and the axes."""
    axes = {"xaxis": SHARES | {"title": x}, "yaxis": SHARES | {"title": y}}
    return new_figure(*traces, _diagonal(0, 1, diagonal), height=HEIGHT, legend=LEGEND, **axes)


def predicted_figure(target: Target, diagnostics: HeldOutCharts) -> go.Figure:
    """Plot predicted against actual values for the held-out rows.

    A run keeps no rows, so each point stands for the rows in one cell of a grid.
    """
    low, high = np.array(diagnostics.edges[:-1]), np.array(diagnostics.edges[1:])
    centres = (low + high) / 2
    if target.log:
        centres = np.where(low > 0, np.sqrt(np.abs(low * high)), centres)
    grid = np.array(diagnostics.grid)
    actual, predicted = np.nonzero(grid)
    counts = grid[actual, predicted]
    points = go.Scatter(
        x=centres[actual],
        y=centres[predicted],
        customdata=counts,
        mode="markers",
        name="held-out rows",
        marker={
            "size": 2.5 + 11 * np.sqrt(counts / counts.max()),
            "color": PALETTE[0],
            "opacity": 0.7,
            "line_width": 0,
        },
        hovertemplate="actual about %{x:,.3~r}<br>predicted about %{y:,.3~r}<br>"
        "rows: %{customdata:,}<extra></extra>",
    )
    axis = log_axis(centres[0], centres[-1]) if target.log else {}
    name = plain(shortened(target.name, 28))
    return new_figure(
        points,
        _diagonal(centres[0], centres[-1], "a perfect prediction"),
        height=HEIGHT,
        xaxis=axis | {"title": f"actual {name}"},
        yaxis=axis | {"title": f"predicted {name}"},
        legend=LEGEND,
    )


def residual_figure(residuals: Histogram, target_name: str) -> go.Figure:
    edges = np.array(residuals.edges)
    bars = go.Bar(
        x=(edges[:-1] + edges[1:]) / 2,
        y=residuals.counts,
        marker_color=PALETTE[0],
        hovertemplate="off by about %{x:,.3~r}<br>rows: %{y:,}<extra></extra>",
    )
    figure = new_figure(
        bars,
        height=HEIGHT,
        bargap=0.05,
        xaxis={"title": f"actual minus predicted {plain(shortened(target_name, 28))}"},
        yaxis={"title": "held-out rows"},
    )
    return figure.add_vline(0, line={"color": GREY, "dash": "dot"})


def roc_figure(curves: tuple[Line, ...]) -> go.Figure:
    traces = [
        go.Scatter(
            x=(0, *curve.x),
            y=(0, *curve.y),
            mode="lines",
            name=plain(shortened(curve.name, 20)),
            line_color=PALETTE[position % len(PALETTE)],
            hovertemplate="catches %{y:.0%} with %{x:.1%} false alarms",
        )
        for position, curve in enumerate(curves)
    ]
    return _against_diagonal(traces, "guessing", "false alarms", "cases caught")


def calibration_figure(curve: Line) -> go.Figure:
    points = go.Scatter(
        x=curve.x,
        y=curve.y,
        mode="lines+markers",
        name=plain(shortened(curve.name, 20)),
        line_color=PALETTE[0],
        hovertemplate="said %{x:.1%}, came true %{y:.1%}<extra></extra>",
    )
    axes = "chance that the model gave", "how often it came true"
    return _against_diagonal([points], "as promised", *axes)


def confusion_figure(target: Target, diagnostics: HeldOutCharts) -> go.Figure:
    """Plot the confusion matrix, shaded by share of the actual class so that rare classes show."""
    labels = list(target.class_labels)
    grid = np.array(diagnostics.grid)
    cells = go.Heatmap(
        z=(grid / np.maximum(grid.sum(axis=1, keepdims=True), 1)).tolist(),
        zmin=0,
        zmax=1,
        text=[[f"{count:,}" for count in row] for row in grid],
        texttemplate="%{text}" if len(labels) <= MAX_CLASSES_WITH_COUNTS else None,
        hovertext=[[f"{plain(a)}, predicted as {plain(p)}" for p in labels] for a in labels],
        hovertemplate="%{hovertext}<br>rows: %{text} (%{z:.0%})<extra></extra>",
        colorscale=["#E8F1F9", PALETTE[4]],
        showscale=False,
        xgap=2,
        ygap=2,
    )
    return new_figure(
        cells,
        height=max(HEIGHT, 120 + 14 * len(labels)),
        xaxis=label_ticks(labels) | {"title": "predicted"},
        yaxis=label_ticks(labels) | {"title": "actual", "autorange": "reversed"},
    )


def importance_figure(run: TargetRun) -> go.Figure:
    """Plot the permutation importance of the top columns. One with no signal is grey."""
    rises = run.manifest.importance
    names = sorted(rises, key=lambda name: -rises[name])[:MAX_BARS]

    def kind_of(name: str) -> str:
        if name not in run.embedded:
            return "numeric"
        return "no signal" if run.embedded[name].facts.signal == "none" else "categorical"

    traces = []
    for kind, colour in (("categorical", PALETTE[0]), ("numeric", PALETTE[1]), ("no signal", GREY)):
        if of_kind := [name for name in names if kind_of(name) == kind]:
            bars = go.Bar(
                x=[max(0.0, rises[name]) for name in of_kind],
                y=[names.index(name) for name in of_kind],
                text=[f"{rises[name]:+,.{int(abs(rises[name]) < 0.1)}%}" for name in of_kind],
                hovertext=list(map(plain, of_kind)),
                hovertemplate="%{hovertext}: %{text}<extra></extra>",
                name=kind,
                width=0.75,
                marker_color=colour,
            )
            traces.append(bars.update(orientation="h", textposition="outside", cliponaxis=False))
    longest = max(0.01, rises[names[0]])
    return new_figure(
        *traces,
        height=max(HEIGHT, 100 + 22 * len(names)),
        barmode="overlay",
        xaxis={"title": "rise in loss", "tickformat": ",.1~%", "range": [0, 1.2 * longest]},
        yaxis=label_ticks(names) | {"autorange": "reversed"},
        showlegend=True,
        legend=LEGEND,
    )


def loss_figure(
    curve: Sequence[tuple[float, float, float]], best_epoch: float | None = None
) -> go.Figure:
    """Plot the losses in `curve`, whose points are (epoch, training loss, held-out loss)."""
    epochs = [point[0] for point in curve]
    losses = [loss for point in curve for loss in point[1:]]
    traces = [
        go.Scatter(
            x=epochs,
            y=[point[position] for point in curve],
            name=name,
            mode="lines+markers",
            marker_size=4,
        )
        for position, name in ((1, "training rows"), (2, "held-out rows"))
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


@dataclass(frozen=True)
class _Input:
    """One line of the network's diagram: an input, and what the network makes of it."""

    source: str
    becomes: str
    colour: str


def _inputs(run: TargetRun) -> list[_Input]:
    """Return a line for each embedding (the widest, if not all fit), and one for the numbers."""
    columns, rest = list(run.embedded.values()), []
    if len(columns) > MAX_INPUTS_DRAWN:
        columns.sort(key=lambda column: -column.facts.width)
        columns, rest = columns[: MAX_INPUTS_DRAWN - 1], columns[MAX_INPUTS_DRAWN - 1 :]
    inputs = [
        _Input(
            f"<b>{plain(shortened(column.name, 22))}</b> · {len(column):,} "
            f"{'category' if len(column) == 1 else 'categories'}",
            f"embedding of {column.facts.width}",
            EMBEDDING,
        )
        for column in columns
    ]
    if rest:
        total = sum(column.facts.width for column in rest)
        inputs.append(_Input(f"{len(rest):,} more columns", f"{total:,} in all", EMBEDDING))
    encoder = run.manifest.encoder
    if encoder.numeric:
        source = counted(len(encoder.numeric), "numeric column")
        inputs.append(_Input(source, f"{encoder.n_numbers:,} scaled values", NUMBERS))
    return inputs


def _layers(run: TargetRun) -> list[tuple[str, int, str]]:
    """Return each layer's text, size and colour, from the joined inputs to the output."""
    kernels = run.weights.kernels
    n_in, n_out = kernels[0].shape[1], kernels[-1].shape[2]
    dense = [kernel.shape[2] for kernel in kernels[:-1]]
    last = "sigmoid" if run.weights.sigmoid_output else run.family.output_name
    return [
        (f"joined<br><b>{n_in:,}</b>", n_in, GREY),
        *((f"dense<br><b>{units:,}</b><br>ReLU", units, DENSE) for units in dense),
        (f"output<br><b>{n_out}</b><br>{last}", n_out, PALETTE[3]),
    ]


def network_figure(run: TargetRun) -> go.Figure:
    """Draw a diagram of the network, from the input columns to the output."""
    inputs, layers = _inputs(run), _layers(run)
    n_rows = max(4, len(inputs))
    hidden = {"visible": False, "fixedrange": True}
    figure = new_figure(
        height=20 + ROW_PIXELS * n_rows,
        margin={"t": 10},
        xaxis=hidden | {"range": [-0.5, 100.5]},
        yaxis=hidden | {"range": [n_rows / 2, -n_rows / 2]},
    )

    def box(across: tuple[float, float], y: float, height: float, text: str, colour: str) -> None:
        corners = {"x0": across[0], "x1": across[1], "y0": y - height / 2, "y1": y + height / 2}
        red, green, blue = bytes.fromhex(colour[1:])
        fill = f"rgba({red}, {green}, {blue}, 0.18)"
        figure.add_shape(type="rect", fillcolor=fill, line={"color": colour, "width": 1}, **corners)
        figure.add_annotation(x=sum(across) / 2, y=y, text=text, showarrow=False, font_size=13)

    def arrow(start: float, end: float, y: float) -> None:
        tail = {"ax": start, "ay": y, "axref": "x", "ayref": "y"}
        figure.add_annotation(x=end, y=y, text="", arrowhead=2, arrowcolor=GREY, **tail)

    for position, line in enumerate(inputs):
        y = position - (len(inputs) - 1) / 2
        box(COLUMNS, y, 0.8, line.source, GREY)
        arrow(COLUMNS[1], VECTORS[0], y)
        box(VECTORS, y, 0.8, line.becomes, line.colour)
        arrow(VECTORS[1], LAYERS[0], y)
    step = (LAYERS[1] - LAYERS[0]) / (len(layers) - 0.3)
    largest = max(size for _, size, _ in layers)
    for position, (text, size, colour) in enumerate(layers):
        left = LAYERS[0] + position * step
        height = max(2.0, (n_rows - 0.2) * (size / largest) ** 0.5) if position else n_rows - 0.2
        box((left, left + 0.7 * step), 0, height, text, colour)
        if position:
            arrow(left - 0.3 * step, left, 0)
    return figure


def evaluation_figure(result: Evaluation) -> go.Figure:
    metric, traces = result.metric, []
    for position, encoding in enumerate(ENCODINGS):
        cells = [cell for cell in result.scored if cell.encoding == encoding]
        size = 14 if encoding == EMBEDDINGS else 10
        points = go.Scatter(
            x=[MODELS.index(cell.model) + GAP * (position - 1.5) for cell in cells],
            y=[cell.score(metric) for cell in cells],
            error_y={"array": [cell.spread(metric) for cell in cells], "color": COLOURS[position]},
            hovertext=[f"{cell.name}: {result.shown(cell)}" for cell in cells],
            hoverinfo="text",
            mode="markers",
            name=encoding,
            marker={"color": COLOURS[position], "symbol": SYMBOLS[position], "size": size},
        )
        traces.append(points)
    figure = new_figure(
        *traces,
        height=330,
        xaxis=label_ticks(list(MODELS)) | {"range": [-0.5, len(MODELS) - 0.5]},
        yaxis={"title": result.metric_line, "zeroline": False},
        legend={"orientation": "h", "y": -0.12, "yanchor": "top"},
    )
    for position in range(1, len(MODELS)):
        figure.add_vline(position - 0.5, line={"color": GREY, "width": 1}, opacity=0.3)
    scores, guess = [cell.score(metric) for cell in result.scored], result.baseline.score(metric)
    # The baseline is left out if it is far from the scores, since it would squeeze them together.
    reach = max(scores) - min(scores)
    if min(scores) - reach <= guess <= max(scores) + reach:
        line = {"color": GREY, "dash": "dot"}
        figure.add_hline(guess, line=line, annotation_text=result.baseline.model)
    return figure
