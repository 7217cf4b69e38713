"""What each page says. Plots, grids and restarts are tested in a browser."""

import pytest

from embedder.dashboard.maps.links import from_query, to_query
from embedder.runs.map_state import MapState
from tests.dashboard.acting import buttons, press, text, upload, visit, widget


def uploaded(open_page, content, name="mine.csv"):
    return upload(open_page("data"), content, name)


def tagging(page):
    return visit(page, "tag")


@pytest.mark.parametrize(
    "name",
    [
        "tag",
        "train",
        "overview",
        "maps",
        "model",
        "compare",
        "share",
        "predict",
        "evaluate",
        "library",
    ],
)
def test_an_empty_page_says_how_to_fill_it(open_page, name):
    page = open_page(name)
    assert page.info and page.get("page_link")[0].label == "Choose a table"


def test_an_upload_shows_its_rows_and_how_it_was_read(open_page):
    page = uploaded(
        open_page, ("Report;\nOrt;Preis\n" + "Köln;1,5\nBonn;2,5\n" * 5).encode("utf-16")
    )
    assert page.dataframe[0].value["Ort"].tolist() == ["Köln", "Bonn"] * 5
    for note in ("10 rows, 2 columns", "utf-16", "semicolon", "The header is on line 2"):
        assert note in text(page)


@pytest.mark.parametrize(("content", "message"), [(b"%PDF-1.7\n\x00\x01", "PDF"), (b"", "empty")])
def test_a_file_that_is_no_table_gets_one_message(open_page, content, message):
    page = uploaded(open_page, content)
    assert len(page.error) == 1 and message in text(page, "error") and not page.exception


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("x,sales", lambda n: f"{n}.5,{n * 7 % 11}.5", "categorical"),
        ("shop,day,sales", lambda n: f"s{n % 3},0{n % 9 + 1}/02/2024,{n}.5", "ambiguous"),
    ],
)
def test_tags_that_cannot_train_say_why(open_page, header, row, message):
    page = tagging(uploaded(open_page, "\n".join([header, *map(row, range(40))]).encode()))
    assert message in text(page, "error") and buttons(page)["Train"].disabled


def test_the_task_follows_the_target(open_page, shops_csv):
    page = tagging(uploaded(open_page, shops_csv.read_bytes()))
    assert (page.selectbox("target").value, widget(page, "task").value) == ("sales", "regression")
    assert widget(page.selectbox("target").select("sky").run(), "task").value == "binary"


def test_the_overview_ranks_the_columns_and_finds_nothing_in_chance(open_page, stores_run):
    page = open_page("overview", stores_run)
    assert "Nothing clear to add from lottery" in text(page, "caption")
    assert any("4 groups" in sentence.label for sentence in page.expander)
    page.toggle[0].set_value(True).run()
    cards = [link.label for link in page.get("page_link") if link.label != "See it on the map"]
    assert cards == ["**store**", "**promotion**", "**weekday**", "**month**", "**lottery**"]
    assert "Do not read this map" in text(page, "caption")


def test_a_state_survives_its_link(awkward_run):
    labels = awkward_run.column(name := awkward_run.columns[0]).labels
    state = MapState(
        column=name,
        view="pattern",
        dims=3,
        focus=labels[0],
        selection=labels[1:4],
        line=True,
        zoom=(-0.25, 0.5, 0, 1e-5),
        tool="lasso",
        camera=tuple(range(9)),
    )
    assert from_query(awkward_run, to_query(awkward_run, state)) == (state, [])


def test_a_mangled_link_shows_the_map_with_a_message(open_page, bikes_run):
    page = open_page("maps", bikes_run, column="weekday", dims="9", selection="%%", focus="Sat")
    assert "dims, selection" in text(page, "warning")
    assert page.query_params["focus"] == "Sat" and "selection" not in page.query_params


def test_the_map_is_the_same_after_a_visit_to_the_overview(open_page, bikes_run):
    page = open_page("maps", bikes_run, column="weekday", view="pattern", focus="Sat")
    address = dict(page.query_params)
    for name in ("overview", "maps"):
        page.query_params.clear()
        visit(page, name)
    assert dict(page.query_params) == address and page.selectbox("map-column").value == "weekday"


def test_the_address_of_a_comparison_opens_the_same(
    open_page, library, bikes_run, binary_run, multiclass_run
):
    for run in (binary_run, multiclass_run):
        library.add(run)
    page = open_page("compare", bikes_run)
    other = next(
        r.id for r in (binary_run, multiclass_run) if r.id != page.selectbox("compare-other").value
    )
    page.selectbox("compare-other").set_value(other).run()
    page.selectbox("compare-column").set_value("month").run()
    copy = open_page("compare", **(page.query_params | {"run": bikes_run}))
    assert [copy.selectbox(f"compare-{name}").value for name in ("other", "column")] == [
        other,
        "month",
    ]
    assert text(copy) == text(page)


def test_an_address_opens_no_path(open_page, shops_run_file):
    page = open_page("maps")
    page.query_params["run"] = str(shops_run_file)
    assert "This link does not open" in text(page.run(), "error")
    assert page.get("page_link")[0].label == "Go to the library"


@pytest.mark.parametrize(
    ("run", "scores", "charts"),
    [
        (
            "bikes_run",
            ["Deviance", "MAE", "RMSE", "R²", "RMSLE", "MAPE"],
            ["Predicted against actual", "Residuals"],
        ),
        (
            "binary_run",
            ["Accuracy", "AUC", "Log loss"],
            ["Confusion matrix", "ROC curve", "Calibration"],
        ),
        ("multiclass_run", ["Accuracy", "AUC", "Log loss"], ["Confusion matrix", "ROC curve"]),
    ],
)
def test_the_model_page_fits_the_task(open_page, request, run, scores, charts):
    run = request.getfixturevalue(run)
    page = open_page("model", run)
    shown = {metric.label: metric.value for metric in page.metric}
    assert list(shown) == scores
    assert (shown.get("AUC") or shown["R²"]) == f"{run.metrics.get('auc') or run.metrics['r2']:.3f}"
    for title in (*charts, "Which columns matter", "The network"):
        assert f"**{title}**" in text(page)


def test_two_targets_are_compared(open_page, library, bikes_run, binary_run):
    library.add(binary_run)
    page = open_page("compare", bikes_run)
    assert "of the 24 categories" in text(page) and len(page.get("bidi_component")) == 2
    assert sorted(map(int, page.dataframe[0].value["category"])) == list(range(24))


def test_new_rows_are_predicted_and_surprises_counted(open_page, shops_run):
    page = open_page("predict", shops_run)
    page.file_uploader[0].upload("new.csv", b"price,sky,store\n5,rain,007\n5,rain,99\n").run()
    assert page.dataframe[0].value["prediction"][0] == pytest.approx(55, abs=2)
    assert "1 row has an unseen category" in text(page, "warning")


def test_the_library_imports_searches_and_trains_again(
    open_page, library, shops_run, bikes_run, shops_csv
):
    library.add(bikes_run)
    page = open_page("library")
    page.file_uploader[0].upload("theirs.embedder", shops_run.to_bytes()).run()
    assert "sales from shops.csv" in text(page) and "bikers from" in text(page)
    assert "bikers from" not in text(page.text_input[0].input("sky").run())
    upload(press(page, "Train again"), shops_csv.read_bytes(), "newer.csv")
    assert [n.value for n in tagging(page).number_input if n.label == "Epochs"] == [30]


def test_a_read_only_server_offers_no_change(open_page, bikes_run, monkeypatch):
    monkeypatch.setenv("EMBEDDER_READ_ONLY", "1")
    page = open_page("library", bikes_run)
    assert [found.label for found in page.button] == ["Open", "Download"] and not page.file_uploader
    maps = open_page("maps", bikes_run)
    assert "Save the view" not in [found.label for found in maps.button]
    assert [tab.label for tab in maps.tabs] == [
        "Table",
        "Why do these differ?",
        "Groups",
        "Distances",
        "Response table",
    ]
