"""How long-running work reports its progress to an interface."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """The current stage, and the fraction of the work that is done.

    `curve` holds (epoch, training loss, held-out loss) for each check so far.
    """

    stage: str
    fraction: float
    curve: tuple[tuple[float, float, float], ...] = ()


# A listener stops the work by raising `Cancelled`.
Listener = Callable[[Progress], None]


def ignore_progress(progress: Progress) -> None:
    """Do nothing. This is the listener for callers that only want the result."""
