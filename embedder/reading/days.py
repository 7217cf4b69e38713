"""One written day, without its time, under each order of day, month and year."""

import re
import unicodedata
from contextlib import suppress
from datetime import date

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

Days = tuple[date | None, ...]
_NO_DAY: Days = (None,) * len(ORDERS)


def day_readings(written: str) -> Days:
    """Return the day that `written` is under each of ORDERS, or None where it is none."""
    if len(written) > 60:
        return _NO_DAY
    text = _WEEKDAY.sub("", _plain(written)).strip(" ,")
    if found := _THREE_NUMBERS.fullmatch(text):
        first, _, second, third = found.groups()
        if len(first) == 4:
            return (_day(first, second, third),) * len(ORDERS)
        return _day(third, second, first), _day(third, first, second), _day(first, second, third)
    return (_day_in_any_order(text),) * len(ORDERS)


def _plain(written: str) -> str:
    if written.isascii():
        return written.lower()
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", written.lower()))
    return unicodedata.normalize("NFC", unaccented)


def _day_in_any_order(text: str) -> date | None:
    if found := _ERA_YEAR.match(text):
        year = _YEAR_BEFORE_ERA[found[1]] + int(found[2].replace("元", "1"))
        text = f"{year}{text[found.end() :]}"
    if found := _WEEK.fullmatch(text):
        with suppress(ValueError):
            return date.fromisocalendar(int(found[1]), int(found[2]), int(found[3] or 1))
    for pattern in _YEAR_FIRST:
        if found := pattern.fullmatch(text):
            return _day(found[1], found[2] or "1", found[3] or "1")
    if found := _MONTH_AND_YEAR.fullmatch(text):
        return _day(found[2], found[1], "1")
    if found := _QUARTER.fullmatch(text):
        return _day(found[1] or found[4], str(3 * int(found[2] or found[3]) - 2), "1")
    return _spelled_day(text)


def _spelled_day(text: str) -> date | None:
    words = re.findall(r"[^\W\d]+", _FILLERS.sub(" ", text))
    if len(words) != 1 or words[0] not in _MONTH_OF:
        return None
    month = str(_MONTH_OF[words[0]])
    match re.findall(r"\d+", text):
        case [year] if len(year) == 4 or re.fullmatch(r"[a-z]+(-| ?')\d\d", text):
            return _day(year, month, "1")
        case [year, day] if len(year) == 4:
            return _day(year, month, day)
        case [day, year]:
            return _day(year, month, day)
    return None


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    number = int(year)
    if len(year) == 2:
        number += 2000 if number <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900
    try:
        return date(number, int(month), int(day))
    except ValueError:
        return None
