"""Tables laid out for people to read: pivot tables, two-row headers, units and footnote marks."""

import openpyxl
import pytest
from numpy.testing import assert_array_equal

from embedder.errors import EmbedderError
from embedder.tables.reading import read_table
from tests.tables.reading.workbooks import saved


def read(text):
    return read_table(text.encode())


def test_subtotals_that_add_up_are_left_out():
    table = read(
        "region,shop,sales\nNorth,A,1\nNorth,B,2\nNorth Total,,3\n"
        "South,C,4\nSouth,D,5\nSouth Total,,9\nGrand Total,,12\n"
    )
    assert list(table.numbers("sales")) == [1, 2, 4, 5]
    assert 'Left out 3 total rows: "North Total", "South Total", "Grand Total".' in table.notes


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


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("id,Rate,\n,Food,Prices\n", ["id", "Rate Food", "Rate Prices"]),
        ("id,Sales,\n,2023,2024\n", ["id", "Sales 2023", "Sales 2024"]),
        ("id,a,b\n1,2,3\n", ["id", "a", "b"]),
        ("Column no.,1,2\nid,a,b\n", ["id", "a", "b"]),
        ("id,a,b\nColumn no.,1,2\n", ["id", "a", "b"]),
        ("id,1,2\n", ["id", "1", "2"]),
    ],
)
def test_numbering_rows_and_spanning_names(header, columns):
    table = read(header + "A,4,30\nB,5,20\nC,3,35\n")
    assert (table.columns, len(table)) == (columns, 3)


def test_a_survey_of_words_alone_has_two_header_rows():
    answers = "".join(f"r{n},{'Food' * (n % 2)},Prices,Yes\n" for n in range(6))
    table = read(f"Who,What matters?,,Again?\n,Food,Prices,Response\n{answers}")
    names = ["Who", "What matters? Food", "What matters? Prices", "Again? Response"]
    assert (table.columns, len(table)) == (names, 6)


def test_a_surveys_questions_are_kept_over_a_fuller_row_of_answers():
    table = read(
        "Id,Rate,,,\n,Food,Prices,Staff,Hours\n" + "901,4,3,5,2\n902,1,3,2,2\n903,2,2,4,1\n"
    )
    assert table.columns == ["Id", "Rate Food", "Rate Prices", "Rate Staff", "Rate Hours"]


def test_formulas_without_a_value_and_escaped_line_ends():
    workbook = openpyxl.Workbook()
    for row in (["region", "n", "twice"], ["North_x000D_", 1, "=B2*2"], ["North", 2, 4]):
        workbook.active.append(row)
    table = read_table(saved(workbook))
    assert list(table.labels("region")) == ["North", "North"]
    assert any(
        note.startswith('1 formula with no saved value read as blank: "C2"') for note in table.notes
    )


def test_a_workbooks_percentages_owe_nothing_to_a_decimal_mark():
    workbook = openpyxl.Workbook()
    for row in (["share", "points"], [0.01125, 3], [0.07, 4]):
        workbook.active.append(row)
    for row in (2, 3):
        workbook.active[f"A{row}"].number_format = "0.0%"
        workbook.active[f"B{row}"].number_format = '0"%"'
    table = read_table(saved(workbook), decimal=",")
    assert (list(table.numbers("share")), list(table.numbers("points"))) == ([1.125, 7], [3, 4])


@pytest.mark.parametrize(("n_formatted", "numbers"), [(2, [10, 25, 5]), (1, [0.1, 0.25, 0.05])])
def test_a_column_of_partly_formatted_percentages_has_one_scale(n_formatted, numbers):
    workbook = openpyxl.Workbook()
    for row in (["shop", "share"], ["a", 0.1], ["b", 0.25], ["c", 0.05]):
        workbook.active.append(row)
    for row in range(n_formatted):
        workbook.active.cell(row + 2, 2).number_format = "0%"
    assert list(read_table(saved(workbook)).numbers("share")) == numbers


@pytest.mark.parametrize("below", ["", "Lidl,75\nSpar,20\n"])
def test_a_shop_called_total_wine_stays_though_it_equals_the_rows_above(below):
    table = read(f"shop,sales\nAldi,1210\nCoop,834\nTesco,417\nTotal Wine,2461\n{below}")
    assert table.labels("shop")[3] == "Total Wine"
    assert 'Kept row 4 ("Total Wine")' in table.notes[-1]


def test_a_total_that_names_its_column_is_left_out():
    assert len(read("shop,sales\nAldi,1210\nCoop,834\nTesco,417\nTotal sales,2461\n")) == 3


def test_keep_keeps_sure_totals_and_notes_that_hold_data():
    text = b"shop,day,sales\nA,Mon,10\nB,Tue,25\nTotal,,35\nNote: closed,Wed,\n"
    assert list(read_table(text).labels("shop")) == ["A", "B"]
    kept = read_table(text, totals="keep")
    assert list(kept.labels("shop")) == ["A", "B", "Total", "Note: closed"]
    assert kept.notes[1:] == []


def test_subtotals_with_no_label_are_found_all_through_a_long_table():
    groups = (f"s{n},Tea,{n + 11}\ns{n},Cocoa,{n + 40}\n,,{2 * n + 51}\n" for n in range(900))
    assert len(read("shop,item,sales\n" + "".join(groups))) == 1_800


def test_a_total_with_no_label_is_found_below_a_long_table_with_blanks():
    rows = "".join(f"s{n % 9},{'Tea' * (n % 7 > 0)},{n}\n" for n in range(3_000))
    assert len(read(f"shop,item,sales\n{rows},,{sum(range(3_000))}\n")) == 3_000


def test_a_shop_called_total_wine_draws_no_question_for_its_blanks():
    table = read("shop,item,sales\nAldi,Tea,5\nTotal Wine,Tea,8\nCoop,Gin,7\nTotal Wine,,9\n")
    assert (len(table), table.notes[1:]) == (4, [])
