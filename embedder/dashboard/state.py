"""State that pages keep between redraws. A page declares each value once, as a `State`.

    choices = State("share", Choices, lasts="run")
    st.text_input("Title", **choices.field("title"))
    title = choices.get().title

| It lasts | And so it is kept |
|---|---|
| the address | In the link, for anyone who opens it. See `AddressState`. |
| "tab" | While this tab stays on the page, and on its run |
| "run" | For the run that the page shows, through a reload and a visit to other pages |
| "visit" | The same, whatever the run, until the visitor has been idle for long |

Each tab has its own values, so that it saves and exports what it shows. A new or reloaded tab
starts from those that the visitor changed last. Values are replaced, and never changed in place.
Anything computed from a run must use one of the first three lifetimes, because those values are
dropped when the visitor's access to the run changes.

Widgets keep no state of their own. Each shows a value and reports a choice: see `control`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

import streamlit as st
from cachetools import LRUCache

from embedder.dashboard.streamlit_internals import forget_uploads, loaded_widget_keys, session_value
from embedder.dashboard.text import md
from embedder.dashboard.workspace import MAX_RUNS_KEPT, RunValues, workspace
from embedder.errors import EmbedderError

T = TypeVar("T")
Values = dict[str, Any]
Widget = dict[str, Any]


@dataclass
class _Tab:
    """The values that one browser tab keeps.

    `of_run` holds two stores for the current run: this tab's, and the visitor's latest.
    """

    page: str | None = None
    loaded_widgets: set[str] = field(default_factory=set)
    of_page: Values = field(default_factory=dict)
    of_run: list[Values] = field(default_factory=list)
    of_visit: Values = field(default_factory=dict)
    runs: LRUCache[str, RunValues] = field(default_factory=lambda: LRUCache(MAX_RUNS_KEPT))


def _tab() -> _Tab:
    return session_value("tab")


def enter_page(name: str) -> None:
    """Record which page this tab shows, and drop the values of the page that it left.

    Call it before drawing any widget, so that it sees which widgets the browser has loaded.
    """
    tab = st.session_state.setdefault("tab", _Tab())
    tab.loaded_widgets = loaded_widget_keys()
    if tab.page != name:
        tab.page, tab.of_page, tab.of_run = name, {}, []
        forget_uploads()


def enter_run(run_id: str, access: str | None) -> None:
    """Record which run this tab shows, and drop the run's values if `access` has changed.

    `access` is None if the visitor was refused the run.
    """
    tab, space, shown = _tab(), workspace(), []
    with space.lock:
        for runs in (tab.runs, space.runs):
            if run_id in runs and runs[run_id].access != access:
                del runs[run_id]
            if access is not None:
                shown.append(runs.setdefault(run_id, RunValues(access)).values)
    if tab.of_run and not (shown and shown[0] is tab.of_run[0]):
        tab.of_page = {}
    tab.of_run = shown


class State(Generic[T]):
    """A named value that is kept between redraws, for as long as `lasts` says.

    `start` makes the first value. With `is_shared`, all of a visitor's tabs use one value.
    """

    def __init__(
        self,
        name: str,
        start: Callable[[], T],
        lasts: Literal["tab", "run", "visit"],
        *,
        is_shared: bool = False,
    ) -> None:
        self.name, self.start, self.lasts, self.is_shared = name, start, lasts, is_shared

    def _stores(self) -> list[Values]:
        """Return the stores, the tab's before the visitor's. Reads use the first, writes all."""
        tab = _tab()
        if self.lasts == "tab":
            return [tab.of_page]
        stores = tab.of_run if self.lasts == "run" else [tab.of_visit, workspace().values]
        return stores[1:] if self.is_shared else stores

    def get(self) -> T:
        stores = self._stores()
        if self.name not in stores[0]:
            first = stores[-1][self.name] if self.name in stores[-1] else self.start()
            stores[0].setdefault(self.name, first)
        return stores[0][self.name]

    def set(self, value: T) -> None:
        for store in self._stores():
            store[self.name] = value

    def update(self, change: Callable[[T], T]) -> None:
        """Apply `change` to the latest value, which may be newer than the one that was drawn."""
        with workspace().lock:
            self.set(change(self.get()))

    def change(self, **fields: Any) -> None:
        """Replace fields of a dataclass value, through its `changed` method if it has one."""

        def changed(now: Any) -> Any:
            return now.changed(**fields) if hasattr(now, "changed") else replace(now, **fields)

        self.update(changed)

    def take(self) -> T:
        """Return the value and reset it. This suits a message that is shown once."""
        value = self.get()
        self.set(self.start())
        return value

    def control(self, key: str, shown: Any, change: Callable[[T, Any], T]) -> Widget:
        """Return a widget's arguments. `change` gets the latest value and what was chosen."""
        return control(key, shown, lambda chosen: self.update(lambda now: change(now, chosen)))

    def field(self, name: str, unset: Any = None) -> Widget:
        """Return the arguments of a widget for one field. `unset` is shown in place of None."""
        value = getattr(self.get(), name)
        shown = unset if value is None else value
        return control(f"{self.name}-{name}", shown, lambda new: self.change(**{name: new}))


REFUSAL: State[EmbedderError | None] = State("refusal", lambda: None, "tab")
# After two quick clicks, the second arrives with the address from before the first. The address is
# therefore read only when something other than a click draws the page, such as a link or Back.
_IS_ADDRESS_BEHIND = State("is the address behind", bool, "tab")
_RENEWALS: State[dict[str, int]] = State("renewals", dict, "tab")


class AddressState(State[T]):
    """A value that is kept in the URL's query. `write` makes the query, and `read` parses it.

    `read` also returns the names of the parts that do not fit the run, for which it has taken
    defaults. The tab keeps a copy, because a visit to another page empties the address.
    """

    def __init__(
        self,
        name: str,
        read: Callable[[Mapping[str, str]], tuple[T, list[str]]],
        write: Callable[[T], dict[str, str]],
    ) -> None:
        super().__init__(name, lambda: read({})[0], "run")
        self.read, self.write = read, write

    def _stores(self) -> list[Values]:
        return super()._stores()[:1]

    def set(self, value: T) -> None:
        super().set(value)
        _IS_ADDRESS_BEHIND.set(True)

    def follow_address(self) -> T:
        """Bring the value and the URL into agreement, and return the value. Call it once, as the
        page begins.
        """
        query = st.query_params.to_dict()
        is_outdated = _IS_ADDRESS_BEHIND.get() or query.keys() <= {"run"}
        value, unfit = self.read(self.write(self.get()) if is_outdated else query)
        if unfit and not is_outdated:
            st.warning(
                f"Part of this link does not fit this run: {md(', '.join(unfit))}. "
                "The defaults are shown instead; carry on from here.",
                icon=":material/link_off:",
            )
        self.set(value)
        if query != self.write(value):
            st.query_params.from_dict(self.write(value))
        _IS_ADDRESS_BEHIND.set(False)
        return value


def callback(work: Callable[..., object], *arguments: Any, **options: Any) -> Callable[[], None]:
    """Wrap `work` for use as a widget's `on_click` or `on_change`.

    Callbacks run before the page is drawn, so an `EmbedderError` is kept and then shown at the foot
    of the page.
    """

    def call() -> None:
        _IS_ADDRESS_BEHIND.set(True)
        try:
            work(*arguments, **options)
        except EmbedderError as error:
            REFUSAL.set(error.with_traceback(None))

    return call


def widget_key(name: str, is_outdated: Callable[[Any], bool]) -> str:
    """Return a key that changes when the widget's value is outdated, so that a new widget is drawn.

    Setting the value would not work. Streamlit forbids it for grids and uploaders. For other
    widgets, a click made before the browser is updated sends the old value, which looks like a new
    choice.
    """
    count = _RENEWALS.get().get(name, 0)
    key = f"{name}~{count}" if count else name
    if key not in st.session_state or not is_outdated(st.session_state[key]):
        return key
    _RENEWALS.set(_RENEWALS.get() | {name: count + 1})
    return f"{name}~{count + 1}"


def control(name: str, shown: Any, write: Callable[[Any], object]) -> Widget:
    """Return the arguments that make a widget show a value and call `write` with a choice.

    If the widget takes a default, give it an empty one, or it cannot be cleared.
    """
    session, key = st.session_state, widget_key(name, lambda held: held != shown)
    # Sending a value that the browser already has could overwrite one typed since. But a widget
    # whose script is still loading reads only the last message. Without the value there, it would
    # start from its default, and report that as a choice.
    if key not in session or key not in _tab().loaded_widgets:
        session[key] = shown
    return {"key": key, "on_change": callback(lambda: write(session_value(key)))}
