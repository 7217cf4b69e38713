"""Chooses which labels to show, and on which side of their points. Plotly lets them pile up."""

import unicodedata
from collections.abc import Sequence

import numpy as np

CHARACTER_WIDTH = 7.0
LINE_HEIGHT = 14.0
CLEARANCE = 7.0
MAX_TRIED = 400
MAX_SHOWN = 60
SIDES = {
    "top center": (0, 1),
    "bottom center": (0, -1),
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "top right": (1, 1),
    "bottom left": (-1, -1),
    "top left": (-1, 1),
    "bottom right": (1, -1),
}


def text_width(text: str) -> float:
    return CHARACTER_WIDTH * sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _overlap(centres: np.ndarray, half: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The area that each candidate shares with `boxes`: (x, y, half width, half height)."""
    reach = half + boxes[:, 2:] - np.abs(centres[:, None] - boxes[:, :2])
    return np.clip(reach, 0, 2 * np.minimum(half, boxes[:, 2:])).prod(axis=2).sum(axis=1)


def place_labels(pixels: np.ndarray, texts: Sequence[str], n_required: int) -> dict[int, str]:
    """Position to side, for the labels that fit. They come most wanted first.

    The first `n_required` show in any case, on their least crowded side.
    """
    directions = np.array(list(SIDES.values()))
    points = np.column_stack([pixels[:MAX_TRIED], np.full((len(pixels[:MAX_TRIED]), 2), 4.0)])
    taken = np.empty((0, 4))
    placed: dict[int, str] = {}
    for at, text in enumerate(texts[:MAX_TRIED]):
        half = np.array([text_width(text) + 4, LINE_HEIGHT]) / 2
        centres = pixels[at] + directions * (half + CLEARANCE)
        on_labels = _overlap(centres, half, taken)
        best = int((10 * on_labels + _overlap(centres, half, points)).argmin())
        if at < n_required or (on_labels[best] == 0 and len(placed) < MAX_SHOWN):
            placed[at] = list(SIDES)[best]
            taken = np.vstack([taken, [*centres[best], *half]])
    return placed
