"""The errors that a front turns into a message."""


class EmbedderError(ValueError):
    """Something the user can put right. The message says what was found and what to do."""


class Cancelled(EmbedderError):
    """The user stopped the work."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)
