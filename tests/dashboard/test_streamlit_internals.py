"""Only one module uses Streamlit's internals. tests/browser has those that need a server."""

import ast
import json

import streamlit as st
from streamlit.runtime.secrets import Secrets
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.util import patch_config_options
from streamlit.web.server.starlette.starlette_app_utils import create_signed_value

from embedder.base.paths import APP_FOLDER
from embedder.dashboard.streamlit_internals import cookie_claims, secrets_section


def internals_in(source):
    """Imports of submodules, and ways to them or to a private name from `st`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "streamlit":
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("streamlit."))
        elif isinstance(node, ast.Attribute) and ast.unparse(node).startswith("st."):
            is_submodule = node.attr in ("runtime", "web", "errors", "elements", "proto", "config")
            if is_submodule or node.attr.startswith("_"):
                yield node.attr


def test_no_other_module_uses_them():
    ways = "import streamlit.web\nfrom streamlit import runtime\nst.runtime.x\nst.secrets._parse()"
    assert len(list(internals_in(ways))) == 4
    paths = [APP_FOLDER / "app.py", *APP_FOLDER.glob("pages/*.py")]
    paths += (APP_FOLDER / "embedder").rglob("*.py")
    found = [path.name for path in paths if any(internals_in(path.read_bytes()))]
    assert found == ["streamlit_internals.py"]


def test_a_section_of_the_secrets_is_none_unless_it_can_be_read(tmp_path, monkeypatch):
    # Its thread would outlive the test.
    monkeypatch.setattr("streamlit.watcher.path_watcher.watch_file", lambda *_, **__: None)
    found, path = [], tmp_path / "secrets.toml"
    for content in (None, "[auth", "[other]", "auth = [1]", "[auth]\nkey = 1"):
        if content:
            path.write_text(content)
        monkeypatch.setattr(st, "secrets", Secrets())
        with patch_config_options({"secrets.files": [str(path)]}):
            found.append(secrets_section("auth"))
    assert found == [None, None, None, None, {"key": 1}]


def test_a_session_value_is_read_though_the_script_has_been_asked_to_stop():
    def script(read):
        import streamlit as st
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        from embedder.dashboard.streamlit_internals import session_value

        st.session_state["choice"] = 7
        get_script_run_ctx().script_requests.request_stop()
        read.append(session_value("choice"))
        read.append(st.session_state["choice"])

    AppTest.from_function(script, args=(read := [],), default_timeout=120).run()
    assert read == [7]


def test_claims_come_only_from_a_cookie_with_the_servers_signature():
    def cookies(secret):
        signed = create_signed_value(secret, "_streamlit_user", json.dumps({"sub": "owner"}))
        return {"_streamlit_user": signed.decode()}

    with patch_config_options({"server.cookieSecret": "the server's"}):
        assert cookie_claims(cookies("the server's")) == {"sub": "owner"}
        assert cookie_claims(cookies("another")) == cookie_claims({}) == {}
