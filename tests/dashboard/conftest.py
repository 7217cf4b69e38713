import secrets
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from streamlit import config
from streamlit.testing.v1 import AppTest

from embedder.dashboard import server
from embedder.dashboard.navigation import page_path
from embedder.dashboard.server import COOKIE
from embedder.dashboard.setup import training
from embedder.errors import EmbedderError
from embedder.training.jobs import Job

SCRIPT = Path(__file__).with_name("entry.py")


@pytest.fixture(autouse=True)
def _own_main_module(monkeypatch):
    """AppTest leaves its script as `__main__`, which every process spawned later would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def open_page(library, monkeypatch):
    """Opens a page with `run` in the library and `query` in the address. An id is only named.

    It is a new visitor's, unless it is opened `beside` a page: then it is that one's second tab,
    or its reload.
    """
    config.set_option("server.address", "127.0.0.1")
    monkeypatch.setattr(training, "warm_up", lambda: None)
    monkeypatch.setattr(training, "MAX_PRECOMPILED_CELLS", 0)

    def opened(name, run=None, beside=None, **query):
        if isinstance(run, str):
            query["run"] = run
        elif run is not None:
            library.add(run)
            query["run"] = run.id
        page = AppTest.from_file(SCRIPT, default_timeout=120).switch_page(page_path(name))
        page.session_state[COOKIE] = (
            secrets.token_hex(24) if beside is None else beside.session_state[COOKIE]
        )
        page.query_params.update(query)
        page.run()
        assert not page.exception
        return page

    return opened


@pytest.fixture
def jobs_at_once(monkeypatch):
    """A job has ended by the time that its page is drawn."""

    def submit(work):
        (job := Job(work)).run()
        return job

    monkeypatch.setattr(server.QUEUE, "submit", submit)


@pytest.fixture
def orders(monkeypatch, jobs_at_once):
    """What each press of Train hands over. Nothing is trained."""
    given = []

    def note_down(source, roles, settings, listener, **places):
        given.append(SimpleNamespace(table=source.sample, roles=roles, settings=settings))
        raise EmbedderError("Noted.")

    monkeypatch.setattr(training, "train_and_save", note_down)
    return given
