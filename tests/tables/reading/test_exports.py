"""Files as business systems export them."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from embedder import EmbedderError, read_table
from embedder.base import limits
from embedder.tables.reading import ReadOptions, open_table, read_batches
from embedder.tables.roles.profiles import column_profile
from tests.paths import FIXTURES
from tests.tables.reading.workbooks import saved

INPUTS = FIXTURES / "inputs"


def doubts(table):
    return [note for note in table.notes if getattr(note, "kind", "") == "doubtful-totals"]


@pytest.mark.parametrize(
    ("name", "column", "total"),
    [
        ("several-total-rows.csv", "Cost", 4965),
        ("totals-per-unit.xlsx", "Amount", 4965),
        ("total-row-first.csv", "Sales", 4965),
        ("group-headings.csv", "Amount", 4965),
        ("nested-subtotals.csv", "Total", 5609),
        ("r-write-table.txt", "sales", 4965),
        ("orders.jsonl", "sales", 4965),
        ("orders.dta", "sales", 4965),
    ],
)
def test_the_twelve_rows_and_no_other_are_read(name, column, total):
    table = read_table(INPUTS / name)
    assert (len(table), table.numbers(column).sum(), doubts(table)) == (
        12,
        pytest.approx(total),
        [],
    )


def test_headings_become_columns():
    flat, nested = (
        read_table(INPUTS / f"{n}.csv").to_frame() for n in ("group-headings", "nested-subtotals")
    )
    assert list(flat["Group"]) == [
        f"{n} Cafe" for n in ("North", "South", "West") for _ in range(4)
    ]
    assert list(nested["Group"]) == ["Direct Costs"] * 6 + ["Overheads"] * 6
    assert list(nested["Group 2"][::3]) == ["Wages", "Materials", "Premises", "Marketing"]


def test_headings_and_totals_carry_from_batch_to_batch():
    groups = (
        f"Shop {n},,\n" + ",Tea,5\n,Cocoa,7\n" * 40 + f"Total for Shop {n},,480\n" for n in range(9)
    )
    batches = read_batches(
        f"Shop,Item,Sales\n{''.join(groups)}".encode(), ReadOptions(), batch_rows=200
    )
    rows = pd.concat(batch.to_frame() for batch in batches)
    assert rows["Shop"].value_counts().to_dict() == {f"Shop {n}": 80 for n in range(9)}


def test_cells_of_ledgers_and_warehouses():
    assert (
        column_profile(read_table(INPUTS / "material-numbers.xlsx"), "Material").role
        == "categorical"
    )
    ledger = read_table(INPUTS / "cr-dr.csv")
    assert list(ledger.numbers("Amount")[:2]) == [541.52, -345.56]
    assert "Dr is positive, and Cr negative" in ledger.column_notes("Amount", "numeric")[0]
    assert read_table(INPUTS / "r-write-table.txt").columns[1:] == [
        "region",
        "product",
        "units",
        "sales",
    ]
    assert read_table(INPUTS / "blank-header-cell.tsv").columns[0] == "Week of Date"
    assert read_table(b"\tSales\nJanuary 5, 2025\t12\nJanuary 12, 2025\t14\n").columns[1] == "Sales"
    assert (
        "Referência" in read_table(INPUTS / "portuguese-1252.txt", encoding="windows-1252").columns
    )


def clean_table(rng):
    sizes = rng.integers(2, 7, rng.integers(2, 6))
    n = sizes.sum()
    return pd.DataFrame(
        {
            "region": np.repeat(["North", "South", "East", "West", "Isles"][: len(sizes)], sizes),
            "item": rng.choice(["Tea", "Coffee", "Cocoa"], n),
            "units": rng.integers(1, 60, n),
            "amount": rng.integers(100, 90_000, n) / 100,
        }
    )


def line(*cells):
    return ",".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)


def as_report(frame, rng):
    def total(label, rows, item=""):
        return line(label, item, rows["units"].sum(), float(rows["amount"].sum()))

    has_headings, subtotals_first = rng.random() < 0.3, rng.random() < 0.2
    subtotal = rng.choice(["none", "{} Total", "Total for {}", "Subtotal", "", "{}", "beside"])
    lines = []
    for name, rows in frame.groupby("region", sort=False):
        own = [line("" if has_headings else name, *row[1:]) for row in rows.itertuples(index=False)]
        if subtotal != "none":
            added = (
                total(name, rows, "Total")
                if subtotal == "beside"
                else total(subtotal.format(name), rows)
            )
            own.insert(0 if subtotals_first else len(own), added)
        lines += [f"{name},,,"] * has_headings + own
    grand = [total(rng.choice(["Total", "Grand Total", "", "Summe", "Total: all"]), frame)]
    grand += [line("Total: account", "", 999, 99_999.0)] * (rng.random() < 0.3)
    place = rng.choice(["none", "first", "last"])
    lines = grand * (place == "first") + lines + grand * (place == "last")
    return "\n".join([",".join(frame), *lines, ""]).encode()


@pytest.mark.parametrize("seed", range(4))
def test_a_report_gives_the_clean_table_back_or_a_question(seed):
    rng, n_questions = np.random.default_rng(seed), 0
    for _ in range(50):
        frame = clean_table(rng)
        table = read_table(report := as_report(frame, rng))
        if doubts(table):
            n_questions += 1
            continue
        assert list(table.numbers("amount")) == list(frame["amount"]), report.decode()
        assert list(table.labels("region")) == list(frame["region"]), report.decode()
    assert n_questions <= 3


@pytest.mark.parametrize("seed", range(4))
def test_a_clean_table_with_unlucky_rows_loses_none(seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        frame = clean_table(rng)
        luck, last = rng.integers(4), len(frame) - 1
        if luck == 0:
            frame.loc[last, ["units", "amount"]] = frame[["units", "amount"]][:-1].sum().round(2)
        elif luck == 1:
            frame["region"] = frame["region"].replace(rng.choice(frame["region"]), "Total")
        elif luck == 2:
            frame.loc[rng.choice([0, last, last // 2]), "region"] = rng.choice(
                ["Total", "Total Wine"]
            )
        else:
            frame["item"] = frame["item"].mask(rng.random(len(frame)) < 0.25)
        assert len(read_table(text := frame.to_csv(index=False).encode())) == len(frame), (
            text.decode()
        )


def test_a_doubtful_total_is_asked_about_by_row_and_can_be_answered():
    text = b"firm,sales\nShell,380\nBP,240\nTotal,260\nEni,130\n"
    assert 'Kept row 3 ("Total")' in doubts(read_table(text))[0]
    kept, dropped = (read_table(text, totals=answer) for answer in ("keep", "drop"))
    assert (len(kept), doubts(kept), list(dropped.labels("firm"))) == (
        4,
        [],
        ["Shell", "BP", "Eni"],
    )


def test_a_pivot_tables_labels_go_to_all_their_rows():
    text = b"region,item,sales\nNorth,Tea,10\n,Cocoa,20\nNorth Total,,30\n"
    text += b"South,Tea,40\n,Cocoa,50\nSouth Total,,90\n"
    assert list(read_table(text).labels("region")) == ["North", "North", "South", "South"]


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Asia/Kolkata"])
def test_the_same_instants_in_another_zone_are_the_same_times(zone, as_text):
    local = pd.date_range("2024-01-01", periods=400, freq="23h", tz=zone)

    def source(times):
        frame = pd.DataFrame({"at": times, "n": 1})
        return frame.to_csv(index=False).encode() if as_text else frame

    first = read_table(source(local))
    assert np.array_equal(first.dates("at"), local.tz_localize(None))
    later = open_table(
        source(local.tz_convert("UTC")),
        ReadOptions(),
        remembered=first.choices(["at"]),
        new_rows=True,
    )
    assert np.array_equal(later.dates("at"), first.dates("at"))
    assert "times were moved" in later.column_notes("at", "date")[0]


def test_value_labels_are_the_categories(tmp_path):
    frame = pd.DataFrame({"sex": [1.0, 2.0, 2.0], "pay": [10.5, 11.0, np.nan]})
    labels = {"sex": {1: "male", 2: "female"}}
    pyreadstat.write_sav(frame, tmp_path / "spss", variable_value_labels=labels)
    frame.astype({"sex": "int8"}).to_stata(
        tmp_path / "stata", write_index=False, value_labels=labels
    )
    pyreadstat.write_xport(frame, tmp_path / "sas")
    for name, expected in (("spss", "male"), ("stata", "male"), ("sas", "1")):
        table = read_table(tmp_path / name)
        assert table.labels("sex")[0] == expected
        np.testing.assert_array_equal(table.numbers("pay"), frame["pay"])
    with pytest.raises(EmbedderError, match="damaged or incomplete"):
        read_table((tmp_path / "spss").read_bytes()[:200])


def test_json_lines_keep_long_ids_beside_blanks():
    table = read_table(b'{"id": 9007199254740993, "n": 1}\n\n{"n": 2}\n')
    assert table.labels("id")[0] == "9007199254740993"


def test_an_emptied_file_of_a_partition_is_refused_by_name(tmp_path):
    pd.DataFrame({"store": list("ab"), "sales": [1, 2]}).to_parquet(
        tmp_path, partition_cols=["store"]
    )
    (emptied := next((tmp_path / "store=b").iterdir())).write_bytes(b"")
    with pytest.raises(EmbedderError, match=emptied.name):
        read_table(tmp_path)


def test_a_workbook_past_the_limit_is_refused_before_it_is_opened(monkeypatch):
    book = openpyxl.Workbook()
    for row in range(200):
        book.active.append([row] * 10)
    data = saved(book)
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 1_000)
    monkeypatch.setattr(openpyxl, "load_workbook", lambda *_, **__: pytest.fail("It was opened."))
    with pytest.raises(EmbedderError, match="limit is 1,000 cells"):
        read_table(data)


@pytest.mark.parametrize(
    "second", ["\nday,sessions\n4,7\n", "# By city\ncity,users,new\nOslo,7,2\n"]
)
def test_a_second_table_is_named_and_never_joined_to_the_first(second):
    text = "day,users\n1,10\n2,12\n3,9\n" + second
    with pytest.raises(EmbedderError, match="several tables: another starts on line 6"):
        read_table(text.encode(), bad_cells="blank")


@pytest.mark.parametrize("row", ["South,pending", "shop,users"])
def test_a_stray_word_or_the_same_header_below_a_gap_is_no_second_table(row):
    text = f"shop,users\nNorth,10\nNorth,12\n\n{row}\nSouth,9\nSouth,4\n"
    assert np.nansum(read_table(text.encode(), bad_cells="blank").numbers("users")) == 35
