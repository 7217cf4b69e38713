"""The list of pages, the links between them, and the frame that is drawn around each page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from embedder.base.paths import APP_FOLDER
from embedder.dashboard.access import opened_runs
from embedder.dashboard.downloads import hand_over_download
from embedder.dashboard.launcher import check_host, is_read_only
from embedder.dashboard.serving.sign_in import ask_to_sign_in, show_account
from embedder.dashboard.serving.visitors import NotAdmitted, SignedOut, may_train, visitor
from embedder.dashboard.state import REFUSAL, enter_page
from embedder.dashboard.text import md, showing_errors
from embedder.dashboard.undo import show_undo
from embedder.errors import EmbedderError

# Each page's address, which is also its file's name, with its title and icon.
# The sidebar folds away all but the first section.
SECTIONS = {
    "Start to finish": {
        "data": ("Data", "upload_file"),
        "tag": ("Tag", "sell"),
        "train": ("Train", "model_training"),
        "overview": ("Overview", "grid_view"),
        "maps": ("Maps", "scatter_plot"),
        "share": ("Share", "share"),
        "library": ("Library", "folder"),
    },
    "More": {
        "segments": ("Segments", "workspaces"),
        "matches": ("Matches", "join_inner"),
        "predict": ("Predict", "table_convert"),
        "compare": ("Compare", "compare"),
        "model": ("Model", "monitoring"),
        "evaluate": ("Evaluate", "fact_check"),
    },
}
FOR_TRAINERS = ("data", "tag", "train", "evaluate")


def _is_offered(name: str) -> bool:
    return may_train() if name in FOR_TRAINERS else name != "predict" or not is_read_only()


def page_path(name: str) -> Path:
    return APP_FOLDER / "pages" / f"{name}.py"


def go_to(name: str, query: Mapping[str, str] | None = None) -> NoReturn:
    st.switch_page(page_path(name), query_params=query)


def link_to(name: str, label: str, query: Mapping[str, str] | None = None, **options: Any) -> None:
    """Draw a link to a page, unless this server does not offer that page. `label` is Markdown."""
    if _is_offered(name):
        options = {"icon": ":material/arrow_forward:"} | options
        st.page_link(page_path(name), label=label, query_params=query, **options)


def dead_end(message: str, name: str = "data", label: str = "Choose a table") -> NoReturn:
    """End a page that has nothing to show, with a message and a link to where to go instead."""
    st.info(message)
    link_to(name, label)
    st.stop()


def _explain_not_offered() -> None:
    if is_read_only():
        st.title("This server is read-only")
        why = "It shows runs that were trained elsewhere, and takes no tables."
        why += " So it cannot train, predict or evaluate."
    else:
        st.title("Training is not open to you")
        why = "You can explore the runs that are shared with you."
        why += " To train, ask whoever runs this server."
    dead_end(why, "library", "Go to the library")


def _page(name: str, title: str, icon: str) -> st.Page:
    if not _is_offered(name):
        return st.Page(_explain_not_offered, title=title, url_path=name, visibility="hidden")
    return st.Page(page_path(name), title=title, icon=f":material/{icon}:", url_path=name)


def _show_footer() -> None:
    """Show the download, error or Undo that came of the last click.

    These go in the footer because it is always in view, and does not shift the page's content.
    """
    try:
        hand_over_download()
    except EmbedderError as error:
        REFUSAL.set(error)
    if refusal := REFUSAL.take():
        st.bottom.error(md(refusal), icon=":material/error:")
    show_undo()


def show_page() -> None:
    """Check who the visitor is, then draw the sidebar, the requested page and the footer."""
    # Streamlit would fetch a Material icon for the tab from a font host.
    st.set_page_config("Embedder", Path(__file__).with_name("icon.svg"), "wide", 220)
    st.logo(Path(__file__).with_name("logo.svg"))
    st.html(Path(__file__).with_name("style.css"))
    sections = {
        section: [_page(name, title, icon) for name, (title, icon) in pages.items()]
        for section, pages in SECTIONS.items()
    }
    # Streamlit gives the default page no address of its own, so the first page is there twice.
    # Switching from one to the other would make Back land on the first page again and again.
    home = st.Page(
        page_path("data" if may_train() else "library"),
        title="Embedder",
        url_path="home",
        default=True,
        visibility="hidden",
    )
    pages = {**sections, "": [home]}
    with showing_errors():
        try:
            check_host(st.get_option("server.address") or "0.0.0.0")
            who = visitor()
        except (SignedOut, NotAdmitted) as reason:
            ask_to_sign_in(st.navigation(pages, position="hidden").url_path, reason)
        n_usual = sum(map(_is_offered, next(iter(SECTIONS.values()))))
        page = st.navigation(pages, expanded=n_usual)
        enter_page(page.url_path)
        opened_runs().clear()
        if who is not None:
            show_account(who)
        # It shows only after half a second, and covers every slow step that has no bar of its own.
        with st.bottom.spinner("Working"):
            page.run()
        _show_footer()
