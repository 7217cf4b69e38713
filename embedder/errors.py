"""The package's errors and warnings. An interface shows an error as a message, with no password."""

import inspect
import re
import warnings
from numbers import Real

from embedder.base.notes import Note

# A warning points at the first frame outside these packages.
_LIBRARY = ("embedder", "sklearn", "joblib", "contextlib")

# Database drivers take secrets under many names.
SECRET_NAME = r"(?i:pass|pwd|secret|token|key|credential|odbc_connect)"

# A URL in the wrong place is repeated as any argument is. By then it may have been mistyped, read
# as a path (which drops a slash) or cut short with an ellipsis, so it cannot be parsed as a URL.
_AFTER_USER = r"(?!password@)"  # The word itself stands in examples.
_END_OF_VALUE = r"""(?=['"”)]*[.,:]?(?:\s|$)|&)"""
_PASSWORDS = [
    # scheme://user:PASSWORD@host. One with a space must not start as a port's number does.
    rf"""((?::/|//)/*[^\s:/]*:){_AFTER_USER}(?:\S+(?=[@…])|(?!\d+\W)[^'"\n@]+(?=@))""",
    # user:PASSWORD@host, but not a Windows path.
    rf"(\w:)(?![/\\]){_AFTER_USER}[^\s/]+(?=@)",
    # ?token=SECRET in a URL, and password=SECRET in a connection string.
    rf"((?:[?&;]\w*{SECRET_NAME}\w*|(?i:password|pwd))=)(?:'[^']*'|\S+?{_END_OF_VALUE})",
]


def without_passwords(text: str) -> str:
    """Replace the passwords and tokens in URLs and connection strings by asterisks."""
    for pattern in _PASSWORDS:
        text = re.sub(pattern, r"\1***", text)
    return text


class EmbedderError(ValueError):
    """Something the user can put right. The message says what was found and what to do.

    If an option puts it right, pass a `Note`, so that each interface can name that option in its
    own way. Passwords are masked here, so no interface can show one.
    """

    def __init__(self, message: str) -> None:
        if isinstance(message, Note):
            super().__init__(Note(without_passwords(message.fact), message.kind, *message.remedies))
        else:
            super().__init__(without_passwords(message))

    @property
    def note(self) -> Note:
        message = self.args[0]
        return message if isinstance(message, Note) else Note(message, "error")


class Cancelled(EmbedderError):
    """The user stopped the work."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


class EmbedderWarning(UserWarning):
    """Something that the caller should know, and that did not stop the work."""


class UnseenCategoryWarning(EmbedderWarning):
    """New rows have categories, or blanks, that training did not. They got a neutral value."""


def whole_number(value: object, name: str) -> int:
    """Return `value` as an int, or raise. A float such as 3.0 passes, as pandas gives those."""
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value).is_integer():
        raise EmbedderError(f"`{name}` must be a whole number, such as 5, not {value!r}.")
    return int(float(value))


def warn(text: str, kind: type[EmbedderWarning] = EmbedderWarning) -> None:
    """Issue a warning that points at the user's own line, however deep in a pipeline it arose."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARY:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, kind, stacklevel=level)
