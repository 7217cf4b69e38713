"""Decides whether new rows give a column as percentages or as fractions.

One workbook cell is 30% here, 0.3 in pandas and 30 when someone types it. A run remembers whether a
column had percent signs, and how large its numbers were. New rows that are written the other way
have two readings, a factor of 100 apart. The logarithms of the run's numbers are taken as normally
distributed, and the rows are rescaled only if that reading is far more likely.
"""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.tables.reading.cells import matches
from embedder.tables.reading.options import Magnitude

# This is the log of the likelihood ratio that settles a reading, about 20 to 1.
_DECISIVE = 3.0
# A column of nearly equal numbers must still allow for others.
_LEAST_SPREAD = 0.25
# New rows are no random sample, so many values prove little more than a few do.
_MOST_VALUES_COUNTED = 10
# Plain numbers that are typically larger than this are no fractions.
_LARGEST_FRACTION = 10


@dataclass(frozen=True)
class Scaling:
    """The power of ten to multiply new rows by. If `is_doubtful`, another power would fit too."""

    power: int = 0
    is_doubtful: bool = False


def has_percent_sign(values: pa.Array) -> np.ndarray:
    return matches(values, "[0-9.,][^0-9]?[%％]")


def _logs(numbers: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log10 of the finite, non-zero numbers' sizes, and their counts."""
    has_size = np.isfinite(numbers) & (numbers != 0)
    return np.log10(np.abs(numbers[has_size])), counts[has_size]


def magnitude_of(numbers: np.ndarray, counts: np.ndarray, signed: pa.Array) -> Magnitude | None:
    """Summarise a column's size, or return None if percentages could not be misread in it.

    `signed` are the texts that have a percent sign.
    """
    logs, counts = _logs(numbers, counts)
    if not len(logs):
        return None
    mean = np.average(logs, weights=counts)
    if not len(signed) and mean > np.log10(_LARGEST_FRACTION):
        return None
    decimals = pc.extract_regex(signed, r"[0-9](?:\.(?P<digits>[0-9]+))?%").flatten()[0]
    lengths = pc.unique(pc.utf8_length(decimals)).drop_null().to_pylist()
    return Magnitude(
        in_percent=len(signed) > 0,
        log_mean=round(mean, 1),
        log_spread=round(np.sqrt(np.average((logs - mean) ** 2, weights=counts)), 1),
        is_share=bool(logs.max() <= (2 if len(signed) else 0)),
        decimals=min(lengths[0], 15) if len(lengths) == 1 else 0,
    )


def likely_scaling(known: Magnitude, numbers: np.ndarray, counts: np.ndarray) -> Scaling | None:
    """Choose the scaling of numbers that are not written as the run's were, by a likelihood ratio.

    Let d be their mean log10 minus the run's, s the run's deviation, and p the power, 2 or -2.
    Under a normal model, the log likelihood ratio of n distinct values in favour of rescaling is n
    * (d**2 - (d + p)**2) / (2 * s**2). The result is None if all are zero or blank.
    """
    logs, counts = _logs(numbers, counts)
    if not len(logs):
        return None
    mean = np.average(logs, weights=counts)
    power = 2 if known.in_percent else -2
    if known.is_share and mean > 0:
        # No fraction of a whole is above 1, so these are percentages.
        return Scaling(0 if known.in_percent else power)
    gap, spread = mean - known.log_mean, max(known.log_spread, _LEAST_SPREAD)
    n_values = len(np.unique(logs[:10_000])[:_MOST_VALUES_COUNTED])
    evidence = n_values * (gap**2 - (gap + power) ** 2) / (2 * spread**2)
    if evidence >= _DECISIVE:
        return Scaling(power)
    # Where the run had only numbers up to 1, a small percentage may always be a small fraction.
    could_be_fraction = known.is_share and not known.in_percent
    return Scaling(is_doubtful=bool(evidence > -_DECISIVE) or could_be_fraction)


def rescaled(numbers: np.ndarray, power: int, *, is_single: bool = False) -> np.ndarray:
    """Multiply by 10**power in decimal arithmetic.

    In floating point, 0.07 times 100 is not 7, which a filter would notice.
    """
    distinct, places = np.unique(numbers, return_inverse=True)
    texts = (str(np.float32(n)) if is_single else f"{n:.15g}" for n in distinct.tolist())
    return np.array([float(Decimal(text).scaleb(power)) for text in texts])[places]


def as_label(number: float, known: Magnitude) -> str:
    """Write the number as the run's table would have written it."""
    text = np.format_float_positional(number, min_digits=known.decimals or None, trim="k")
    return text.removesuffix(".") + ("%" if known.in_percent else "")
