"""How long work tells a front where it stands."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """`curve` holds (epoch, training loss, held-out loss) for each check so far."""

    stage: str
    fraction: float
    curve: tuple[tuple[float, float, float], ...] = ()


# A listener stops the work by raising `Cancelled`.
Listener = Callable[[Progress], None]


def ignore_progress(progress: Progress) -> None:
    """The listener of callers that only want the result."""
