"""Turns users' text, such as a column's name, into a safe name for a file."""

import re
import unicodedata
from collections.abc import Iterable

_MAX_BYTES = 120
_WINDOWS_DEVICES = r"(?i)con|prn|aux|nul|(com|lpt)[0-9¹²³]"


def file_name(text: str) -> str:
    """Return a stem that is valid on any system and needs no quoting.

    Letters of any script are kept.
    """
    kept = "".join(
        character if unicodedata.category(character)[0] in "LMN" or character == "_" else " "
        for character in unicodedata.normalize("NFC", text)
    )
    stem = "-".join(kept.split()).encode()[:_MAX_BYTES].decode(errors="ignore").rstrip("-")
    return f"{stem}_" if re.fullmatch(_WINDOWS_DEVICES, stem) else stem or "unnamed"


def distinct_file_names(texts: Iterable[str]) -> dict[str, str]:
    """Return a stem for each text. They differ even on a system that ignores letter case."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for text in texts:
        stem, number = file_name(text), 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{file_name(text)}-{number}"
        taken.add(stem.casefold())
        stems[text] = stem
    return stems
