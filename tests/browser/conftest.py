import os

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from embedder.library import Library
from tests.browser.driving import PATIENCE, Server, launch_chromium, launch_firefox

HOW_TO_GET_ONE = (
    "These tests need Chromium. Install it (`apt install chromium`), run "
    "`.venv/bin/playwright install chromium`, or set CHROMIUM to its path."
)


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        if os.environ.get("TEST_BROWSER") == "firefox":
            yield launch_firefox(playwright)
            return
        try:
            browser = launch_chromium(playwright)
        except Error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(HOW_TO_GET_ONE)
        yield browser


@pytest.fixture
def visitor(browser):
    """Each call gives a page in a browser context of its own."""
    contexts = []

    def arrive(**options):
        contexts.append(browser.new_context(viewport={"width": 1366, "height": 768}, **options))
        contexts[-1].set_default_timeout(1000 * PATIENCE)
        return contexts[-1].new_page()

    yield arrive
    for context in contexts:
        context.close()


@pytest.fixture
def page(visitor):
    return visitor()


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory, bikes_run, awkward_run):
    server = Server(tmp_path_factory.mktemp("server"))
    for run in (bikes_run, awkward_run):
        Library(server.library).add(run)
    yield server.start()
    server.stop()
    assert "Traceback" not in server.log


@pytest.fixture
def own_server(browser, tmp_path, bikes_run):
    """For a test that stops it."""
    server = Server(tmp_path)
    Library(server.library).add(bikes_run)
    yield server.start()
    server.stop()
