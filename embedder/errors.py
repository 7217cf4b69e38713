"""The errors that a front turns into a message."""

from embedder.notes import Note


class EmbedderError(ValueError):
    """Something the user can put right. The message says what was found and what to do.

    Give it a `Note` where an option mends it, so that each front can name that option its own way.
    """

    @property
    def note(self) -> Note:
        message = self.args[0] if self.args else ""
        return message if isinstance(message, Note) else Note(str(message), "error")


class Cancelled(EmbedderError):
    """The user stopped the work."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)
