"""The library of runs: find, open, rename, download, import and delete."""

import streamlit as st

from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.navigation import go_to, link_to
from embedder.dashboard.runs import annotate
from embedder.dashboard.text import md, showing_errors
from embedder.dashboard.workspace import workspace
from embedder.library import Entry, Library
from embedder.outputs.names import file_name
from embedder.run import StoredRun
from embedder.run.file import SUFFIX

N_SHOWN = 30


@st.dialog("Rename")
def rename(entry: Entry) -> None:
    with st.form("rename", border=False), showing_errors():
        name = st.text_input("Name", entry.name, max_chars=120)
        notes = st.text_area("Notes", entry.notes)
        if st.form_submit_button("Save", type="primary"):
            annotate(entry.id, lambda _: {"name": name.strip(), "notes": notes})
            st.rerun()


@st.dialog("Delete this run?")
def delete(entry: Entry) -> None:
    st.markdown(
        f"**{md(entry.name)}** will go for good, with its notes and saved views. "
        "Links to it will stop working."
    )
    with st.container(horizontal=True), showing_errors():
        if st.button("Delete for good", type="primary"):
            Library().delete(entry.id)
            st.rerun()
        if st.button("Keep it"):
            st.rerun()


def import_run() -> None:
    file = st.file_uploader(f"A run file ({SUFFIX}) from a colleague")
    if file is not None and st.session_state.get("imported") != file.file_id:
        run = StoredRun.from_file(file.getvalue())
        Library().add(run)
        st.session_state["imported"] = file.file_id
        st.toast(f"Imported {md(run.name)}.")


def show_entry(entry: Entry) -> None:
    manifest, key = entry.manifest, entry.id
    columns = ", ".join(column.name for column in manifest.encoder.categorical[:12])
    with st.container():
        st.markdown(
            f"**{md(entry.name)}**  \n:small[{manifest.created.astimezone():%d %b %Y, %H:%M} · "
            f"{manifest.n_rows:,} rows · {key} · {md(columns)}]"
        )
        if entry.notes:
            st.caption(md(entry.notes[:200]))
    if st.button("Open", key=f"open-{key}", type="primary"):
        go_to("overview", {"run": key})
    st.download_button(
        "Download",
        lambda: Library().load(key).to_bytes(),
        f"{file_name(entry.name)}{SUFFIX}",
        key=f"download-{key}",
        on_click="ignore",
    )
    if is_read_only():
        return
    if st.button(
        "Train again", key=f"again-{key}", help="With the same settings, on a newer file."
    ):
        space = workspace()
        space.like, space.upload, space.table = manifest, None, None
        go_to("data")
    if st.button("Rename", key=f"rename-{key}"):
        rename(entry)
    if st.button("Delete", key=f"delete-{key}"):
        delete(entry)


st.title("Library")
with st.container(horizontal=True, vertical_alignment="bottom"):
    words = st.text_input("Search", placeholder="A name, note, file, column or id")
    if not is_read_only():
        with st.popover("Import", icon=":material/upload:"), showing_errors():
            import_run()
listing = Library().listing()
for name, reason in listing.damaged.items():
    st.warning(f"{md(name)} does not open. {md(reason)}")
found = [entry for entry in listing.entries if entry.matches(words)]
for entry in found[:N_SHOWN]:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        show_entry(entry)
if len(found) > N_SHOWN:
    st.caption(f"The newest {N_SHOWN} of {len(found):,} runs. Search to find the others.")
if not listing.entries:
    st.info("There are no runs yet. Every training is saved here.")
    link_to("data", "Choose a table")
elif not found:
    st.info("No run matches. Try fewer words.")
