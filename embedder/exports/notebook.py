"""The map in a notebook's cell."""

import html
import os
from dataclasses import dataclass
from typing import Literal

from embedder.errors import EmbedderError
from embedder.exports.report import cell_html, map_html
from embedder.plots.projection import check_perplexity
from embedder.plots.scene import coloured_as_usual
from embedder.runs import DEFAULT_VIEW, VIEWS, StoredRun, View
from embedder.runs.file import write_file
from embedder.runs.map_state import MapState, Method

FRAME_HEIGHT = 660


@dataclass(frozen=True)
class Plot:
    run: StoredRun
    state: MapState

    def _repr_html_(self) -> str:
        """A frame keeps the map's script and styles apart from the notebook's own."""
        page = html.escape(cell_html(self.run, self.state))
        return (
            f'<iframe srcdoc="{page}" title="{html.escape(self.state.column)}" '
            f'style="width: 100%; height: {FRAME_HEIGHT}px; border: 0"></iframe>'
        )

    def save(self, path: str | os.PathLike[str], *, min_rows: int | None = None) -> None:
        """As a page to send, which is made from the run's copy to share."""
        write_file(path, map_html(self.run, self.state, min_rows).encode())


def plot(
    run: StoredRun,
    column: str,
    *,
    view: View = DEFAULT_VIEW,
    method: Method = "auto",
    dims: Literal[2, 3] = 2,
    perplexity: float | None = None,
) -> Plot:
    """A column's map, which a notebook shows as the dashboard does. It needs no network."""
    if not isinstance(run, StoredRun):
        raise EmbedderError("plot takes a run, as embedder.train and embedder.load give.")
    for name, value, allowed in (
        ("view", view, VIEWS),
        ("method", method, ("auto", "pca", "tsne")),
        ("dims", dims, (2, 3)),
    ):
        if value not in allowed:
            choices = ", ".join(map(repr, allowed))
            raise EmbedderError(f"{name} must be one of {choices}, not {value!r}.")
    check_perplexity(perplexity)
    name = run.column(column).name
    state = MapState(column=name, view=view, method=method, dims=dims, perplexity=perplexity)
    return Plot(run, coloured_as_usual(run.column(name), state))
