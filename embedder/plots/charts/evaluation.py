"""The chart of an evaluation, which shows each model's score under each encoding."""

import plotly.graph_objects as go

from embedder.analysis.evaluation import Evaluation
from embedder.analysis.evaluation.encodings import EMBEDDINGS, ENCODINGS
from embedder.analysis.evaluation.models import MODELS
from embedder.plots.charts.style import GREY, PALETTE, label_ticks, new_figure

# These follow the order of the encodings. The shapes tell them apart without colour.
COLOURS = (PALETTE[3], PALETTE[1], PALETTE[2], PALETTE[0])
SYMBOLS = ("circle", "square", "triangle-up", "diamond")
GAP = 0.16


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
