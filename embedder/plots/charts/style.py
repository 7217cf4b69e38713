"""What all figures share: colours that work in both themes and for colour-blind readers."""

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
    """Users' text, safe from Plotly's tags, templates and TeX, and Streamlit's colour codes."""
    return str(text).translate(_ENTITIES)


def new_figure(*traces: Any, height: int = 340, **layout: Any) -> go.Figure:
    """It has no template, so that the page or the report gives the theme."""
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
    """Positions with text, so that "007" and "7", or two shortened labels, stay apart."""
    texts = [plain(shortened(label, 20)) for label in labels]
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": texts,
        "showgrid": False,
        "zeroline": False,
    }


def log_axis(low: float, high: float) -> dict[str, Any]:
    """Over a wide range a label at every digit would overlap. "D2" labels 1, 2 and 5."""
    ticks = 1 if high > 1000 * low else "D2" if high > 10 * low else None
    return {"type": "log", "dtick": ticks, "minorloglabels": "complete"}


def toolbar(file_stem: str) -> dict[str, Any]:
    """Plotly's config: its camera button saves the picture, and nothing links out."""
    return {
        "displaylogo": False,
        "showSendToCloud": False,
        "modeBarButtonsToRemove": ["sendChartToCloud", "autoScale2d"],
        "toImageButtonOptions": {"format": "png", "filename": file_stem, "scale": 2},
    }
