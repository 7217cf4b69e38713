"""Each of Streamlit's internals that needs a real server, in an app with nothing else in it."""

import json
import sys
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

import pytest

from tests.browser.driving import downloaded, expect, press, settle, wait_until
from tests.browser.test_serving import listens, running
from tests.ports import free_port

START = """
import sys
from embedder.dashboard.streamlit_internals import run_server
run_server(sys.argv[1], sys.argv[2:])
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    port, script = free_port(), Path(__file__).with_name("internals_app.py")
    flags = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    flags += ["--browser.gatherUsageStats=false", "--server.fileWatcherType=none"]
    with running(sys.executable, "-c", START, script, *flags, cwd=tmp_path_factory.mktemp("app")):
        wait_until(lambda: listens(port))
        yield f"http://127.0.0.1:{port}"


def seen(address, **query):
    with urlopen(f"{address}/seen?{urlencode(query)}") as response:
        return json.load(response)


def opened(page, address):
    """The tab's id."""
    page.goto(address)
    expect(page.get_by_role("button", name="Download")).to_be_visible()
    settle(page)
    return page.get_by_text("tab ").inner_text().removeprefix("tab ")


def test_each_tab_has_an_id_that_is_connected_until_it_leaves(visitor, address):
    first, second = (opened(page := visitor(), address), opened(visitor(), address))
    assert first != second and seen(address)["tab of a job"] is None
    assert seen(address, tab=first)["is connected"]
    page.close()
    wait_until(lambda: not seen(address, tab=first)["is connected"])
    assert seen(address, tab=second)["is connected"]


def test_a_widget_is_loaded_once_the_browser_has_sent_it(page, address):
    opened(page, address)
    expect(page.get_by_text("loaded: False")).to_be_visible()
    page.get_by_label("Word").fill("typed")
    page.keyboard.press("Enter")
    expect(page.get_by_text("loaded: True")).to_be_visible()


def test_an_upload_is_recognised_and_can_be_forgotten(page, address):
    opened(page, address)
    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"rows"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("kept: ['rows']")).to_be_visible()
    assert seen(address)["uploads"] == ["PUT"]
    press(page, "Forget")
    expect(page.get_by_text("kept: []")).to_be_visible()


def test_a_closed_tab_lets_go_of_what_its_page_held_and_connects_again(page, address):
    tab = opened(page, address)
    assert tab in seen(address)["tables"]
    with page.expect_websocket():
        assert not seen(address, close=tab, tab=tab)["is connected"]
    wait_until(lambda: tab not in seen(address)["tables"])


def test_a_served_file_is_recorded_by_its_address(page, address):
    opened(page, address)
    download = downloaded(page, page.get_by_role("button", name="Download"))
    assert download.path().read_text() == "rows"
    assert seen(address)["files"][urlsplit(download.url).path] == "rows.txt"
