"""Guess what a column holds from the words in its name, which `words.py` lists.

The values come first, and a name decides only what they leave open.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from embedder.tables.roles import words


def names_a_code(name: str) -> bool:
    """Whether the name is a code's, as "store" and "price code" are but "store footfall" is not."""
    is_code = _last_match(name, words.CODE_ANYWHERE) > _last_match(
        name, words.MEASURE
    ) or _ends_in_id(name)
    return (is_code or _ends_with(name, words.CODE_AT_THE_END)) and not _names_a_count(name)


def names_a_measure(name: str) -> bool:
    """Whether the name is that of a count, an amount or a measurement."""
    if _names_a_count(name):
        return True
    return _last_match(name, words.MEASURE) > _last_match(
        name, words.CALENDAR
    ) and not names_a_code(name)


def names_a_calendar_part(name: str) -> bool:
    """Whether the name is a part of a date, such as "day of week", but not "day calls"."""
    is_part = _ends_with(name, words.CALENDAR) or name in ("年", "月", "日", "時", "周")
    is_numbered = _last_match(name, words.CALENDAR) >= 0 and _last_match(name, "of built") >= 0
    return (is_part or is_numbered) and not names_a_measure(name)


def fits_a_calendar_part(name: str, lowest: float, highest: float) -> bool:
    """Whether the name mentions a part and the values span it, as 1 to 12 do for "MoSold"."""
    return (
        lowest in (0, 1)
        and not _names_a_count(name)
        and not _ends_with(name, "sales amount count total")
        and any(
            _mentions(name, hints) and least <= highest <= most
            for hints, (least, most) in words.CALENDAR_PARTS.items()
        )
    )


def names_a_weekday(name: str) -> bool:
    return _ends_with(_spaced(name).replace("day of week", "weekday"), words.WEEKDAY)


def names_a_year(name: str) -> bool:
    is_named_so = _mentions(name, words.YEAR) or _ends_with(name, "*yr built") or name == "年"
    return is_named_so and not _names_a_count(name)


def names_an_id(name: str) -> bool:
    return _last_match(name, "id uuid guid") >= 0 or _ends_in_id(name)


def names_a_written_code(name: str) -> bool:
    """Whether the name is that of a version or a phone number, which only look like numbers."""
    return _ends_with(name, words.WRITTEN_CODE) and not _names_a_count(name)


def names_a_span(name: str) -> bool:
    """Whether the name is that of a duration, in which 08:35 is not a time of day."""
    return _last_match(name, words.SPAN) >= 0 or _spaced(name).startswith(("time on ", "time to "))


def names_a_date(name: str) -> bool:
    return _last_match(name, words.DATE) >= 0


def names_a_moment(name: str) -> bool:
    return names_a_date(name) or _last_match(name, f"{words.MOMENT} time") >= 0


def names_a_circumstance(name: str) -> bool:
    """Whether the name says when, where or who, which makes the column an unlikely target."""
    is_named_so = _ends_with(
        name, f"{words.DATE} {words.MOMENT} {words.PLACE} {words.TRAIT}"
    ) and not _names_a_count(name)
    return is_named_so or names_a_calendar_part(name)


def names_an_exposure(name: str) -> bool:
    """Whether the name can only be an exposure, such as "policy years", but not "sun exposure"."""
    return bool(words.EXPOSURE.fullmatch(_spaced(name)))


def names_what_is_at_risk(name: str) -> bool:
    """Whether the name could be an exposure, such as "population", if the values agree."""
    return _ends_with(name, words.AT_RISK)


def names_an_average(name: str) -> bool:
    return _last_match(name, words.AVERAGE) >= 0 or "%" in name


def names_cases(name: str) -> bool:
    """Whether the name counts the cases behind a row, such as "respondents"."""
    return _ends_with(name, words.CASES) and not names_an_average(name)


def names_money(name: str) -> bool:
    return _last_match(name, words.MONEY) >= 0


def names_trials(name: str, target: str) -> bool:
    """Whether the name could count the target's trials, as "flights" does for "late flights"."""
    is_named_so = _ends_with(name, words.TRIALS) or extends(target, name)
    return is_named_so and names_what_is_counted(name)


def names_a_group_size(name: str) -> bool:
    return bool(words.GROUP_SIZE.fullmatch(_spaced(name)))


def names_a_survey_weight(name: str, *, is_scaled: bool) -> bool:
    is_plain = is_scaled and _spaced(name) in ("weight", "weights", "wt")
    return is_plain or bool(words.SURVEY_WEIGHT.fullmatch(_spaced(name)))


def names_events(name: str) -> bool:
    """Whether the name is that of a count of things that happen, such as "clicks" or "claims"."""
    is_named_so = _last_match(name, words.EVENTS) >= 0 or _spaced(name) in words.PLAIN_COUNT
    return is_named_so and names_what_is_counted(name)


def names_what_is_counted(name: str) -> bool:
    """Whether whole numbers under this name may be counts, which an age or a price is not."""
    is_amount = names_money(name) and not _ends_with(name, words.TOTAL)
    return not is_amount and adds_up(name)


def adds_up(name: str) -> bool:
    """Whether a sum of this could mean anything, as one of costs does and one of ages does not."""
    is_level = names_an_average(name) or _ends_with(name, words.NOT_COUNTED)
    return not is_level and not names_a_calendar_part(name)


def names_a_flow(name: str) -> bool:
    return _ends_with(name, words.FLOW) and adds_up(name)


def names_a_profit(name: str) -> bool:
    return _ends_with(name, words.PROFIT)


def names_a_sex(name: str) -> bool:
    return _ends_with(name, words.SEX)


def names_a_social_group(name: str) -> bool:
    return _ends_with(name, words.SOCIAL_GROUP)


def names_a_total(name: str) -> bool:
    return _last_match(name, words.TOTAL) >= 0


def names_what_comes_of(name: str, target: str) -> bool:
    """Whether the name is an amount that follows from the target.

    Beside "sales", a "profit" or a "tax amount" is one, but a "tax rate" is a cause.
    """
    is_takings = _ends_with(target, words.TAKINGS) or (
        names_a_total(target) and names_money(target)
    )
    return is_takings and _is_amount_of(name, words.COMES_OF_TAKINGS)


def names_revenue_behind(name: str, target: str) -> bool:
    """Whether the name is that of the revenue, and the target that of the profit in it."""
    return _is_amount_of(name, words.REVENUE) and _is_amount_of(target, words.PROFIT)


def names_traffic_behind(name: str, target: str) -> bool:
    """Whether the name counts the customers or the purchases that make up a revenue."""
    return _is_amount_of(name, words.TRAFFIC) and _is_amount_of(target, words.REVENUE)


def _is_amount_of(name: str, hints: str) -> bool:
    """Whether the name ends with a hint, or with one and a unit, and is no rate or code."""
    units = "|".join(words.UNIT_OF_AMOUNT.split())
    is_named_so = _ends_with(re.sub(f"( ({units}))+$", "", _spaced(name)), hints)
    return is_named_so and not names_an_average(name) and not names_a_code(name)


def names_part_of_a_name(name: str) -> bool:
    return bool(words.PART_OF_A_NAME.search(_spaced(name)))


def names_a_life_event(name: str) -> bool:
    return _last_match(name, words.LIFE_EVENT) >= 0


def names_a_class(name: str) -> bool:
    return _spaced(name) == words.CLASS


def names_a_coordinate(name: str, columns: Iterable[str]) -> bool:
    has_both = set(words.COORDINATES[:2]) <= {column.lower() for column in columns}
    return has_both and name.lower() in words.COORDINATES


def names_an_outcome(name: str) -> bool:
    """Whether a name or a label says that something happened, as "cancelled" does."""
    return _last_match(name, words.OUTCOME) >= 0


def names_an_event_of(name: str, target: str) -> bool:
    """Whether a flag is named for the target's own event, as "has claim" is for "claim amount"."""
    shared = set(_spaced(name).split()) & set(_spaced(target).split())
    return bool(shared) or names_an_outcome(name)


def event_rank(label: str) -> int:
    """Rank a class's label as the event: -1 for a no, 1 for a yes or an outcome, and else 0."""
    if _last_match(label, words.NEGATION) >= 0:
        return -1
    return int(is_a_yes(label) or names_an_outcome(label))


def is_a_yes(label: str) -> bool:
    return _spaced(label) in words.AFFIRMATION.split()


def _without_id_suffix(name: str) -> str:
    return re.sub(r" ?(id|no|nr|num|number|nummer|key|code|ref|番号|编号)$", "", _spaced(name))


def names_a_transaction(name: str) -> bool:
    """Whether the name is a transaction's, such as "InvoiceNo", but not "order channel"."""
    return _ends_with(_without_id_suffix(name), words.TRANSACTION)


def thing_named_by(name: str) -> str:
    """Return the plain noun for what an id names, such as "order" for "Order ID", or ""."""
    noun = _without_id_suffix(name)
    known = f"{words.TRANSACTION} {words.PERSON} {words.CODE_AT_THE_END}".split()
    return noun if noun in known and not noun.endswith(("y", "s", "h", "f")) else ""


def names_a_shopper(name: str) -> bool:
    """Whether the name is that of someone whose rows can be taken as one basket."""
    return _ends_with(_without_id_suffix(name), words.SHOPPER)


def names_a_person(name: str, *, has_codes: bool) -> bool:
    """Whether the name is a person's, such as "employee" or "email", but not "age of patient".

    `has_codes` says that the values look like codes, which lets words such as "subject" count too.
    """
    is_about_one = {"of", "as", "by", "per", "is"}.intersection(_spaced(name).split())
    hints = f"{words.PERSON} {words.PERSON_IF_CODED}" if has_codes else words.PERSON
    is_named_so = _ends_with(name, hints) or bool(words.PERSONAL.fullmatch(_spaced(name)))
    return is_named_so and not is_about_one and not _names_a_count(name)


def names_a_persons_id(name: str) -> bool:
    """Whether the name identifies a person, as "Customer ID" and "employee_name" do."""
    parts = words.PERSONS_ID.match(_spaced(name))
    whose = (parts["before"] or parts["after"] or "") if parts else ""
    return whose == "payroll" or names_a_person(whose, has_codes=True)


def is_a_persons_name(name: str, columns: Iterable[str]) -> bool:
    """Whether a plain "name" or "id" is a person's, judging by another column such as "salary"."""
    is_plain = _spaced(name) in words.PLAIN_ID
    return is_plain and any(_last_match(other, words.OF_A_PERSON) >= 0 for other in columns)


def extends(name: str, other: str) -> bool:
    """Whether the name is the other and more words, as "status date" is to "status"."""
    return f" {_spaced(other)} " in f" {_spaced(name)} " and _spaced(name) != _spaced(other)


def target_rank(name: str, *, is_number: bool, is_yes_or_no: bool) -> int | None:
    """Rank the name as a target, with the likeliest lowest, or return None if it suggests none.

    The values must suit the word: "sales" is a target, and "sales channel" is not.
    """
    text, hints = _spaced(name), words.TARGET_ITSELF.split()
    if text in hints or _ends_with(name, "target outcome"):
        return hints.index(text.split()[-1])
    rank = len(hints)
    for candidates, is_suited in ((words.OUTCOME, is_yes_or_no), (words.RESULT, is_number)):
        for hint in candidates.split():
            if is_suited and _find(text, hint) >= 0:
                return rank
            rank += 1
    return None


def are_of_a_series(name: str, other: str) -> bool:
    """Whether the names start with one word, as "q1" and "q2" or "time.bus" and "time.rail" do."""
    return _spaced(name).split()[:1] == _spaced(other).split()[:1]


def _ends_in_id(name: str) -> bool:
    """Whether the last word has an id run into it, as in "townid", "PID" and "obsno"."""
    last = (_spaced(name).split() or [""])[-1]
    is_word = re.search(words.NO_ID, last) or last in ("aid", "bid", "kid", "lid", "mid")
    return bool(re.search(r"(id|cod|[^aeioulm]no)$", last)) and not is_word


def _mentions(name: str, hints: str) -> bool:
    """Whether a hint occurs as a word or, if it is long, inside a word but not as a plural."""
    long = "|".join(hint for hint in hints.split() if len(hint) >= 4)
    return _last_match(name, hints) >= 0 or bool(re.search(f"({long})(?!s\\b|ly)", _spaced(name)))


def _names_a_count(name: str) -> bool:
    """Whether the name is like "n items", "number of rooms" or "visits per day"."""
    return bool(words.COUNT_OF.search(_spaced(name)))


@lru_cache(maxsize=1024)
def _spaced(name: str) -> str:
    """Return the name as lower-case words without accents, with camel case split."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=\d)", " ", plain)
    # A name in capitals, such as ORDERNUMBER, has no mark of where a word ends.
    spaced = re.sub(r"(?<=[a-z]{3})(?=(number|name)\b)", " ", spaced.lower())
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", spaced)))


def _ends_with(name: str, hints: str) -> bool:
    """Whether the name ends with one of the hints, apart from any number after it."""
    text = _spaced(name).rstrip("0123456789 ")
    return any(
        f" {text}".endswith(f" {hint}" if hint.isascii() and hint[0] != "*" else hint.lstrip("*"))
        for hint in hints.split()
    )


def _last_match(name: str, hints: str) -> int:
    """Return the last position in the name where any hint ends, or -1."""
    text = _spaced(name)
    return max(_find(text, hint) for hint in hints.split())


def _find(text: str, hint: str) -> int:
    """Return the last position in the text where the hint ends, or -1."""
    word = hint.removeprefix("*")
    if hint.isascii():
        word = f"{word} " if hint.startswith("*") else f" {word} "
    start = f" {text} ".rfind(word)
    return start + len(word.rstrip()) if start >= 0 else -1
