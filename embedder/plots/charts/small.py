"""Draws a finding's small chart as SVG, which the dashboard and the report both show as a picture.

Its colours are readable on a light page and on a dark one.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from embedder.analysis.figure_text import percent, round_number, shortened
from embedder.plots.charts.style import PALETTE
from embedder.runs.stored_findings import SmallChart

WIDTH, ROW, CURVE_HEIGHT = 320, 19, 130
INK, MUTED = "#737a87", "#a9afba"
# The mean width of a letter in a wide typeface, in pixels.
LETTER = 7.2

Shape = tuple[str, dict[str, object], str]


def _text(words: str, x: float, y: float, anchor: str = "start", fill: str = INK) -> Shape:
    return (
        "text",
        {"x": round(x, 1), "y": round(y + 4, 1), "text-anchor": anchor, "fill": fill},
        words,
    )


def _figure(chart: SmallChart, value: float) -> str:
    return percent(value) if chart.is_share else round_number(value)


def _bars(chart: SmallChart, values: np.ndarray) -> Iterator[Shape]:
    labels = [shortened(label, 21) for label in chart.labels]
    texts = [_figure(chart, value) for value in values]
    left, right = LETTER * max(map(len, labels)) + 8, WIDTH - LETTER * max(map(len, texts)) - 8
    ends = min(0, values.min()), max(0, values.max())
    zero, *tips = np.interp([0, *values], ends, (left, right))
    yield _text(shortened(chart.series[0].name, 44), 0, ROW / 2)
    for place, (label, text, tip) in enumerate(zip(labels, texts, tips, strict=True)):
        y, fill = (
            ROW * (place + 1.5),
            PALETTE[0] if place in chart.marked or not chart.marked else MUTED,
        )
        box = {
            "x": round(min(zero, tip), 1),
            "y": y - 6,
            "width": round(max(abs(tip - zero), 1), 1),
        }
        yield _text(label, left - 6, y, "end")
        yield "rect", box | {"height": 12, "fill": fill}, ""
        yield _text(text, max(zero, tip) + 4, y)


def _curves(chart: SmallChart, values: np.ndarray) -> Iterator[Shape]:
    ends = np.nanmin(values), np.nanmax(values)
    texts, n = [_figure(chart, end) for end in ends], len(chart.labels)
    left, bottom, start = LETTER * max(map(len, texts)) + 16, CURVE_HEIGHT - ROW - 4, 0.0
    slot = (WIDTH - left) / n
    xs, ys = left + slot * (np.arange(n) + 0.5), np.interp(values, ends, (bottom, ROW + 6))
    yield from (
        _text(text, left - 8, y, "end") for text, y in zip(texts, (bottom, ROW + 6), strict=True)
    )
    for series, heights, colour in zip(chart.series, ys, (PALETTE[0], PALETTE[1]), strict=False):
        points = [
            (round(x, 1), round(y, 1)) for x, y in zip(xs, heights, strict=True) if np.isfinite(y)
        ]
        line = " ".join(f"{x},{y}" for x, y in points)
        yield "polyline", {"points": line, "fill": "none", "stroke": colour, "stroke-width": 2}, ""
        yield from (("circle", {"cx": x, "cy": y, "r": 2.5, "fill": colour}, "") for x, y in points)
        yield _text(name := f"━ {shortened(series.name, 24)}", left + start, ROW / 2, fill=colour)
        start += LETTER * len(name) + 14
    taken: list[tuple[float, float]] = []
    for place in dict.fromkeys([*chart.marked, 0, n - 1, *range(n)]):
        half = LETTER * len(label := shortened(chart.labels[place], 16)) / 2
        x = float(np.clip(xs[place], half, WIDTH - half))
        if all(abs(x - other) > half + reach + 8 for other, reach in taken):
            taken.append((x, half))
            yield _text(label, x, CURVE_HEIGHT - ROW / 2, "middle")


def small_svg(chart: SmallChart) -> str:
    """Return the chart's SVG. Users' text is escaped, as ElementTree writes it."""
    values = np.array([series.values for series in chart.series], float)
    is_bars = chart.kind == "bars"
    height = ROW * (len(chart.labels) + 1) if is_bars else CURVE_HEIGHT
    frame = {"viewBox": f"0 0 {WIDTH} {height}", "width": str(WIDTH), "height": str(height)}
    lettering = {"font-family": "system-ui, sans-serif", "font-size": "11"}
    root = Element("svg", frame | lettering, xmlns="http://www.w3.org/2000/svg")
    if np.isfinite(values).any():
        shapes = _bars(chart, np.nan_to_num(values[0])) if is_bars else _curves(chart, values)
        for tag, attributes, words in shapes:
            shape = SubElement(root, tag, {name: str(value) for name, value in attributes.items()})
            shape.text = "".join(filter(str.isprintable, words))
    return tostring(root, encoding="unicode")
