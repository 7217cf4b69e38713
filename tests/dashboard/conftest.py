from pathlib import Path

import pytest
from streamlit import config
from streamlit.testing.v1 import AppTest

from embedder.dashboard.navigation import page_path

SCRIPT = Path(__file__).with_name("entry.py")


@pytest.fixture
def open_page(library):
    """Opens a page as a new visitor, with `run` in the library and `query` in the address."""
    config.set_option("server.address", "127.0.0.1")

    def opened(name, run=None, **query):
        if run is not None:
            library.add(run)
            query["run"] = run.id
        page = AppTest.from_file(SCRIPT, default_timeout=120).switch_page(page_path(name))
        page.query_params.update(query)
        page.run()
        assert not page.exception
        return page

    return opened
