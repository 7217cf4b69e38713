"""The state of a map, as a link or a saved view records it."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from embedder.base.records import OpenRecord
from embedder.runs.facts import DEFAULT_VIEW, View

Method = Literal["auto", "pca", "tsne"]
Chart = Literal["map", "ranked"]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


def _check_ranges(ends: tuple[float, ...]) -> tuple[float, ...]:
    if ends[0] >= ends[1] or ends[2] >= ends[3]:
        raise ValueError("a range must rise")
    return ends


# Left, right, bottom and top, from the picture's middle and in shares of its size.
Zoom = Annotated[
    tuple[Coordinate, ...], Field(min_length=4, max_length=4), AfterValidator(_check_ranges)
]
# Plotly's eye, centre and up, each as x, y and z.
Camera = Annotated[tuple[Coordinate, ...], Field(min_length=9, max_length=9)]


class MapState(OpenRecord):
    """Everything that decides what a map looks like."""

    column: str
    view: View = DEFAULT_VIEW
    # The columns of a profile, where the user chose them.
    using: tuple[str, ...] = ()
    method: Method = "auto"
    dims: Literal[2, 3] = 2
    perplexity: float | None = None
    isolated: tuple[str, ...] = ()
    # What follows needs no new projection, and the browser changes it by itself.
    chart: Chart | Literal["auto"] = "auto"
    colour: str = "mean"
    # The attributes to plot in place of the map's own axes.
    x: str = "map"
    y: str = "map"
    size: str = "none"
    label: str = "auto"
    focus: str | None = None
    selection: tuple[str, ...] = ()
    hide_rare: bool = False
    line: bool = False
    tool: Literal["pan", "zoom", "lasso", "box"] = "pan"
    zoom: Zoom | None = None
    ranked_zoom: Zoom | None = None
    camera: Camera | None = None

    def changed(self, **changes: object) -> Self:
        """Return the state with these changes. A new column resets all but the way of viewing."""
        fields = self.model_dump()
        if changes.get("column", self.column) != self.column:
            fields = {name: fields[name] for name in ("view", "method", "dims", "tool", "camera")}
        # Someone who chooses a projection wants to see the whole of it.
        elif changes.keys() & {"view", "using", "method", "dims", "perplexity"}:
            fields |= {"chart": "auto", "zoom": None, "x": "map", "y": "map"}
        if changes.get("view", "profile") != "profile":
            fields["using"] = ()
        return self.model_validate(fields | changes)


IN_BROWSER = tuple(MapState.model_fields)[tuple(MapState.model_fields).index("chart") :]
