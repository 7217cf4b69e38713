"""The style of all figures, with colours that suit both themes and colour-blind readers."""

from typing import Any

import plotly.graph_objects as go

from embedder.analysis.figure_text import shortened

# Okabe and Ito's palette, with its black and yellow replaced by tones that show on any background.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8C6BD9", "#A6A12A")
GREY = "#8A8F98"
# Viridis without its darkest and lightest ends, which vanish into one theme or the other.
SCALE = ("#46449B", "#31688E", "#21918C", "#35B779", "#90D743", "#E3CF1C")
LEGEND = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}

_ENTITIES = str.maketrans({char: f"&#{ord(char)};" for char in "&<>%#$"} | {"\n": " ", "\r": " "})


def plain(text: object) -> str:
    """Escape users' text against Plotly's tags, templates and TeX, and Streamlit's colour codes."""
    return str(text).translate(_ENTITIES)


def new_figure(*traces: Any, height: int = 340, **layout: Any) -> go.Figure:
    """Return a figure with no template, so that the page or the report supplies the theme."""
    usual = {
        "template": "none",
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "colorway": PALETTE,
        "xaxis": {"automargin": True},
        "yaxis": {"automargin": True},
    }
    return go.Figure(traces, usual).update_layout(layout)


def label_ticks(labels: list[str]) -> dict[str, object]:
    """Return ticks by position, so that "007" and "7", or two shortened labels, stay apart."""
    texts = [plain(shortened(label, 20)) for label in labels]
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": texts,
        "showgrid": False,
        "zeroline": False,
    }


def log_axis(low: float, high: float) -> dict[str, Any]:
    """Return a logarithmic axis, with fewer labels over a wide range so that they do not overlap.

    Plotly's "D2" labels 1, 2 and 5 in each decade.
    """
    ticks = 1 if high > 1000 * low else "D2" if high > 10 * low else None
    return {"type": "log", "dtick": ticks, "minorloglabels": "complete"}


def toolbar(file_stem: str) -> dict[str, Any]:
    """Return Plotly's config: the camera button saves the picture and nothing links out."""
    return {
        "displaylogo": False,
        "showSendToCloud": False,
        "modeBarButtonsToRemove": ["sendChartToCloud", "autoScale2d"],
        "toImageButtonOptions": {"format": "png", "filename": file_stem, "scale": 2},
    }
