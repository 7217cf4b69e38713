"""Writes as text the times of a type that may be a time of day or a duration, as in MySQL and SAS.

They are written as a CSV file would have them. The column's role then decides between the two, so
new rows are read as the run's own were.
"""

import pyarrow as pa
import pyarrow.compute as pc


def clock_texts(seconds: pa.Array) -> pa.Array:
    """Write seconds as on a clock, so that 30900 is "08:35:00" and 174600 is "48:30:00"."""
    encoded = pc.dictionary_encode(seconds)
    texts = pa.array(map(_clock_text, encoded.dictionary.to_pylist()), pa.string())
    return texts.take(encoded.indices)


def _clock_text(seconds: float) -> str:
    whole, microseconds = divmod(round(abs(seconds) * 10**6), 10**6)
    sign, fraction = "-" if seconds < 0 else "", f".{microseconds:06}".rstrip(".0")
    return f"{sign}{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{fraction}"
