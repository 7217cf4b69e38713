"""Parses text as numbers, under both decimal marks.

It understands thousands marks, currencies, percentages, units, brackets, and endings such as K and
M.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.base.text import listed, quoted
from embedder.tables.reading.cells import flags, is_missing_marker, matches, trimmed

_CURRENCY = (
    r"(?:[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK"
    r"|HUF|RUB|KRW|ZAR|HKD|SGD|Rs\.?|kr\.?|Fr\.|zł|Kč|円|元|원|\\)"
)
_SCALES = {"k": 3, "K": 3, "M": 6, "MM": 6, "mn": 6, "Mio": 6, "Mio.": 6, "B": 9, "bn": 9}
_SCALES |= {"Mrd": 9, "Mrd.": 9, "千": 3, "万": 4, "億": 8, "亿": 8, "m": 6, "b": 9, "T": 12}
# Without a currency sign, 5m is more likely metres or minutes.
_MONEY_ONLY_SCALES = ["m", "b", "T", "MM"]
_SCALE = "|".join(sorted(_SCALES, key=len, reverse=True)).replace(".", r"\.")
_DECORATED = (
    rf"^(?P<before>[-+(▲△ ]*(?:{_CURRENCY}[-+( ]*)?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)(?:[eE](?P<exponent>[-+]?[0-9]{1,3}))?"
    rf" ?(?P<scale>{_SCALE})?(?P<after>[-) ]*(?:{_CURRENCY}|%)?[) ]*)$"
)
_PLAIN = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
# 12,- and 12.– are prices with no cents, where 12- is a debit.
_WHOLE_AMOUNT = r"([0-9])([.,])[-—]+"
_DURATION = r"^(?P<sign>-?)(?P<h>[0-9]+):(?P<m>[0-5][0-9])(?::(?P<s>[0-5][0-9](?:\.[0-9]+)?))?$"
_INFINITY = r"(?i)^[-+]?(inf|infinity|∞)$"
_COULD_BE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_UNITS = (
    "mg|g|kg|t|oz|lbs?|mm|cm|m|km|in|ft|mi|m[23²³]|km[2²]|㎡|ha|sq\\.? ?ft|ml|[lL]|cc|CC"
    "|°[CF]?|℃|k?W|[kMG]Wh|V|b?hp|ms|s|sec|min|h|km/h|m/s|mph|mpg|kmpl|hPa|pcs|人|個|件|歳|平米"
)
WITH_UNIT = rf"^(?P<number>[-+]?[0-9.,' ]*[0-9]) ?(?P<unit>{_UNITS})$"
# Statistics offices mark figures as provisional (p), estimated (e), revised (r) and so on.
_MARK = r"(?: [bdeprsu]{1,3}|\*{1,3}|[†‡]| ?\[[0-9a-z]{1,4}\]| ?\([a-z]\))"
_WITH_MARK = rf"^(?P<number>.*[0-9%])(?P<mark>{_MARK})$"
_WITH_SIDE = r"(?i)^(?P<number>[^-+(]*[0-9]) ?(?P<side>dr|cr)\.?$"
_LOOKALIKES = str.maketrans("−–‐’０１２３４５６７８９，．％（）－＋", "---'0123456789,.%()-+")


def _digits_pattern(decimal: str, thousands: str) -> str:
    """Return the pattern of a number's digits, with or without groups of thousands."""
    grouped = [rf"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in (thousands, " ", "'")]
    indian = [r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if thousands == "," else []
    return rf"^(?:{'|'.join([*grouped, *indian, '[0-9]*'])})(?:[{decimal}][0-9]*)?$"


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


@dataclass(frozen=True)
class Readings:
    """The distinct values of a column, parsed under each form that the column might have.

    A form is a decimal mark or a date order. `values[form]` is NaN or NaT where `fits[form]` is
    false, and for a missing marker, which fits. `customary_form` and `unlikely_form` help to break
    a tie. For dates, `short_years` marks the two-digit years, and `offsets` are in seconds east of
    UTC.
    """

    values: dict[str, np.ndarray]
    fits: dict[str, np.ndarray]
    missing: np.ndarray
    notes: list[str]
    customary_form: str | None = None
    unlikely_form: str | None = None
    short_years: np.ndarray | None = None
    offsets: np.ndarray | None = None


def number_readings(written: pa.Array) -> Readings:
    """Parse distinct texts as numbers, with a decimal point and with a decimal comma."""
    texts = trimmed(written)
    missing = is_missing_marker(texts)
    plain = matches(texts, _PLAIN)
    if (plain | missing).all():
        return _plain_readings(texts, plain, missing)
    if are_most(durations := matches(texts, _DURATION), missing):
        return _duration_readings(texts, durations, missing)
    texts, side_notes = _with_signed_sides(_with_ascii_signs(texts), missing)
    texts, suffix_notes = _without_suffixes(texts, missing)
    texts = pc.replace_substring_regex(texts, _WHOLE_AMOUNT, r"\1\200")
    infinite = matches(texts, _INFINITY)
    before, digits, exponent, scale, after = pc.extract_regex(texts, _DECORATED).flatten()
    decoration = pc.binary_join_element_wise(before, after, pa.scalar("", before.type))
    bracketed = matches(before, r"\(")
    money = matches(decoration, _CURRENCY)
    well_formed = (
        (bracketed == matches(after, r"\)"))
        & ~matches(decoration, r"[-+▲△(].*[-+▲△(]")
        & (money | ~flags(pc.is_in(scale, pa.array(_MONEY_ONLY_SCALES))))
    )
    sign = np.where(matches(decoration, "[-(▲△]"), -1.0, 1.0)
    scale_index = pc.index_in(scale, pa.array(list(_SCALES))).fill_null(-1).to_numpy()
    power = np.nan_to_num(_floats(exponent, matches(exponent, "[0-9]"))).astype(np.int64)
    power += np.array([*_SCALES.values(), 0])[scale_index]
    # Parsing "1.1e3" is exact where multiplying 1.1 by 1000 is not.
    power_text = pa.array(power).cast(digits.type)
    values, fits = {}, {}
    for decimal, pattern in _DIGITS.items():
        readable = well_formed & matches(digits, pattern)
        bare = pc.replace_substring_regex(digits, f"[^0-9{decimal}]", "")
        bare = pc.replace_substring(bare, ",", ".")
        scientific = pc.binary_join_element_wise(bare, power_text, pa.scalar("e", bare.type))
        values[decimal] = np.where(infinite, np.inf, sign * _floats(scientific, readable))
        fits[decimal] = readable | missing | infinite
    seen = {
        "currency signs were dropped": money,
        "percentages keep their written size, so 3.5% is 3.5": matches(after, "%"),
        "numbers in brackets are negative": bracketed,
        "endings such as K and M were multiplied out": scale_index >= 0,
    }
    notes = [note for note, applies in seen.items() if applies.any()] + suffix_notes + side_notes
    decorations = pc.unique(decoration).drop_null().to_pylist()
    if len(signs := sorted({text.strip("-+()▲△% ") for text in decorations} - {""})) > 1:
        notes.append(f"it mixes currencies ({', '.join(signs)}), which were not converted")
    customary = "." if signs and set(signs) <= set("$£¥￥円元₹") else _mark_by_padding(digits)
    return Readings(values, fits, missing, notes, customary)


def are_most(fits: np.ndarray, missing: np.ndarray) -> bool:
    """Return whether over half of the values that are not missing fit a way of writing."""
    return bool(2 * fits.sum() > (~missing).sum())


def _duration_readings(texts: pa.Array, is_duration: np.ndarray, missing: np.ndarray) -> Readings:
    """Parse texts such as 1:30 as numbers of seconds."""
    sign, *parts = pc.extract_regex(texts, _DURATION).flatten()
    hours, minutes, seconds = (np.nan_to_num(_floats(part, matches(part, "."))) for part in parts)
    total = np.where(matches(sign, "-"), -1, 1) * (3600 * hours + 60 * minutes + seconds)
    values, fits = np.where(is_duration, total, np.nan), is_duration | missing
    note = "hours and minutes were read as a number of seconds, so 1:30 is 5400"
    return Readings(dict.fromkeys(".,", values), dict.fromkeys(".,", fits), missing, [note])


def _plain_readings(texts: pa.Array, plain: np.ndarray, missing: np.ndarray) -> Readings:
    """Parse a column with only plain numbers, in which a point may still mark thousands."""
    numbers = _floats(texts, plain)
    dotted = plain & flags(pc.match_substring(texts, "."))
    grouped = matches(texts, _COULD_BE_THOUSANDS)
    with_comma = np.where(dotted, np.nan, numbers)
    with_comma[grouped] = np.round(numbers[grouped] * 1000)
    fits = {".": plain | missing, ",": ~dotted | grouped}
    customary = _mark_by_padding(texts) if fits[","].all() else None
    return Readings({".": numbers, ",": with_comma}, fits, missing, [], customary)


def _with_signed_sides(texts: pa.Array, missing: np.ndarray) -> tuple[pa.Array, list[str]]:
    """Replace a ledger's Dr and Cr by signs. If it marks only one side, that side is negative."""
    if not (marked := matches(texts, _WITH_SIDE)).any():
        return texts, []
    number, side = pc.extract_regex(texts, _WITH_SIDE).flatten()
    is_credit = matches(side, "^[cC]")
    is_plain = ~marked & ~missing & matches(texts, "[1-9]")
    marks_only_debits = is_plain.any() and not is_credit.any()
    negative = pc.binary_join_element_wise(
        pa.scalar("-", number.type), number, pa.scalar("", number.type)
    )
    signed = pc.if_else(marked if marks_only_debits else is_credit, negative, number)
    note = "Dr is negative" if marks_only_debits else "Dr is positive, and Cr negative"
    return pc.coalesce(signed, texts), [note]


def _without_suffixes(texts: pa.Array, missing: np.ndarray) -> tuple[pa.Array, list[str]]:
    """Drop a unit that every number has, or footnote marks that only some numbers have."""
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


def _mark_by_padding(digits: pa.Array) -> str | None:
    """Infer the decimal mark from trailing zeros, or return None.

    Whoever pads decimals to 2.310 would also write 987.000, so beside 987 the point marks
    thousands.
    """
    if matches(digits, r"^-?[1-9][0-9]{0,2}$").any():
        for thousands, decimal in (".,", ",."):
            if matches(digits, f"[{thousands}][0-9][0-9]0$").any():
                return decimal
    return None


def _floats(texts: pa.Array, readable: np.ndarray) -> np.ndarray:
    texts = texts if readable.all() else pc.if_else(readable, texts, "nan")
    return texts.cast(pa.float64()).to_numpy()


def _with_ascii_signs(texts: pa.Array) -> pa.Array:
    if matches(texts, f"[{''.join(map(chr, _LOOKALIKES))}]").any():
        texts = pa.array([text.translate(_LOOKALIKES) for text in texts.to_pylist()], texts.type)
    return pc.replace_substring_regex(texts, r"\p{Zs}", " ")
