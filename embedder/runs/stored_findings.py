"""The findings that a shared copy stores, with the figures of their small charts."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from embedder.base.records import Record


class Series(Record):
    name: str
    values: tuple[float | None, ...]


class SmallChart(Record):
    """The figures behind a finding, to draw as bars or as curves. `marked` labels are its own."""

    kind: Literal["bars", "curves"]
    labels: tuple[str, ...]
    series: tuple[Series, ...] = Field(min_length=1, max_length=2)
    marked: tuple[int, ...] = ()
    is_share: bool = False

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if any(len(series.values) != len(self.labels) for series in self.series):
            raise ValueError("a chart needs a figure for each label")
        return self


class SharedFinding(Record):
    """A finding of a whole run as its shared copy states it, with the copy's own figures.

    `first` and `second` are the codes of the two sides that it compares. The first row of `table`
    is the heading.
    """

    text: str
    column: str
    first: tuple[Annotated[int, Field(ge=0)], ...]
    second: tuple[Annotated[int, Field(ge=0)], ...]
    table: tuple[tuple[str, ...], ...] = Field(min_length=1)
    note: str
    claim: dict[str, Any]
    chart: SmallChart | None = None
