"""What the user may choose about training. `None` leaves the choice to the preset."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from embedder.base.records import Record
from embedder.errors import EmbedderError

Preset = Literal["fast", "balanced", "paper"]
TargetScale = Literal["auto", "log", "linear"]
NamedLoss = Literal["poisson", "gamma", "tweedie", "squared", "absolute"]
Loss = Literal["auto", NamedLoss]

MAX_MEMBERS = 10
MAX_WIDTH = 64


class Settings(Record):
    """The training settings, with the values that each may take."""

    model_config = ConfigDict(extra="forbid")

    preset: Preset = "balanced"
    seed: int = Field(default=0, ge=0, lt=2**32)
    target_scale: TargetScale = "auto"
    loss: Annotated[Loss, BeforeValidator(lambda loss: loss or "auto")] = "auto"
    keep_extremes: bool = False
    split_by: str | None = None
    members: int | None = Field(default=None, ge=1, le=MAX_MEMBERS)
    # For cross-fitted features, each member leaves out a whole fold, so one leaves out each row.
    members_are_folds: bool = False
    layers: tuple[Annotated[int, Field(ge=1, le=2048)], ...] | None = Field(
        default=None, min_length=1, max_length=6
    )
    dropout: float = Field(default=0.0, ge=0, le=0.9)
    epochs: int | None = Field(default=None, ge=1, le=10_000)
    batch_size: int | None = Field(default=None, ge=1, le=16_384)
    widths: dict[str, Annotated[int, Field(ge=1, le=MAX_WIDTH)]] = Field(default_factory=dict)

    @classmethod
    def checked(cls, **choices: Any) -> Self:
        """Build the settings, or raise an `EmbedderError` that names the first invalid one."""
        try:
            return cls(**choices)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0]).replace("_", " ")
            raise EmbedderError(
                f"The setting '{name}' cannot be {fault['input']!r}. {fault['msg']}."
            ) from None
