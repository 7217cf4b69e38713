"""Shows a column's interactive map in a notebook's cell."""

import html
import os
from collections.abc import Sequence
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
    """An interactive map, as `plot` returns it. A notebook displays it, and `save` writes it."""

    run: StoredRun
    state: MapState

    def _repr_html_(self) -> str:
        """Return the map in an iframe, which keeps its script and styles from the notebook's."""
        page = html.escape(cell_html(self.run, self.state))
        return (
            f'<iframe srcdoc="{page}" title="{html.escape(self.state.column)}" '
            f'style="width: 100%; height: {FRAME_HEIGHT}px; border: 0"></iframe>'
        )

    def save(self, path: str | os.PathLike[str], *, min_rows: int | None = None) -> None:
        """Write the map as one HTML file that works offline.

        The page is made from the run's copy to share, so it hides small groups and rounds averages.

        Parameters
        ----------
        path : str or path-like
            Where to write. A file there is replaced.
        min_rows : int, optional
            Categories and cells of fewer people are hidden. The default is the run's own
            threshold, which starts at 5. With 1, nothing is hidden or rounded.

        Returns
        -------
        None

        Raises
        ------
        EmbedderError
            If the copy has no category of this column, or the file cannot be written.
        """
        write_file(path, map_html(self.run, self.state, min_rows).encode())


def plot(
    run: StoredRun,
    column: str,
    *,
    view: View = DEFAULT_VIEW,
    method: Method = "auto",
    dims: Literal[2, 3] = 2,
    perplexity: float | None = None,
    using: str | Sequence[str] = (),
) -> Plot:
    """Draw the interactive map of a column's categories, for a notebook.

    As the last line of a cell, the map shows as it does in the dashboard, and works offline. It
    shows every category, however small. `Plot.save` writes a page that is fit to share.

    Parameters
    ----------
    run : Run
        A run from `embedder.train` or `embedder.load`.
    column : str
        One of ``run.columns``, or "All columns together" for the small ones on one map.
    view : {"effect", "pattern", "weights", "profile"}, default="effect"
        Which vectors to draw, as in `Run.vectors`. A run with no target has only the default.
    method : {"auto", "pca", "tsne"}, default="auto"
        How the vectors are projected to the map.
    dims : {2, 3}, default=2
        The number of the map's dimensions.
    perplexity : float, optional
        The perplexity of t-SNE. By default it follows from the number of categories.
    using : str or list of str, optional
        For the profile view, the columns in which categories are to be alike.

    Returns
    -------
    Plot
        The map, which a notebook displays.

    Raises
    ------
    EmbedderError
        If the run has no such column, or an option is not valid.

    Examples
    --------
    >>> import embedder
    >>> run = embedder.train("sample_data/bikes.csv", "bikers")
    >>> hours = embedder.plot(run, "hour", method="pca")
    >>> hours.save("hour.html")
    """
    if not isinstance(run, StoredRun):
        raise EmbedderError("plot takes a run, as embedder.train and embedder.load give.")
    for name, value, allowed in (
        ("view", view, (*VIEWS, "profile")),
        ("method", method, ("auto", "pca", "tsne")),
        ("dims", dims, (2, 3)),
    ):
        if value not in allowed:
            choices = ", ".join(map(repr, allowed))
            raise EmbedderError(f"{name} must be one of {choices}, not {value!r}.")
    check_perplexity(perplexity)
    mapped = run.mapped(column).using(using, view)
    state = MapState(
        column=mapped.name,
        view=mapped.resolved(view),
        using=mapped.chosen_measures,
        method=method,
        dims=dims,
        perplexity=perplexity,
    )
    return Plot(run, coloured_as_usual(mapped, state))
