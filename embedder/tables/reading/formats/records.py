"""Recognises and reads JSON Lines, Stata, SPSS and SAS files.

These formats store their columns' names, and are read whole.
"""

import re
import warnings

from embedder.errors import EmbedderError
from embedder.tables.reading.formats.grid import Grid
from embedder.tables.reading.formats.json_lines import json_lines_grid
from embedder.tables.reading.formats.labelled import spss_grid, stata_grid
from embedder.tables.reading.formats.sas import sas_grid, transport_grid
from embedder.tables.reading.formats.sources import Source
from embedder.tables.reading.options import ReadOptions, Remembered

# Each format has a pattern for its first bytes, and a reader.
_KINDS = {
    "JSON Lines": (rb'(\xef\xbb\xbf)?\s*\{ *"[^"\n]*" *:', json_lines_grid),
    "Stata": (rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\x00", stata_grid),
    "SPSS": (rb"\$FL[23]@\(#\)", spss_grid),
    "SAS": (rb"\x00{12}\xc2\xea\x81\x60", sas_grid),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB(RARY|V8)", transport_grid),
}


def record_kind(source: Source) -> str | None:
    """Return the name of the format that the file's first bytes show, or None for any other."""
    with source.unpacked() as file:
        head = file.read(1024)
    return next((kind for kind, (start, _) in _KINDS.items() if re.match(start, head)), None)


def record_grid(source: Source, kind: str, options: ReadOptions, remembered: Remembered) -> Grid:
    source.check_size()
    _, read = _KINDS[kind]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            grid = read(source, options.following(remembered), remembered)
        except EmbedderError:
            raise
        # Each library has errors of its own, and lets others through, for a damaged file.
        except Exception as error:
            raise source.unreadable(error) from None
    grid.notes.insert(0, f"Read as {kind}.")
    return grid
