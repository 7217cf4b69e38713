"""The Segments and Matches pages, apart from the map, which needs a browser."""

import json

import pytest

import embedder
from embedder.exports.report import report_html
from tests.dashboard.acting import press, text
from tests.paths import FIXTURES

OLD_RUN = FIXTURES / "runs/format-1-multiclass.embedder"


def panel(page, name):
    page.session_state["panel"] = name
    assert not page.run().exception
    return page


@pytest.mark.parametrize("kind", ["awkward_run", "binary_run", "format 1"])
def test_every_panel_opens_for_every_kind_of_run(kind, open_page, request):
    run = embedder.load(OLD_RUN) if kind == "format 1" else request.getfixturevalue(kind)
    page = open_page("segments", run)
    column, count = run.column(page.selectbox("column").value), page.number_input("count").value
    assert len(panel(page, "Profiles").table[-1].value) == count
    members = panel(page, "Categories").dataframe[0].value
    assert members["category"].tolist() == list(column.labels)
    assert members["segment"].nunique() == count
    if column.facts.breakdowns:
        responses = panel(page, "Response table").dataframe[0].value
        assert responses["segment"].tolist() == members["segment"].tolist()
    assert "None yet" in text(panel(page, "Saved segments"), "caption") and not page.error
    page = open_page("matches", run)
    label = run.column(page.selectbox("column").value).labels[0]
    assert page.text_area("tests").input(label).run().dataframe[0].value["category"][0] == label


def test_a_move_in_the_table_is_made_and_undone(open_page, shops_run):
    page = open_page("segments", shops_run)
    page.number_input("count").set_value(2).run()
    before = panel(page, "Categories").dataframe[0].value.set_index("category")["segment"]
    edit = {before.index.get_loc("7"): {"segment": before["007"]}}
    states = page._tree.get_widget_states()
    value = json.dumps({"edited_rows": edit, "added_rows": [], "deleted_rows": []})
    states.widgets.add(id=page.dataframe[0].proto.id, string_value=value)
    page._run(states)
    after = panel(page, "Categories").dataframe[0].value.set_index("category")["segment"]
    assert after.compare(before).to_dict("index") == {
        "7": {"self": before["007"], "other": before["7"]}
    }
    assert "The move cost" in text(page)
    undone = panel(press(page, "Undo"), "Categories").dataframe[0].value
    assert undone["segment"].tolist() == before.tolist()


def test_the_response_table_agrees_with_a_pivot_table(open_page, shops_run, shops):
    page = panel(open_page("segments", shops_run), "Response table")
    next(box for box in page.selectbox if box.label == "Across").select("sky")
    shown = panel(page, "Response table").dataframe[0].value.set_index("category")
    pivot = shops.pivot_table("sales", "store", "sky")
    assert shown.loc[pivot.index, pivot.columns].values == pytest.approx(pivot.values, rel=1e-5)


def test_an_earlier_runs_segments_are_applied_and_reported(
    open_page, library, shops, shops_run_file, small
):
    earlier = embedder.load(shops_run_file)
    names = earlier.segments("store", 2, save="Tiers <1>").set_index("category")["name"]
    library.add(earlier)
    report = report_html(earlier, columns=["store"])
    assert "<h2>Tiers &lt;1&gt;</h2>" in report and f"<b>{names['007']}</b> (3)" in report

    grown = shops.assign(sales=shops["sales"] + 50 * (shops["store"] == "7"))
    later = embedder.train(grown, "sales", target_scale="linear", library=False, **small)
    page = panel(open_page("segments", later), "Saved segments")
    page.selectbox(f"source-{later.id}").select(earlier.id)
    press(panel(page, "Saved segments"), "Apply to this run")
    moves = panel(page, "Saved segments").dataframe[0].value
    assert moves.values.tolist() == [["7", 100, names["7"], names["007"], "moved"]]


@pytest.mark.parametrize("content", [b"007\n8\nzz\n", b"rank,Store\n7,007\n12,8\n8,zz\n"])
def test_an_uploaded_list_loses_no_label(open_page, shops_run, content):
    page = open_page("matches", shops_run)
    page.file_uploader[0].upload("list.csv", content).run()
    assert page.dataframe[0].value["category"].tolist() == ["007", "8"]
    assert 'no such category: "zz"' in text(page)
