"""What is around a table is left out, and nothing that is in it."""

import pytest

from embedder.errors import EmbedderError
from embedder.tables.reading import read_table

HEADER = "shop,day,sales\n"
BODY = "A,Mon,10\nB,Mon,20\nA,Tue,30\nC,Tue,45\n"
ROWS = [line.split(",") for line in BODY.split()]


def cells(text, **options):
    table = read_table(text.encode(), **options)
    return table.columns, table.to_frame().fillna("").to_numpy().tolist()


@pytest.mark.parametrize(
    "above",
    [
        "Sales\n",
        "Sales by shop, in euro\n\n",
        "Sales,,\n2024,,\n,,\n",
        "# made by a, b, c\n# on Monday\n",
        "1,2,3\n",
        "0,1,2\n",
        "Exported:,2024-01-01,\nRows:,4,\n",
        "Report,Sales\nYear,2024\n\n",
        "One title, with, commas\n\n",
        ",When,\n",
        "sep=,\n",
        "\ufeff\n\n",
    ],
)
def test_lines_above_the_header(above):
    assert cells(above + HEADER + BODY) == (["shop", "day", "sales"], ROWS)


@pytest.mark.parametrize(
    "below",
    [
        "Total,,105\n",
        "TOTAL,all,105\n",
        ",Total,105\n",
        ",,105\n",
        "Grand Total,,105\nAverage,,26.25\n",
        "合計,,105\n",
        "Total for 2024,,105\n\nSource: the tills\n",
        "Source: tills, online, and post\n",
        "Source:,the tills,\n",
        "Note: one, two, three, four\n",
        ",,\nProvisional,,\n",
        "\nIn euro, rounded\n",
        "* closed for a week\nsee the yearly report\n",
        "All figures are before tax and returns\n",
        "(4 rows)\n",
        "Total,3 shops,105\n",
        "Total,,105\nTotal,,210\n",
        "\nTotal,,95\n",
        "Notes,,\n1. Figures are provisional,,\n2. Rounded,,\n",
        "# end\n",
        "D,We",
        'D,Wed,"1',
        ",,\n,,\n\n",
        HEADER,
    ],
)
def test_lines_below_the_table(below):
    assert cells(HEADER + BODY + below)[1] == ROWS


@pytest.mark.parametrize(
    "row",
    ["Total,Wed,50", "Totally Toys,,50", "D,,", "All,Wed,105", ",,50", "#1,Wed,5", "# 2,Wed,5"],
)
def test_rows_that_only_resemble_a_total_or_a_note_are_kept(row):
    assert cells(f"{HEADER}{BODY}{row}\n")[1] == [*ROWS, row.split(",")]
    assert cells(f"{HEADER}{row}\n{BODY}")[1] == [row.split(","), *ROWS]


def test_a_company_called_total_is_kept():
    assert cells("firm,sales\nShell,380\nBP,240\nEni,130\nTotal,260\n")[1][-1] == ["Total", "260"]


@pytest.mark.parametrize(
    ("text", "columns", "n_rows"),
    [
        ("Title,,\ncountry,2019,2020\nFR,5,6\nDE,7,8\n", ["country", "2019", "2020"], 2),
        ("Title,Unit,\ncountry,2019,2020\nFR,5,6\nDE,7,8\n", ["country", "2019", "2020"], 2),
        ("country,2019,2020\nFR,x,x\nDE,7,8\nIT,1,2\n", ["country", "2019", "2020"], 3),
        ("place,1/22/20,1/23/20\nFR,5,6\nDE,7,8\n", ["place", "1/22/20", "1/23/20"], 2),
        (",a\n0,x\n1,y\n", ["column_1", "a"], 2),
        ("a,,,b\nx,u,v,1\ny,u,v,2\n", ["a", "column_2", "column_3", "b"], 2),
        ("a,,\nx,u,v\ny,u,w\n", ["a", "column_2", "column_3"], 2),
        ("x\n1,5\n2,25\n", ["x"], 2),
        ("0,1\nx,5\ny,7\n", ["0", "1"], 2),
        ("#,name\n1,x\n2,y\n", ["#", "name"], 2),
        ("# a,b\nx,1\ny,2\n", ["a", "b"], 2),
        ('"a","b"\n"1","x",5\n"2","y",6\n', ["column_1", "a", "b"], 2),
        ("a,b\nx,1,\ny,2,\n", ["a", "b"], 2),
        ("a,b,c\nx,1\ny,2,3\nz,4", ["a", "b", "c"], 3),
        ("a,b\n,-\nx,1\ny,2\n", ["a", "b"], 2),
        ("a,b\n,[kg]\nx,1\ny,2\n", ["a", "b"], 2),
        ("a,b\nx,heavy\nx,1\ny,2\n", ["a", "b"], 3),
        (" a ,,a,A\n1,2,3,4\n", ["a", "column_2", "a (2)", "A"], 1),
        (BODY, ["column_1", "column_2", "column_3"], 4),
        ("Ann,31\nBob,45\nCy,27\n", ["column_1", "column_2"], 3),
        ("Colours,\nname,shade\nred,dark\nblue,light\n", ["name", "shade"], 2),
        ("city\nNew York\nParis\n", ["city"], 2),
        ("a b\nx 1\ny 2\n", ["a", "b"], 2),
        ("a,b\n", ["a", "b"], 0),
        ("a, b\nc, d\ne, f\nx;y\np;1,5\nq;2,5\n", ["x", "y"], 2),
        ("film,genres\nUp,a|b|c\nIt,d|e|f\n", ["film", "genres"], 2),
    ],
)
def test_header(text, columns, n_rows):
    found, rows = cells(text)
    assert (found, len(rows)) == (columns, n_rows)


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ('"one\r\ntwo, three"', "one\ntwo, three"),
        ('5" pipe', '5" pipe'),
        (' "a, b"', "a, b"),
        ('"say \\"hi\\" now"', 'say "hi" now'),
        ('"C:\\"', "C:\\"),
    ],
)
def test_quotes(written, cell):
    assert cells(f"n,text\n1,{written}\n2,x\n")[1] == [["1", cell], ["2", "x"]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("D,Wed,1,200\n", "Line 6 has 4 cells, but the header has 3"),
        ('"D,Wed,1\n', "quotation mark opens a cell on line 6"),
        ('"D,Wed,1\n"E",Wed,2\n', "quotation mark opens a cell on line 6"),
    ],
)
def test_a_row_that_would_shift_or_swallow_cells_is_named(row, message):
    with pytest.raises(EmbedderError, match=message):
        cells(HEADER + BODY + row + BODY)


def test_options_overrule_detection():
    assert cells("a:b\nc:d\ne:f\n", separator=":", header_row=2) == (["c", "d"], [["e", "f"]])
    assert cells("a,b\nc,d\n", header_row=0)[1] == [["a", "b"], ["c", "d"]]
    assert read_table("a\nЖ\n".encode("koi8-r"), encoding="koi8-r").labels("a")[0] == "Ж"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "rot13"}, "not a known text encoding"),
        ({"encoding": "ascii"}, "not ascii text"),
        ({"separator": ";;"}, "one ASCII character"),
        ({"header_row": 9}, "none on line 9"),
        ({"decimal": ";"}, "decimal mark"),
        ({"date_order": "dym"}, "dmy, mdy or ymd"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(EmbedderError, match=message):
        cells("a,b\né,1\n", **options)


def test_a_total_above_its_rows_is_left_out():
    table = read_table(f"{HEADER}Total,,105\n{BODY}".encode())
    assert len(table) == 4
    assert table.notes[-1] == 'Left out 1 total row: "Total".'
