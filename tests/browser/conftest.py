import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from itertools import chain

import pytest
from playwright.sync_api import Error, sync_playwright

from embedder.runs.library import Library
from tests.browser.driving import NOTE_MESSAGES, PATIENCE, Server, launch_chromium, launch_firefox

HOW_TO_GET_ONE = (
    "These tests need Chromium, and it could not be installed. Install it or Chrome, or set "
    "CHROMIUM to its path. To test without a browser: pytest --ignore tests/browser."
)


def ways_to_install():
    yield [[sys.executable, "-m", "playwright", "install", "chromium"]]
    if shutil.which("apt-get") and os.geteuid() == 0:
        yield [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", "chromium"]]


def installed_chromium(playwright):
    for commands in chain([[]], ways_to_install()):
        for command in commands:
            subprocess.run(command, check=False)
        with suppress(Error):
            return launch_chromium(playwright)
    pytest.fail(HOW_TO_GET_ONE)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        is_firefox = os.environ.get("TEST_BROWSER") == "firefox"
        yield (launch_firefox if is_firefox else installed_chromium)(playwright)


def new_profile(browser, **options):
    profile = browser.new_context(viewport={"width": 1366, "height": 768}, **options)
    profile.set_default_timeout(1000 * PATIENCE)
    profile.add_init_script(NOTE_MESSAGES)
    return profile


@pytest.fixture(scope="package")
def spare_profiles(browser):
    """Profiles that tests have finished with. Their caches last, which halves a page's loading."""
    profiles = []
    yield profiles
    for profile in profiles:
        profile.close()


@pytest.fixture
def visitor(browser, spare_profiles, server):
    """Each call gives a page in a browser profile of its own.

    It has no cookie, so the server takes it for a new visitor.
    """

    def lasting_profile():
        profile = new_profile(browser)
        # This tab stays open, which keeps the process that has compiled the page's scripts.
        profile.new_page().goto(server.url("_stcore/health"))
        return profile

    def give_back(profile):
        for tab in profile.pages[1:]:
            tab.close()
        profile.clear_cookies()
        spare_profiles.append(profile)

    def arrive(**options):
        if options:
            return leaving.enter_context(new_profile(browser, **options)).new_page()
        profile = spare_profiles.pop() if spare_profiles else lasting_profile()
        leaving.callback(give_back, profile)
        return profile.new_page()

    with ExitStack() as leaving:
        yield arrive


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


@pytest.fixture
def run(server, shops_run):
    """The shops' run, in the server's library for this test alone."""
    library = Library(server.library)
    library.add(shops_run)
    yield shops_run
    library.delete(shops_run.id)
