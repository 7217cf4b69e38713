"""What a link or a saved view says about a map."""

from typing import Literal

from embedder.records import OpenRecord
from embedder.run.manifest import DEFAULT_VIEW, View

Method = Literal["auto", "pca", "tsne"]


class MapState(OpenRecord):
    """Everything that decides what a map looks like."""

    column: str
    view: View = DEFAULT_VIEW
    method: Method = "auto"
    dims: Literal[2, 3] = 2
    perplexity: float | None = None
    colour: str = "mean"
    size: str = "none"
    focus: str | None = None
    selection: tuple[str, ...] = ()
    isolated: tuple[str, ...] = ()
    hide_rare: bool = False
    line: bool = False
