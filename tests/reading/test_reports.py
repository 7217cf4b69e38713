"""Tables laid out for people to read: pivot tables, two-row headers, units and footnote marks."""

import io

import openpyxl
import pytest
from numpy.testing import assert_array_equal

from embedder.errors import EmbedderError
from embedder.reading import read_table


def read(text):
    return read_table(text.encode())


def saved(workbook):
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def test_subtotals_that_add_up_are_left_out():
    table = read(
        "region,shop,sales\nNorth,A,1\nNorth,B,2\nNorth Total,,3\n"
        "South,C,4\nSouth,D,5\nSouth Total,,9\nGrand Total,,12\n"
    )
    assert list(table.numbers("sales")) == [1, 2, 4, 5]
    assert "Left out 2 subtotal rows." in table.notes


def test_a_label_that_ends_in_total_is_kept_if_it_is_no_sum():
    table = read("brand,sales\nColgate,1\nColgate,2\nColgate Total,7\nCrest,4\n")
    assert list(table.numbers("sales")) == [1, 2, 7, 4]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("shop,2023,,2024,\n,units,sales,units,sales\n", None),
        (
            "shop,online,,store,\n,units,sales,units,sales\n",
            ["shop", "online units", "online sales", "store units", "store sales"],
        ),
        ("shop,a,b,c,d\n,kg,EUR,kg,EUR\n", ["shop", "a", "b", "c", "d"]),
        ("shop,a,b,c,d\n#org,#x+a,#x+b,#x+c,#x+d\n", ["shop", "a", "b", "c", "d"]),
    ],
)
def test_headers_of_two_rows(header, columns):
    table = read(header + "A,1,10,2,20\nB,3,30,4,40\nC,5,50,6,60\n")
    assert table.columns == (
        columns or ["shop", "2023 units", "2023 sales", "2024 units", "2024 sales"]
    )
    assert list(table.numbers(table.columns[-1])) == [20, 40, 60]


def test_a_database_shells_rules_are_left_out():
    table = read(" shop | sales\n------+------\n A    | 1\n B    | 2\n(2 rows)\n")
    assert (list(table.labels("shop")), list(table.numbers("sales"))) == (["A", "B"], [1, 2])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5 kg", "20kg", "-"], [1.5, 20, float("nan")]),
        (["1.5 p", "2*", "3 [a]", "4"], [1.5, 2, 3, 4]),
    ],
)
def test_units_and_footnote_marks(cells, numbers):
    table = read("k,x\n" + "".join(f"r,{cell}\n" for cell in cells))
    assert_array_equal(table.numbers("x"), numbers)
    assert "dropped" in table.column_notes("x", "numeric")[0]


def test_different_units_are_not_read_as_one():
    with pytest.raises(EmbedderError, match='"1 kg" is not a number'):
        read("k,x\nr,1 kg\nr,500 g\n").numbers("x")


def test_a_merged_label_belongs_to_each_of_its_rows():
    workbook = openpyxl.Workbook()
    for row in (["region", "shop"], ["North", "A"], [None, "B"], ["South", "C"], [None, "D"]):
        workbook.active.append(row)
    workbook.active.merge_cells("A2:A3")
    regions = read_table(saved(workbook)).to_frame()["region"].fillna("")
    assert list(regions) == ["North", "North", "South", ""]
