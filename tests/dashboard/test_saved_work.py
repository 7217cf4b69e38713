"""Look-ups and segments that are saved in a run: what replaces what, and who sees it."""

from tests.dashboard.acting import buttons, press, text, widget


def test_a_second_look_up_of_one_name_is_asked_about_and_can_be_undone(
    open_page, library, shops_run
):
    def on_its_tab():
        page.session_state["panel"] = "Add a look-up or an order"
        return page

    def upload(rows):
        on_its_tab().run().file_uploader[0].upload("a.csv", b"store,Region\n" + rows)
        return on_its_tab().run()

    def stored():
        return library.load(shops_run.id).annotations.lookups["store"]

    page = open_page("maps", shops_run, column="store")
    upload(b"8,North\n12,North\n007,South\n")
    press(on_its_tab(), "Add it to the map")
    assert page.query_params["colour"] == "lookup:Region"
    old, new = {"8": "North", "12": "North", "007": "South"}, {"8": "East", "=1+1": "East"}
    answers = {
        "Replace": {"Region": new},
        "Fill in": {"Region": new | old},
        "Keep both": {"Region": old, "Region 2": new},
    }
    for answer, expected in answers.items():
        assert "already has Region" in text(upload(b"8,East\n=1+1,East\n"))
        assert stored() == {"Region": old}
        assert "already has Region" not in text(press(on_its_tab(), answer))
        assert stored() == expected
        assert "Added Region to store." in text(press(on_its_tab(), "Undo"))
        assert stored() == {"Region": old}


def test_a_visitor_with_no_work_in_hand_gets_the_segments_that_were_saved_last(
    open_page, shops_run
):
    """As everyone is after a restart."""

    def members(page):
        page.session_state["panel"] = "Categories"
        return page.run().dataframe[0].value["segment"].tolist()

    page = open_page("segments", shops_run)
    for count, name in ((2, "Tiers"), (3, "Others"), (5, "Tiers")):
        widget(page, "count").set_value(count).run()
        page.button("save").click().run()
        next(box for box in page.text_input if box.label == "Name these segments").input(name)
        # AppTest runs the whole page and not the dialog alone, so the dialog is opened again.
        page.button("save").click()
        assert "Saved" in buttons(press(page, "Save the segments"))
    later = open_page("segments", shops_run.id)
    assert "Saved" in buttons(later)
    assert members(later) == members(page) and len(set(members(later))) == 5
