"""The timer that drops idle visitors' tables, and what Streamlit holds of them for each tab."""

import asyncio
from contextlib import suppress

from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState

from embedder.dashboard.launcher import idle_seconds
from embedder.dashboard.page_state import page_state
from embedder.dashboard.serving.memory import give_back
from embedder.dashboard.workspace import drop_idle, workspaces

MAX_SECONDS_BETWEEN_SWEEPS = 60


def forget_earlier_uploads() -> None:
    """Streamlit keeps each file for as long as its tab is open, though its page has been left."""
    if not page_state().get("has_forgotten") and (context := get_script_run_ctx()):
        page_state()["has_forgotten"] = True
        context.uploaded_file_mgr.remove_session_files(context.session_id)


async def _close(runtime: Runtime, tab: str) -> None:
    """A tab's widgets hold its table. Cut off, an open tab connects again, and starts afresh.

    Streamlit has no public way to this, and its loop holds on to the last session that it served.
    """
    socket = getattr(runtime.get_client(tab), "_websocket", None)
    known = runtime._session_mgr.get_session_info(tab)
    runtime.close_session(tab)
    if known is not None:
        # `clear` would keep the widgets' callbacks, and so all that their page had in hand.
        known.session._session_state = SessionState()
        known.session._fragment_storage.clear()
    runtime.uploaded_file_mgr.remove_session_files(tab)
    if socket is not None:
        with suppress(RuntimeError, OSError):
            await socket.close()


async def sweep_for_ever(runtime: Runtime) -> None:
    away: set[str] = set()
    while True:
        await asyncio.sleep(min(MAX_SECONDS_BETWEEN_SWEEPS, idle_seconds() / 4))
        was_away, away = away, set()
        ended = {tab for space in drop_idle() for tab in space.tabs}
        # A tab that has been away for two sweeps was closed or reloaded.
        for tabs in [space.tabs for space in workspaces()]:
            away |= {tab for tab in tabs.copy() if not runtime.is_active_session(tab)}
            tabs -= away & was_away
        ended |= away & was_away
        for tab in ended:
            await _close(runtime, tab)
        if ended:
            # The tabs' threads let go a moment after they are told to.
            await asyncio.sleep(1)
            give_back()
