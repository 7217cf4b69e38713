"""Text as dates. The time is split off for all values at once; each distinct day is read once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.reading.cells import flags, is_missing_marker, matches, trimmed
from embedder.reading.days import ORDERS, day_readings
from embedder.reading.numbers import Readings

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?$"
_WITH_TIME = (
    r"^(?P<day>.*?)(?:[T_]|,? +)(?P<hour>[0-9]{1,2})[:時时](?P<minute>[0-9]{2})分?"
    r"(?::?(?P<second>[0-9]{2})秒?(?:[.,:][0-9]+)?)? ?(?P<half>(?i:[ap]\.?m\.?))?"
    r"(?P<zone>(?: ?(?:Z|UTC|Uhr|[A-Z]{2,4}T|MES?Z))?(?: ?[-+][0-9]{1,2}(?::?[0-9]{2})?)?"
    r"(?: [A-Z]{3,4}| ?[\[(].*[\])]| [A-Z][a-z]+/[A-Za-z_/]+)?)(?P<year> [0-9]{4})?$"
)
# Other ways to write a time, and their usual spelling: compact, Oracle's, SAS's, whole hours, none.
_RESPELLED_TIMES = {
    r"^([12][0-9]{7})T?([0-9]{2})([0-9]{2})([0-9]{2})Z?$": r"\1 \2:\3:\4",
    r"^(\S+) ([0-9]{1,2})\.([0-9]{2})\.([0-9]{2})\b": r"\1 \2:\3:\4",
    r"^([0-9]{2}[A-Za-z]{3}[0-9]{2,4}):": r"\1 ",
    r"([0-9],? [0-9]{1,2}) ?((?i:[ap]m))$": r"\1:00 \2",
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2})(Z?)$": r"\1:00\2",
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2})(Z|[-+][0-9]{2}:[0-9]{2})$": r"\1 00:00\2",
}
_DAY_COUNT = r"^[2-5][0-9]{4}([.,][0-9]+)?$"
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "s")
_NO_DATE = r"^0000-00-00"


def date_readings(written: pa.Array) -> Readings:
    texts = trimmed(written)
    missing = is_missing_marker(texts) | matches(texts, _NO_DATE)
    if (iso := _iso_moments(texts, missing)) is not None:
        return _in_every_order(iso, missing, [])
    if (matches(texts, _DAY_COUNT) | missing).all():
        note = "numbers were read as a spreadsheet's count of days, where 45292 is 2024-01-01"
        return _in_every_order(_from_day_counts(texts, missing), missing, [note])
    texts = pc.replace_substring_regex(texts, r"\p{Zs}+", " ")
    for pattern, usual in _RESPELLED_TIMES.items():
        texts = pc.replace_substring_regex(texts, pattern, usual)
    day, hour, minute, second, half, zone, year = pc.extract_regex(texts, _WITH_TIME).flatten()
    day = pc.binary_join_element_wise(day, year, pa.scalar("", day.type))
    days = pc.dictionary_encode(pc.coalesce(day, texts))
    by_order = np.array(
        [day_readings(text) for text in days.dictionary.to_pylist()], dtype="datetime64[D]"
    ).reshape(-1, len(ORDERS))
    time = _time_of_day(_integers(hour), _integers(minute), _integers(second), half)
    day_index = days.indices.to_numpy()
    values = {order: by_order[day_index, n] + time for n, order in enumerate(ORDERS)}
    fits = {order: ~np.isnat(moments) | missing for order, moments in values.items()}
    unlikely = "ymd" if _year_first_is_far_fetched(values, fits) else None
    notes = ["times are as written, not moved between zones"] if matches(zone, r"\S").any() else []
    dotted = matches(texts, r"^[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{2}") | missing
    return Readings(values, fits, missing, notes, "dmy" if dotted.all() else None, unlikely)


def _from_day_counts(texts: pa.Array, missing: np.ndarray) -> np.ndarray:
    days = pc.replace_substring(pc.if_else(missing, "nan", texts), ",", ".").cast(pa.float64())
    return _SPREADSHEET_EPOCH + np.round(days.to_numpy() * 86_400).astype("timedelta64[s]")


def _in_every_order(moments: np.ndarray, missing: np.ndarray, notes: list[str]) -> Readings:
    fits = np.ones(len(moments), dtype=bool)
    return Readings(dict.fromkeys(ORDERS, moments), dict.fromkeys(ORDERS, fits), missing, notes)


def _iso_moments(texts: pa.Array, missing: np.ndarray) -> np.ndarray | None:
    if not (matches(texts, _ISO) | missing).all():
        return None
    try:
        moments = pc.if_else(missing, None, texts).cast(pa.timestamp("s"))
    except pa.ArrowInvalid:
        return None
    return moments.to_numpy(zero_copy_only=False)


def _integers(digits: pa.Array) -> np.ndarray:
    return pc.if_else(flags(pc.not_equal(digits, "")), digits, "0").cast(pa.int64()).to_numpy()


def _time_of_day(
    hour: np.ndarray, minute: np.ndarray, second: np.ndarray, half: pa.Array
) -> np.ndarray:
    hour = np.where(matches(half, "^[aA]") & (hour == 12), 0, hour)
    hour = np.where(matches(half, "^[pP]") & (hour < 12), hour + 12, hour)
    seconds = 3600 * hour + 60 * minute + second
    possible = (minute < 60) & (second <= 60) & (seconds <= 86_400)
    return np.where(possible, seconds.astype("timedelta64[s]"), np.timedelta64("NaT", "s"))


def _year_first_is_far_fetched(values: dict[str, np.ndarray], fits: dict[str, np.ndarray]) -> bool:
    """13/02/23 could be in 2013, but that is a rival only if it draws the dates much closer."""
    if not fits["ymd"].all():
        return False
    spans = {}
    for order in ORDERS:
        known = values[order][~np.isnat(values[order])]
        if fits[order].all() and len(known):
            spans[order] = np.ptp(known.astype(np.int64))
    year_first = spans.pop("ymd", 0)
    return bool(spans) and 3 * year_first >= min(spans.values())
