"""The commands, and every awkward label's way into CSV, a workbook and three real databases."""

import io
import shutil
import sqlite3
import zipfile
from contextlib import closing

import duckdb
import openpyxl
import pandas as pd
import psycopg
import pymysql
import pytest
import sqlalchemy as sa
import sqlglot
from python_calamine import CalamineWorkbook

import embedder

LABELS = [
    *("007", "7", "O'Neil", "=1+1", "back\\slash", "ends\\", "\\'; DROP TABLE x; --", '"quoted"'),
    *("100% :a $1 ?", "#N/A", "_x0041_", "two\nlines", "東京 🙂", "NULL", "/* {x} */"),
]


def read_csv(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def run(small):
    table = pd.DataFrame({"shop": LABELS * 20, "sales": list(range(10, 10 + len(LABELS))) * 20})
    return embedder.train(table, "sales", task="regression", library=False, **small)


@pytest.fixture(scope="module")
def run_file(run, tmp_path_factory):
    run.save(path := tmp_path_factory.mktemp("segments") / "shops.embedder")
    return path


@pytest.fixture(scope="module")
def expected(run):
    table = run.segments("shop", 3, "actual")
    assert sorted(table["category"]) == sorted(LABELS)
    return sorted(table.itertuples(index=False, name=None))


@pytest.fixture
def export(command, run_file):
    return lambda *more, **options: command(
        "segments", run_file, "shop", "--count", 3, "--view", "actual", *more, **options
    )


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mysql"])
def database(request):
    """A dialect, and a function that runs a script there and then gives the rows of a query."""
    if (dialect := request.param) == "postgres":
        opened = psycopg.connect(request.getfixturevalue("postgres").replace("+psycopg", ""))
    elif dialect == "mysql":
        place = sa.make_url(request.getfixturevalue("mysql")).translate_connect_args(
            username="user"
        )
        opened = pymysql.connect(**place, client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS)
    else:
        opened = (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")

    def ask(script, query):
        cursor = opened.cursor()
        (cursor.executescript if dialect == "sqlite" else cursor.execute)(script)
        cursor.execute(query)
        return sorted(cursor.fetchall())

    with closing(opened):
        yield dialect, ask


def test_the_sql_gives_every_label_its_segment(database, export, expected):
    dialect, ask = database
    script = export("--format", "sql", "--dialect", dialect).stdout
    assert ask(script, "SELECT * FROM shop_segments") == expected


CITIES = ["Paris"] * 82 + ["paris"] * 17 + ["Paris "] + ["Köln", "Koln", "Oslo", "Rome"] * 50


@pytest.fixture(scope="module")
def cities_file(small, tmp_path_factory):
    table = pd.DataFrame({"city": CITIES, "sales": [len(city) + 0.5 for city in CITIES]})
    run = embedder.train(table, "sales", task="regression", library=False, **small)
    run.save(path := tmp_path_factory.mktemp("segments") / "cities.embedder")
    return path


def test_every_spelling_in_the_source_finds_one_segment(database, command, cities_file):
    dialect, ask = database
    flags = ["--count", 2, "--view", "actual", "--dialect", dialect]
    script = command("segments", cities_file, "city", *flags).stdout
    script += "CREATE TABLE orders (city VARCHAR(9)); INSERT INTO orders VALUES "
    script += ", ".join(f"('{city}')" for city in CITIES)
    query = """SELECT count(*), (SELECT sum(c.rows) FROM city_segments c),
        count(DISTINCT CASE WHEN city LIKE '_aris%' THEN segment END)
        FROM orders JOIN city_segments ON city = category"""
    assert ask(script, query) == [(300, 300, 1)]


def test_a_copy_to_share_holds_no_spellings_and_its_sql_says_so(command, cities_file, tmp_path):
    command("share", cities_file, "--out", copy := tmp_path / "copy.embedder")
    for path, has_them in ((cities_file, True), (copy, False)):
        with zipfile.ZipFile(path) as archive:
            assert (b'"Paris "' in archive.read("run.json")) == has_them
        flags = ["--count", 2, "--view", "actual", "--format", "sql"]
        assert ("LOWER(TRIM" in command("segments", path, "city", *flags).stdout) != has_them


def test_bigquery_keeps_the_case_of_a_tables_name(export):
    script = export("--dialect", "bigquery", "--table", "Analytics.Store_Segments").stdout
    assert script.count("`Analytics`.`Store_Segments`") == 2


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
def test_warehouse_sql_parses_back_to_the_same_rows(dialect, export, expected):
    script = export("--dialect", dialect, "--table", "mart.shops").stdout
    create, insert = sqlglot.parse(script, dialect)
    assert create.find(sqlglot.exp.Table).db.lower() == "mart"
    rows = insert.expression.expressions
    assert sorted(tuple(cell.to_py() for cell in row.expressions) for row in rows) == expected


def test_the_workbook_holds_labels_exactly_and_as_text(export, expected, tmp_path):
    export("--out", path := tmp_path / "segments.xlsx")
    book = CalamineWorkbook.from_path(path)
    assert book.sheet_names == ["members", "profiles", "responses", "notes"]
    header, *rows = book.get_sheet_by_name("members", load_merged_cells=False).to_python()
    assert header == ["category", "rows", "segment", "name", "sureness", "place"]
    assert sorted(tuple(row[:4]) for row in rows) == expected
    assert {cell.data_type for cell in openpyxl.load_workbook(path)["members"]["A"]} == {"s"}


def test_the_csv_guards_formulas(export):
    table = read_csv(export().stdout)
    assert list(table) == ["category", "rows", "segment", "name"]
    assert set(table["category"]) ^ set(LABELS) == {"=1+1", "'=1+1"}


@pytest.mark.parametrize("place", ["file", "library"])
def test_saved_segments_reach_new_rows(place, command, shops_run_file, shops, library, tmp_path):
    name = shutil.copy(shops_run_file, tmp_path)
    if place == "library":
        library.add(stored := embedder.load(name))
        name = stored.id
    made = command("segments", name, "store", "--count", 2, "--save", "sizes").stdout
    assert command("segments", name, "store", "--use", "sizes").stdout == made
    rows = shops.head(3).assign(store=["007", "7", "unseen"])
    rows.to_csv(tmp_path / "new.csv", index=False)
    added = read_csv(command("transform", name, tmp_path / "new.csv", "--segments", "sizes").stdout)
    names = read_csv(made).set_index("category")["name"]
    assert added["store_segment"].tolist() == ["1", "2", ""]
    assert added["store_segment_name"].tolist() == [names["007"], names["7"], ""]
    in_python = embedder.load(name).transform(rows.head(2), segments="sizes")
    assert in_python["store_segment"].tolist() == [1, 2]


def test_match_prints_controls_and_lists_unknown_labels(command, shops_run_file, tmp_path):
    result = command("match", shops_run_file, "store", "7", "-5", "--count", 1)
    (found,) = read_csv(result.stdout).to_dict("records")
    assert float(found.pop("distance")) == pytest.approx(10, abs=1)
    assert found == {"category": "7", "match": "8", "rank": "1"}
    assert 'no such category: "-5"' in result.stderr

    command("match", shops_run_file, "store", "7", "--count", 1, "--out", tmp_path / "m.xlsx")
    sides = pd.read_excel(tmp_path / "m.xlsx", "side by side", engine="calamine")
    sun = sides.set_index("level").loc["sun"]
    assert (sun["actual, test"], sun["actual, controls"]) == pytest.approx((25, 35), abs=1)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--format", "xlsx"], "Name it with --out"),
        (["--format", "sql", "--out", "segments.csv"], "Name the file .sql"),
        (["--table", "a;b"], "letters, digits and underscores"),
    ],
)
def test_a_file_that_cannot_be_right_is_refused(export, more, message):
    assert message in export(*more, exit_code=1).stderr
