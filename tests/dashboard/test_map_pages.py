"""What the pages that show maps say about the run behind them."""

import json
import re

import numpy as np
import pytest

import embedder
from embedder.dashboard.maps.links import to_query
from embedder.exports.report import report_html
from embedder.runs.map_state import MapState
from tests.dashboard.acting import text
from tests.paths import FIXTURES

FORMAT_1 = sorted((FIXTURES / "runs").glob("format-1-*.embedder"))


def maps(page):
    """The data of each map on the page."""
    return [json.loads(json.loads(e.proto.json)["json"]) for e in page.get("bidi_component")]


def open_tab(page, name):
    page.session_state["panel"] = name
    assert not page.run().exception
    return page


@pytest.fixture(scope="module")
def table(shops):
    """Each store has a name too, and store 7 never sees rain."""
    names = dict(
        zip(shops["store"][:6], ["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak"], strict=True)
    )
    return shops.assign(name=shops["store"].map(names)).query("store != '7' or sky == 'sun'")


@pytest.fixture(scope="module")
def run(table, small):
    return embedder.train(
        table,
        "sales",
        where="price > 2",
        categorical=["store", "name", "sky"],
        numeric=["price"],
        library=False,
        **small,
    )


def test_twin_columns_give_one_map_and_both_names_work(open_page, run):
    overview = open_page("overview", run).toggle[0].set_value(True).run()
    assert sorted(each["column"] for each in maps(overview)) == ["sky", "store"]
    assert re.findall("<h2>(.*)</h2>", report_html(run))[:-1] == [
        "store",
        "sky",
        "The numeric columns",
    ]
    for name, other, label in (("store", "name", "column:name"), ("name", "store", "none")):
        page = open_page("maps", run, column=name)
        assert sorted(page.selectbox("map-column").options) == sorted([f"{name} = {other}", "sky"])
        assert [(each["column"], each["usualLabel"]) for each in maps(page)] == [(name, label)]


def test_the_rows_and_the_columns_held_equal_are_named(open_page, run):
    assert "Rows where price > 2." in text(open_page("overview", run))
    assert "Rows where <b>price &gt; 2</b>" in report_html(run)
    page = open_page("maps", run, column="store")
    assert "Rows where price > 2. Held equal in adjusted figures: " in text(page)
    assert sorted(page.get("menu_button")[0].options) == ["price", "sky"]


def test_a_difference_has_actual_beside_adjusted_and_gaps_for_no_rows(open_page, run, table):
    page = open_tab(open_page("maps", run, column="store", focus="7"), "Why do these differ?")
    next(box for box in page.selectbox if box.label == "Across").select("sky")
    figure = json.loads(open_tab(page, "Why do these differ?").get("plotly_chart")[0].proto.spec)
    levels = figure["layout"]["xaxis"]["ticktext"]
    series = {t["name"]: dict(zip(levels, t["y"], strict=True)) for t in figure["data"]}
    name = table.query("store == '7'")["name"].iloc[0]
    plain = table.query("store == '7' and price > 2")["sales"].mean()
    assert series[f"{name}, actual"] == {"rain": None, "sun": pytest.approx(plain, rel=1e-4)}
    assert series[f"{name}, adjusted"] == {"rain": None, "sun": pytest.approx(plain, abs=3)}


def test_the_charts_of_a_column_of_chance_carry_a_warning(open_page, stores_run):
    page = open_page("maps", stores_run, column="lottery")
    (data,) = maps(page)
    assert data["opensAs"] == "ranked" and "Do not read" in data["words"]["warning"]
    few = MapState(column="lottery", selection=stores_run.column("lottery").labels[:5])
    page = open_page("maps", **(to_query(stores_run, few) | {"run": stores_run}))
    for tab in ("Distances", "Why do these differ?"):
        assert "Do not read this" in open_tab(page, tab).get("plotly_chart")[0].proto.spec


def test_a_map_of_several_groups_opens_coloured_by_them(open_page, stores_run):
    page = open_page("maps", stores_run, column="weekday")
    assert page.query_params["colour"] == "mean"
    assert page.selectbox("map-column").set_value("store").run().query_params["colour"] == "group"


@pytest.mark.parametrize("path", FORMAT_1, ids=lambda path: path.stem)
def test_a_run_of_format_1_keeps_its_maps(open_page, path):
    old = embedder.load(path)
    assert maps(open_page("overview", old))
    page = open_page("maps", old, column="store")
    assert maps(page)[0]["labels"] == list(old.column("store").labels)
    assert "Train again for ranges." in maps(page)[0]["words"]["ranked"]
    assert np.array_equal(page.dataframe[0].value["rows"], old.column("store").counts)
    for tab in ("Groups", "Distances", "Response table", "Why do these differ?"):
        open_tab(page, tab)
    assert "Train again to see the actual figures" in text(page)
    assert "<h2>store</h2>" in report_html(old)
