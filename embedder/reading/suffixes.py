"""What is written after a number and is no part of it: a unit, or a footnote's mark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.phrases import listed, quoted
from embedder.reading.cells import matches

_UNITS = (
    "mg|g|kg|t|oz|lbs?|mm|cm|m|km|in|ft|mi|m[23²³]|km[2²]|㎡|ha|sq\\.? ?ft|ml|[lL]|cc|CC"
    "|°[CF]?|℃|k?W|[kMG]Wh|V|b?hp|ms|s|sec|min|h|km/h|m/s|mph|mpg|kmpl|hPa|pcs|人|個|件|歳|平米"
)
WITH_UNIT = rf"^(?P<number>[-+]?[0-9.,' ]*[0-9]) ?(?P<unit>{_UNITS})$"
# Statistics offices mark figures as provisional (p), estimated (e), revised (r) and so on.
_MARK = r"(?: [bdeprsu]{1,3}|\*{1,3}|[†‡]| ?\[[0-9a-z]{1,4}\]| ?\([a-z]\))"
_WITH_MARK = rf"^(?P<number>.*[0-9%])(?P<mark>{_MARK})$"


def without_suffixes(texts: pa.Array, missing: np.ndarray) -> tuple[pa.Array, list[str]]:
    """A unit goes only if every number has the same one; a mark only if some number has none."""
    if (matches(texts, WITH_UNIT) | missing).all():
        number, unit = pc.extract_regex(texts, WITH_UNIT).flatten()
        if len(units := pc.unique(unit).drop_null().to_pylist()) == 1:
            return pc.coalesce(number, texts), [f"the unit {quoted(units[0])} was dropped"]
    marked = matches(texts, _WITH_MARK)
    if marked.any() and not (marked | missing).all():
        number, mark = pc.extract_regex(texts, _WITH_MARK).flatten()
        marks = listed(pc.unique(mark).drop_null().to_pylist(), 3)
        return pc.coalesce(number, texts), [f"footnote marks after numbers were dropped: {marks}"]
    return texts, []
