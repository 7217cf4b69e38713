"""Parses text as dates, under each possible order of day, month and year.

The time of day is split off for all values at once. Each distinct day is then parsed once in
Python.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.tables.reading.cells import is_missing_marker, matches, trimmed
from embedder.tables.reading.values.numbers import Readings, are_most
from embedder.tables.reading.values.zones import written_offsets

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?$"
_WITH_TIME = (
    r"^(?P<day>.*?)(?:[T_]|,? +)(?P<hour>[0-9]{1,2})[:時时](?P<minute>[0-9]{2})分?"
    r"(?::?(?P<second>[0-9]{2})秒?(?:[.,:][0-9]+)?)? ?(?P<half>(?i:[ap]\.?m\.?))?"
    r"(?P<zone>(?: ?(?:Z|UTC|Uhr|[A-Z]{2,4}T|MES?Z))?(?: ?[-+][0-9]{1,2}(?::?[0-9]{2})?)?"
    r"(?: [A-Z]{3,4}| ?[\[(].*[\])]| [A-Z][a-z]+/[A-Za-z_/]+)?)(?P<year> [0-9]{4})?$"
)
_COMPACT_DAY = r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_CLOCK = r"^([0-9]{1,2}[:時时][0-9]{2}|[0-9]{1,2} ?(?i:[ap]m)$)"
# A time of day is set on this day, so that only its hour varies.
NO_DAY = np.datetime64("1900-01-01", "D")
# Other ways to write a time, and their usual spelling: compact, Oracle's, SAS's, whole hours, none.
_RESPELLED_TIMES = {
    r"^([12][0-9]{7})T?([0-9]{2})([0-9]{2})([0-9]{2})Z?$": r"\1 \2:\3:\4",
    rf"^({_COMPACT_DAY})[T ]?([0-9]{{2}})([0-9]{{2}})$": r"\1 \2:\3",
    rf"^({_COMPACT_DAY})[T ]?([0-9]{{2}})$": r"\1 \2:00",
    r"^(\S+) ([0-9]{1,2})\.([0-9]{2})\.([0-9]{2})\b": r"\1 \2:\3:\4",
    r"^([0-9]{2}[A-Za-z]{3}[0-9]{2,4}):": r"\1 ",
    r"([0-9],? [0-9]{1,2}) ?((?i:[ap]m))$": r"\1:00 \2",
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2})(Z?)$": r"\1:00\2",
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2})(Z|[-+][0-9]{2}:[0-9]{2})$": r"\1 00:00\2",
}
_DAY_COUNT = r"^[2-5][0-9]{4}([.,][0-9]+)?$"
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "s")
# Seconds since 1970, from 1973 to 2099, or thousandths, millionths or billionths of them.
_EPOCH_COUNT = r"^([1-9][0-9]{8}|[1-3][0-9]{9}|40[0-9]{8})([0-9]{3}){0,3}(\.[0-9]+)?$"
_BIRTH = re.compile(r"(?i)born|birth|dob\b|geb(urt|oren)|naiss|nacim|nasc|生年|出生")
_YEARS_IN_THE_NEAR_FUTURE = 10
_NO_DATE = r"^0000-00-00"
ORDERS = ("dmy", "mdy", "ymd")
# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro januari janner",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTH_OF = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
_WEEKDAY = re.compile(
    r"^(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
    r"|(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch|mo|di|mi|do|fr|sa|so"
    r"|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche)\b[., ]*|\s*\([月火水木金土日]\)$"
)
_FILLERS = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de|del|at|um)\b")
_THREE_NUMBERS = re.compile(r"(\d{1,4}) ?([-/.]) ?(\d{1,2}) ?\2 ?(\d{1,4})\.?")
_YEAR_FIRST = (
    re.compile(r"(\d{4}) ?[年년] ?(\d{1,2}) ?[月월](?: ?(\d{1,2}) ?[日일号])?"),
    re.compile(r"([12]\d{3})(\d\d)(\d\d)?"),
    re.compile(r"([12]\d{3})(?:[-/m](\d{1,2}))?()"),
)
_MONTH_AND_YEAR = re.compile(r"(\d{1,2})[-/.]([12]\d{3})")
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /]?(\d{4})")
_WEEK = re.compile(r"(\d{4})-?w(\d\d)(?:-?([1-7]))?")
_YEAR_BEFORE_ERA = {"令和": 2018, "平成": 1988, "昭和": 1925}
_ERA_YEAR = re.compile(rf"^({'|'.join(_YEAR_BEFORE_ERA)}) ?(\d{{1,2}}|元)(?=年)")
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 68


def date_readings(written: pa.Array) -> Readings:
    """Parse distinct texts as dates under each of `ORDERS`."""
    texts = trimmed(written)
    missing = is_missing_marker(texts) | matches(texts, _NO_DATE)
    if (matches(texts, _ISO) | missing).all():
        with suppress(pa.ArrowInvalid):
            moments = pc.if_else(missing, None, texts).cast(pa.timestamp("s"))
            return _in_every_order(moments.to_numpy(zero_copy_only=False), missing, [])
    texts = pc.replace_substring_regex(texts, r"^([0-9]{6,})\.0+$", r"\1")
    if are_most(is_count := matches(texts, _DAY_COUNT), missing):
        note = "numbers were read as a spreadsheet's count of days, where 45292 is 2024-01-01"
        seconds = np.round(_parse_counts(texts, is_count) * 86_400).astype("timedelta64[s]")
        return _in_every_order(_SPREADSHEET_EPOCH + seconds, missing, [note])
    is_compact = are_most(matches(texts, f"^{_COMPACT_DAY}([0-9]{{2}}){{1,3}}$"), missing)
    if not is_compact and are_most(is_count := matches(texts, _EPOCH_COUNT), missing):
        counts = _parse_counts(texts, is_count)
        seconds = np.floor(counts / 1000 ** ((np.log10(counts) - 8) // 3)).astype("timedelta64[s]")
        note = "numbers were read as a count of time since 1970, in UTC"
        return _in_every_order(np.datetime64(0, "s") + seconds, missing, [note])
    notes = []
    if are_clock_times(texts):
        texts = pc.replace_substring_regex(texts, _CLOCK, rf"{NO_DAY} \1")
        texts = pc.replace_substring_regex(texts, " 24:00", " 00:00")
        notes.append("read as times of day")
    texts = pc.replace_substring_regex(texts, r"\p{Zs}+", " ")
    for pattern, usual in _RESPELLED_TIMES.items():
        texts = pc.replace_substring_regex(texts, pattern, usual)
    day, hour, minute, second, half, zone, year = pc.extract_regex(texts, _WITH_TIME).flatten()
    day = pc.binary_join_element_wise(day, year, pa.scalar("", day.type))
    days = pc.dictionary_encode(pc.coalesce(day, texts))
    by_order = np.array(
        [_day_readings(text) for text in days.dictionary.to_pylist()], dtype="datetime64[D]"
    ).reshape(-1, len(ORDERS))
    time = _time_of_day(half, hour, minute, second)
    day_index = days.indices.to_numpy()
    values = {order: by_order[day_index, n] + time for n, order in enumerate(ORDERS)}
    fits = {order: ~np.isnat(moments) | missing for order, moments in values.items()}
    unlikely = "ymd" if _year_first_is_far_fetched(values, fits) else None
    offsets = written_offsets(zone) if matches(zone, r"\S").any() else None
    short_years = ~matches(days.dictionary, "[0-9]{4}|年")[day_index]
    dotted = matches(texts, r"^[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{2}") | missing
    customary = "dmy" if dotted.all() else None
    return Readings(values, fits, missing, notes, customary, unlikely, short_years, offsets)


def are_clock_times(values: pa.Array) -> bool:
    """Return whether most of the values are times of day with no date."""
    return are_most(matches(trimmed(values), _CLOCK), is_missing_marker(values))


def likely_century(column: str, moments: np.ndarray) -> str:
    """Return "past", "near" or "ahead" for dates whose two-digit years were read as 1969 to 2068.

    Births are in the past. Other dates reach far ahead only if they run on from the present, as the
    ends of loans do, and are otherwise in the past or the near future.
    """
    if _BIRTH.search(column):
        return "past"
    near = in_century(moments, "near")
    runs_on = (near == moments).any() and moments.min() >= np.datetime64("2000")
    return "ahead" if runs_on and np.ptp(moments) < np.ptp(near) else "near"


def in_century(moments: np.ndarray, century: str) -> np.ndarray:
    """Move back by 100 years the dates that lie further ahead than `century` allows."""
    if century == "ahead":
        return moments
    last_year = np.datetime64("today", "Y") + _YEARS_IN_THE_NEAR_FUTURE * (century == "near")
    months = moments.astype("datetime64[M]")
    earlier = months - np.timedelta64(100, "Y") + (moments - months)
    return np.where(moments.astype("datetime64[Y]") > last_year, earlier, moments)


def _parse_counts(texts: pa.Array, is_count: np.ndarray) -> np.ndarray:
    return (
        pc.replace_substring(pc.if_else(is_count, texts, "nan"), ",", ".")
        .cast("float64")
        .to_numpy()
    )


def _in_every_order(moments: np.ndarray, missing: np.ndarray, notes: list[str]) -> Readings:
    """Return the readings of dates that are the same under every order."""
    fits = ~np.isnat(moments) | missing
    return Readings(dict.fromkeys(ORDERS, moments), dict.fromkeys(ORDERS, fits), missing, notes)


def _time_of_day(half: pa.Array, *digits: pa.Array) -> np.ndarray:
    """Return the time since midnight from AM or PM, hour, minute and second, or NaT if invalid."""
    filled = (pc.if_else(matches(part, "."), part, "0") for part in digits)
    hour, minute, second = (part.cast(pa.int64()).to_numpy() for part in filled)
    hour = np.where(matches(half, "^[aA]") & (hour == 12), 0, hour)
    hour = np.where(matches(half, "^[pP]") & (hour < 12), hour + 12, hour)
    seconds = 3600 * hour + 60 * minute + second
    possible = (minute < 60) & (second <= 60) & (seconds <= 86_400)
    return np.where(possible, seconds.astype("timedelta64[s]"), np.timedelta64("NaT", "s"))


def _year_first_is_far_fetched(values: dict[str, np.ndarray], fits: dict[str, np.ndarray]) -> bool:
    """Return whether reading the year first is possible but unlikely.

    13/02/23 could be in 2013. That reading counts only if the dates then span under a third as long
    as in another order.
    """
    if not fits["ymd"].all():
        return False
    spans = {}
    for order in ORDERS:
        known = values[order][~np.isnat(values[order])]
        if fits[order].all() and len(known):
            spans[order] = np.ptp(known.astype(np.int64))
    year_first = spans.pop("ymd", 0)
    return bool(spans) and 3 * year_first >= min(spans.values())


def _day_readings(written: str) -> tuple[date | None, ...]:
    """Return the day that `written` is under each of ORDERS, or None where it is none."""
    if len(written) > 60:
        return (None,) * len(ORDERS)
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", written.lower()))
    text = _WEEKDAY.sub("", unicodedata.normalize("NFC", unaccented)).strip(" ,")
    if parts := _THREE_NUMBERS.fullmatch(text):
        first, _, second, third = parts.groups()
        if len(first) == 4:
            return (_date(first, second, third),) * len(ORDERS)
        return _date(third, second, first), _date(third, first, second), _date(first, second, third)
    return (_day_in_any_order(text),) * len(ORDERS)


def _day_in_any_order(text: str) -> date | None:
    """Parse a date whose order is not in doubt, such as 3 May 2024, 2024-W05 or Q1 2024."""
    if parts := _ERA_YEAR.match(text):
        year = _YEAR_BEFORE_ERA[parts[1]] + int(parts[2].replace("元", "1"))
        text = f"{year}{text[parts.end() :]}"
    if parts := _WEEK.fullmatch(text):
        with suppress(ValueError):
            return date.fromisocalendar(int(parts[1]), int(parts[2]), int(parts[3] or 1))
    for pattern in _YEAR_FIRST:
        if parts := pattern.fullmatch(text):
            return _date(parts[1], parts[2] or "1", parts[3] or "1")
    if parts := _MONTH_AND_YEAR.fullmatch(text):
        return _date(parts[2], parts[1], "1")
    if parts := _QUARTER.fullmatch(text):
        return _date(parts[1] or parts[4], str(3 * int(parts[2] or parts[3]) - 2), "1")
    words = re.findall(r"[^\W\d]+", _FILLERS.sub(" ", text))
    if len(words) != 1 or words[0] not in _MONTH_OF:
        return None
    month = str(_MONTH_OF[words[0]])
    match re.findall(r"\d+", text):
        case [year] if len(year) == 4 or re.fullmatch(r"[a-z]+(-| ?')\d\d", text):
            return _date(year, month, "1")
        case [year, day] if len(year) == 4:
            return _date(year, month, day)
        case [day, year]:
            return _date(year, month, day)
    return None


def _date(year: str, month: str, day: str) -> date | None:
    """Return the date with these digits, or None if there is no such date."""
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    number = int(year)
    if len(year) == 2:
        number += 2000 if number <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900
    try:
        return date(number, int(month), int(day))
    except ValueError:
        return None
