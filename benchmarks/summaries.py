"""Whether each real table's summary leads with what an analyst would, by a group-by of its file.

With the argument `corpus`, it prints the summaries of tables of the corpus instead, to be read.
"""

import sys
from collections.abc import Callable
from itertools import islice

import numpy as np
import pandas as pd

import embedder
from benchmarks.casebook import CHOICES, tables_at_hand
from benchmarks.corpus import as_csv, corpus_tables
from benchmarks.printing import print_header, print_row
from embedder.analysis.figure_text import percent, round_number
from embedder.analysis.summary import sentences
from embedder.tables.roles import profile_columns, suggest_target

# A finding is there if one sentence has all of its parts.
Finding = list[str]


def superstore(rows: pd.DataFrame) -> list[Finding]:
    deep = rows["Profit"][rows["Discount"] > 0.2]
    kinds, states = (rows.groupby(name)["Profit"].sum() for name in ("Sub-Category", "State"))
    return [
        ["Discount", f"{len(deep):,}", round_number(-deep.sum()), f"{deep.mean():.0f}"],
        [*kinds[kinds < 0].index, round_number(-kinds.min())],
        [
            f"{sum(states < 0)} states",
            str(states.idxmin()),
            round_number(-states.min()),
            "Discount",
        ],
    ]


def ames(rows: pd.DataFrame) -> list[Finding]:
    quality, places = (
        rows.groupby(name)["price"].mean() for name in ("Overall.Qual", "Neighborhood")
    )
    return [
        ["Overall Qual", round_number(quality[9])],
        ["area", round_number(rows["price"][rows["area"] > 2000].mean())],
        [str(places.idxmax()), round_number(places.max())],
        ["3 groups"],
    ]


def salaries(rows: pd.DataFrame) -> list[Finding]:
    pay = "current_annual_salary"
    full_time = rows[rows["assignment_category"] == "Fulltime-Regular"]
    figures = (part.groupby("gender")[pay].mean() for part in (rows, full_time))
    return [["title matters most"], ["women", *(round_number(x) for f in figures for x in f)]]


def rossmann(rows: pd.DataFrame) -> list[Finding]:
    rows = rows[rows["Open"] == 1]
    december = rows["Sales"][pd.to_datetime(rows["Date"]).dt.month == 12].mean()
    return [
        ["Store matters most"],
        ["Promo", *map(round_number, rows.groupby("Promo")["Sales"].mean())],
        ["Dec", round_number(december)],
        ["stores", "Sat"],
    ]


def hotel(rows: pd.DataFrame) -> list[Finding]:
    deposits = rows.groupby("deposit_type")["is_canceled"].mean()[["Non Refund", "No Deposit"]]
    countries = rows.groupby(rows["country"] == "PRT")["is_canceled"].mean()
    return [["Non Refund", *map(percent, deposits)], ["PRT", *map(percent, countries)]]


def telco(rows: pd.DataFrame) -> list[Finding]:
    left = rows["Churn"] == "Yes"
    contracts = left.groupby(rows["Contract"]).mean()[["Month-to-month", "Two year"]]
    return [
        ["Contract", *map(percent, contracts)],
        ["tenure", percent(left[rows["tenure"] > 60].mean())],
        ["Fiber optic", percent(left[rows["InternetService"] == "Fiber optic"].mean())],
        ["Churn: Yes", "Month-to-month", "opposite"],
    ]


def motor(rows: pd.DataFrame) -> list[Finding]:
    ages, cars = (rows.groupby(n)[["ClaimNb", "Exposure"]].sum() for n in ("DrivAge", "VehAge"))
    by_age, by_car = (sums["ClaimNb"] / sums["Exposure"] for sums in (ages, cars))
    return [
        ["youngest", round_number(by_age.max()), round_number(by_age.min())],
        ["Veh Age", round_number(by_car.max()), round_number(by_car.min())],
    ]


def films(rows: pd.DataFrame) -> list[Finding]:
    viewers = [
        set(rows["userId"][rows["title"] == t])
        for t in ("Godfather, The", "Godfather: Part II, The")
    ]
    return [["Godfather", percent(len(viewers[0] & viewers[1]) / len(viewers[1]))]]


EXPECTED: dict[str, Callable[[pd.DataFrame], list[Finding]]] = {
    each.__name__: each
    for each in (superstore, ames, salaries, rossmann, hotel, telco, motor, films)
}
UNWANTED = (
    "(blank)",
    "NULL",
    "weekday",
    "Since",
    "Customers",
    "Open",
    "reservation status",
    "repeats",
)


def print_corpus(seed: int, n: int = 20) -> None:
    large = [(name, frame) for name, frame in corpus_tables() if len(frame) >= 300]
    drawn = (large[place] for place in np.random.default_rng(seed).permutation(len(large)))
    tables = ((name, embedder.read_table(as_csv(frame))) for name, frame in drawn)
    usable = (
        (name, table, target)
        for name, table in tables
        if sum(profile.role == "categorical" for profile in profile_columns(table)) > 1
        and (target := suggest_target(table, profile_columns(table)))
    )
    for name, table, target in islice(usable, n):
        try:
            told = sentences(embedder.train(table, target, library=False))
        except embedder.EmbedderError as error:
            told = [f"Refused: {error}"]
        print_row(name, target, " ".join(told) or "(nothing)")


def main() -> None:
    if sys.argv[1:2] == ["corpus"]:
        print_corpus(int(sys.argv[2]) if sys.argv[2:] else 0)
        return
    print_header("Table", "Findings there", "Missing", "Unwanted", "Words", "Summary")
    for name, path in tables_at_hand().items():
        told = sentences(embedder.train(path, **CHOICES[name], library=False))
        form = {"sep": ";", "decimal": ","} if name == "superstore" else {}
        rows = pd.read_csv(path, low_memory=False, encoding_errors="replace", **form)
        expected, text = EXPECTED[name](rows), " ".join(told)
        missing = [parts for parts in expected if not any(all(p in s for p in parts) for s in told)]
        unwanted = [word for word in UNWANTED if word in text]
        print_row(
            name,
            f"{len(expected) - len(missing)} of {len(expected)}",
            missing,
            unwanted,
            len(text.split()),
            text,
        )


if __name__ == "__main__":
    main()
