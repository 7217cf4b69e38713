"""Wrappers for every private part of Streamlit that the dashboard uses.

Any release of Streamlit may change these names, so no other module uses them, and pyproject.toml
has an upper bound on its version. Each function here has a test: before raising that bound, run
`pytest -k streamlit_internals`.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.types import Scope
from streamlit.auth_util import get_cookie_with_chunks
from streamlit.errors import StreamlitSecretNotFoundError
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState
from streamlit.runtime.state.common import user_key_from_element_id
from streamlit.runtime.uploaded_file_manager import UploadedFile as UploadedFile
from streamlit.web.cli import main as streamlit_command
from streamlit.web.server.server_util import get_cookie_secret
from streamlit.web.server.starlette.starlette_app_utils import decode_signed_value
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME


def run_server(script: Path, flags: list[str]) -> None:
    """Do what `streamlit run` does, in this process, and return when the server stops."""
    streamlit_command(["run", str(script), *flags], standalone_mode=False)


def secrets_section(name: str) -> Mapping[str, Any] | None:
    """Return a section of secrets.toml, or None if the section or a valid file is missing."""
    try:
        section = st.secrets.get(name)
    except StreamlitSecretNotFoundError:
        return None
    return section if isinstance(section, Mapping) else None


def tab_id() -> str | None:
    """Return the id of the tab whose page this thread draws, or None on a job's thread."""
    context = get_script_run_ctx(suppress_warning=True)
    return context.session_id if context else None


def loaded_widget_keys() -> set[str]:
    """Return the keys of the widgets that have a state.

    Until the page draws a widget, these are exactly the ones that the browser has sent.
    """
    context = get_script_run_ctx()
    states = context.session_state.get_widget_states() if context else []
    return {key for state in states if (key := user_key_from_element_id(state.id))}


def session_value(key: str) -> Any:
    """Return `st.session_state[key]` in a way that is safe inside a callback.

    If another click has arrived meanwhile, the public lookup ends the callback halfway, and the
    choice that it was called for is lost.
    """
    context = get_script_run_ctx()
    assert context is not None
    return context.session_state._state[key]


def forget_uploads() -> None:
    """Drop this tab's uploaded files, which Streamlit would keep for as long as the tab is open."""
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_session_files(context.session_id)


def is_tab_connected(tab: str) -> bool:
    return Runtime.instance().is_active_session(tab)


async def close_tab(tab: str) -> None:
    """Free all that Streamlit holds for a tab. A tab that is still open reconnects with no state.

    `close_session` is not enough, because Streamlit's loop holds on to the last session it served.
    """
    runtime = Runtime.instance()
    client: Any = runtime.get_client(tab)
    known = runtime._session_mgr.get_session_info(tab)
    runtime.close_session(tab)
    if known is not None:
        # `clear` would keep the widgets' callbacks, and with them the page's tables.
        known.session._session_state = SessionState()
        known.session._fragment_storage.clear()
    runtime.uploaded_file_mgr.remove_session_files(tab)
    if client is not None:
        with suppress(RuntimeError, OSError):
            await client._websocket.close()


def is_upload(scope: Scope) -> bool:
    """Return whether a request carries a file from `st.file_uploader`."""
    return scope.get("method") == "PUT" and "/_stcore/upload_file/" in scope["path"]


def cookie_claims(cookies: Mapping[str, str]) -> dict[str, Any]:
    """Return what `st.user` would hold, from a request's cookies, or {} if they are not signed."""

    def verified(name: str) -> bytes | None:
        signed = cookies.get(name)
        return decode_signed_value(get_cookie_secret(), name, signed.encode()) if signed else None

    return json.loads(get_cookie_with_chunks(verified, USER_COOKIE_NAME) or "{}")


def watch_served_files(record: Callable[[str, str | None], None]) -> None:
    """Call `record` with the URL and name of each file that a page hands to the browser."""
    store = Runtime.instance().media_file_mgr
    add = store.add

    def add_and_record(data: Any, kind: Any, place: str, file_name: Any = None, **more: Any) -> str:
        record(address := add(data, kind, place, file_name, **more), file_name)
        return address

    vars(store).update(add=add_and_record)
