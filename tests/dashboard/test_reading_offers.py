"""A note that asks for a decision has its answers one click away."""

from tests.dashboard.acting import press, text, upload, widget

ROWS = "".join(f"{'Bath' if n % 2 else 'York'},{n}.5,{7 * n % 30}\n" for n in range(30))


def test_another_reading_of_a_guessed_encoding(open_page):
    page = upload(open_page("data"), f"town,Area (m²),rent\n{ROWS}".encode("cp1252"))
    guessed = page.dataframe[0].value.columns[1]
    assert f'is a guess. It gives "{guessed}"' in text(page, "warning")
    choice = widget(page, "other-encoding")
    assert choice.options[0] == "Western European (windows-1252)"
    choice.select("windows-1252").run()
    assert page.dataframe[0].value.columns[1] == "Area (m²)" and not page.warning


def test_bad_cells_are_listed_and_then_left_blank(open_page):
    page = upload(open_page("data"), f"town,area,rent\n{ROWS}York,big,7\nBath,2,ask\n".encode())
    assert 'row 31: "big"' in text(page, "error") and 'row 32: "ask"' in text(page, "error")
    assert not press(page, "Treat these as blank").error
    assert '1 bad cell read as blank (row 31: "big")' in text(page, "caption")


def test_labels_are_merged_by_punctuation(open_page):
    page = upload(open_page("data"), f"town,area,rent\n{ROWS}Bath.,2,7\n".encode())
    assert '"Bath." beside "Bath"' in text(page, "warning")
    assert "merged 1 label" in text(press(page, "Merge them"), "caption")


def test_a_guess_is_announced_for_new_rows_even_if_a_column_is_missing(open_page, shops_run):
    page = open_page("predict", shops_run)
    page.file_uploader[0].upload("new.csv", "sky,store,Área\nrain,007,1\n".encode("cp1252")).run()
    assert "is a guess" in text(page, "warning") and "price" in text(page, "error")


def test_a_look_up_in_a_guessed_encoding_can_be_read_in_another(open_page, library, shops_run):
    def on_its_tab():
        page.session_state["panel"] = "Add a look-up or an order"
        return page.run()

    page = open_page("maps", shops_run, column="store")
    content = "store,Town\n8,Łódź\n12,Gdańsk\n".encode("cp1250")
    on_its_tab().file_uploader[0].upload("towns.csv", content)
    assert "is a guess" in text(on_its_tab(), "warning")
    widget(page, "other-encoding").select("windows-1250")
    assert "is a guess" not in text(on_its_tab())
    press(page, "Add it to the map")
    stored = library.load(shops_run.id).annotations.lookups["store"]
    assert stored == {"Town": {"8": "Łódź", "12": "Gdańsk"}}
