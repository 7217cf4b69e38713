"""Small functions on text, which notes and errors share."""

import re
from collections.abc import Sequence
from decimal import Decimal
from statistics import median


def quoted(text: str, longest: int = 60) -> str:
    """Return the text on one line and in quotes, shortened if it is too long."""
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= longest else f'"{line[: longest - 1]}…"'


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(texts: Sequence[str], most: int = 5) -> str:
    """Quote the first few texts, and say how many more there are."""
    shown = ", ".join(quoted(text) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def joined(words: Sequence[str], conjunction: str = "and") -> str:
    """Join words as in a sentence: "A, B and C"."""
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else "".join(words)


def capitalised(text: str) -> str:
    """Return the text with a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def readable(name: str) -> str:
    """Return a column's name as words: "annual_pay" as "annual pay", "AgeBand" as "Age Band"."""
    if " " not in name:
        name = re.sub(
            r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[^\W\d])\.(?=\w)", " ", name
        )
    return " ".join(name.replace("_", " ").split()) or name


def plain_number(value: float) -> str:
    """Write a number with at most six significant digits and no exponent."""
    return format(Decimal(f"{value:.6g}"), "f")


def says_more(names: Sequence[str], codes: Sequence[str]) -> bool:
    """Whether `names` are readable while `codes` are codes, such as "17", "JFK" or "SKU-17"."""

    def wordiness(labels: Sequence[str]) -> float:
        return median(sum(map(str.isalpha, label)) for label in labels[:200])

    def is_code(label: str) -> bool:
        return " " not in label and (
            any(map(str.isdigit, label)) or len(label) <= 4 or label.isupper()
        )

    if not names or not codes or wordiness(names) <= wordiness(codes):
        return False
    return median(map(is_code, codes[:200])) >= 0.5
