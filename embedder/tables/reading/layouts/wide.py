"""A column for each month, quarter or year."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from embedder.base.text import listed
from embedder.tables.reading.cells import Cells, as_text, from_strings, join_cells, rows_of
from embedder.tables.reading.cleanup.totals import is_total_heading
from embedder.tables.reading.formats.grid import Named
from embedder.tables.reading.options import refusal

PERIOD, VALUE = "period", "value"
FEWEST_PERIODS = 3
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH_ALONE = re.compile(rf"(?i)({_MONTH})(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?")
_YEAR = re.compile(r"(?i)(?:x|y|yr|fy)?[ _]?((?:1[7-9]|20)\d\d)(?:\.0| \[yr\d+\])?")
_QUARTER = re.compile(r"(?i)(\d{4})[ -]?(q[1-4])|(q[1-4])[ -]?(\d{4})")
# Each format must fit all the names, so that 1/2/20 is read as its neighbours are.
_FORMATS = (
    *("%Y-%m", "%Y/%m", "%Y%m", "%YM%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%y", "%b-%Y"),
    *("%b %y", "%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%d.%m.%Y", "%m/%d/%y", "%m/%d/%Y"),
    *("%d/%m/%y", "%d/%m/%Y"),
)


def _unevenness(days: list[str]) -> float:
    steps = pd.Series(pd.to_datetime(days, format="%Y-%m-%d", errors="coerce")).diff().dt.days
    is_of_months = all(day.endswith("-01") for day in days)
    return 0.0 if is_of_months else 1 + float(np.nan_to_num(steps.std()))


def periods(names: list[str]) -> dict[str, str]:
    """Return the columns that are named for periods, each with its first day or its month."""
    years = {n: f"{found[1]}-01-01" for n in names if (found := _YEAR.fullmatch(n))}
    quarters = {
        name: str(pd.Period(f"{found[1] or found[4]}{found[2] or found[3]}").start_time.date())
        for name in names
        if (found := _QUARTER.fullmatch(name)) and 1700 < int(found[1] or found[4]) < 2100
    }
    readings = [years, quarters, {name: name for name in names if _MONTH_ALONE.fullmatch(name)}]
    dated = [name for name in names if re.search(r"\d\d", name) and name not in years]
    for form in _FORMATS if len(dated) >= FEWEST_PERIODS else ():
        days = pd.Series(pd.to_datetime(dated, format=form, errors="coerce"), dated)
        readings.append(days[days.dt.year.between(1700, 2099)].dt.strftime("%Y-%m-%d").to_dict())
    # Where 1/2/20 can be read in two ways, the right one has even steps between its periods.
    best = max(readings, key=lambda days: (len(days), -_unevenness(list(days.values()))))
    return best if len(best) >= FEWEST_PERIODS else {}


def lengthened(columns: Named, notes: list[str]) -> Named:
    """Return a row for each row and period that has a value, with the period as a date."""
    if not (days := periods(list(columns))):
        if PERIOD in columns:
            return columns
        fact = (
            f"The wide layout needs at least {FEWEST_PERIODS} columns that are named for periods, "
            "such as 2023-01, Jan 2023, 2023 Q1 or 2023. This table has none."
        )
        raise refusal(fact, layout="Leave the layout out", header_row="Or check the header row")
    n_rows, parts = len(next(iter(columns.values()))), [columns[name] for name in days]
    are_alike = len({getattr(part, "type", None) for part in parts}) == 1
    values = join_cells(parts if are_alike else list(map(as_text, parts)))
    order = np.arange(len(values)).reshape(len(days), n_rows).T.ravel()
    order = order[as_text(values).codes[order] >= 0]
    added: dict[str, Cells] = {
        PERIOD: rows_of(from_strings(pa.array(list(days.values()))), order // n_rows),
        VALUE: rows_of(values, order),
    }
    if totals := list(filter(is_total_heading, columns)):
        notes.append(f"Left out {listed(totals)}, since a total would give the figures away.")
    kept = {n: cells for n, cells in columns.items() if n not in days and n not in totals}
    return {
        f"{name} (row)" if name in added else name: rows_of(cells, order % n_rows)
        for name, cells in kept.items()
    } | added
