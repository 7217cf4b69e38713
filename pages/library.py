"""The library of runs: find, open, rename, download, import and delete."""

import streamlit as st

from embedder.analysis.wording import joined
from embedder.dashboard.access import library
from embedder.dashboard.drafting.draft import Draft, EarlierRun
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.navigation import go_to, link_to
from embedder.dashboard.page_state import page_state
from embedder.dashboard.runs import annotate, download_run
from embedder.dashboard.text import md, showing_errors
from embedder.dashboard.training import ask_for_file
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.library import Added, Entry
from embedder.phrases import counted
from embedder.run import StoredRun
from embedder.run.annotations import Annotations
from embedder.run.file import SUFFIX

N_SHOWN = 30


# A click beside the dialog would throw away what was typed.
@st.dialog("Rename", dismissible=False)
def rename(entry: Entry) -> None:
    def renamed(now: Annotations) -> dict[str, str]:
        """What someone else has written since the dialog opened stays."""
        both = Annotations(notes=notes).merged(now).notes
        return {
            "name": now.name if name == entry.name else name.strip(),
            "notes": notes if now.notes == entry.notes else both,
        }

    with st.form("rename", border=False), showing_errors():
        name = st.text_input("Name", entry.name, max_chars=120)
        notes = st.text_area("Notes", entry.notes)
        with st.container(horizontal=True):
            if st.form_submit_button("Save", type="primary"):
                annotate(entry.id, renamed)
                st.rerun()
            if st.form_submit_button("Cancel"):
                st.rerun()


@st.dialog("Delete this run?")
def delete(entry: Entry) -> None:
    st.markdown(
        f"**{md(entry.name)}** will go for good, with its notes and saved views. "
        "Links to it will stop working."
    )
    with st.container(horizontal=True), showing_errors():
        if st.button("Delete for good", type="primary"):
            library().delete(entry.id)
            st.rerun()
        if st.button("Keep it"):
            st.rerun()


@st.dialog("Train again on which table?")
def train_again(entry: Entry, draft: Draft) -> None:
    name, earlier = md(draft.table.name), EarlierRun(entry.manifest)
    st.markdown(
        f"You are working on **{name}**. Either way, the Data page can take you back to the tags "
        "that you have given it."
    )
    if st.button("Upload another file", type="primary"):
        ask_for_file(earlier)
    if draft.find(entry.manifest.roles.target) and st.button(f"Give {name} this run's tags"):
        workspace().begin(draft.like(earlier))
        go_to("tag")
    if st.button("Cancel"):
        st.rerun()


def import_sentence(added: Added) -> str:
    if added.is_new:
        return f"Imported “{added.name}”."
    counts = {
        "saved view": added.n_views,
        "segmentation": added.n_segmentations,
        "look-up": added.n_lookups,
        "order": added.n_orders,
    }
    gains = ["notes"] * added.has_notes + [counted(n, noun) for noun, n in counts.items() if n]
    outcome = f"It gained {joined(gains)}" if gains else "The file has nothing to add"
    return f"That run is here already, as “{added.name}”. {outcome}."


def import_run() -> None:
    file = st.session_state["import"]
    page_state().pop("imported", None)
    if file is not None:
        try:
            page_state()["imported"] = library().add(StoredRun.from_file(file.getvalue()))
        except EmbedderError as error:
            page_state()["imported"] = EmbedderError(f"{file.name} was not imported. {error}")


def show_entry(entry: Entry) -> None:
    manifest, key = entry.manifest, entry.id
    where = f" where {md(manifest.roles.where_phrase)}" if manifest.roles.where else ""
    columns = ", ".join(column.name for column in manifest.encoder.categorical[:12])
    with st.container():
        st.markdown(
            f"**{md(entry.name)}**  \n:small[{manifest.created.astimezone():%d %b %Y, %H:%M} · "
            f"{counted(manifest.n_rows, 'row')}{where} · {key} · {md(columns)}]"
        )
        if entry.notes:
            st.caption(md(entry.notes[:200]))
    if st.button("Open", key=f"open-{key}", type="primary"):
        go_to("overview", {"run": key})
    download_run(key, entry.name, "Download", key=f"download-{key}")
    if is_read_only():
        return
    if st.button(
        "Train again", key=f"again-{key}", help="With the same settings, on a newer file."
    ):
        if (draft := workspace().draft) is None:
            ask_for_file(EarlierRun(manifest))
        train_again(entry, draft)
    if st.button("Rename", key=f"rename-{key}"):
        rename(entry)
    if st.button("Delete", key=f"delete-{key}"):
        delete(entry)


st.title("Library")
with st.container(horizontal=True, vertical_alignment="bottom"):
    words = st.text_input("Search", placeholder="A name, note, file, column or id")
    if not is_read_only():
        with st.popover("Import", icon=":material/upload:"):
            label = f"A run file ({SUFFIX}) from a colleague"
            st.file_uploader(label, key="import", on_change=import_run)
if isinstance(imported := page_state().get("imported"), Added):
    st.success(md(import_sentence(imported)))
elif imported is not None:
    st.error(md(imported), icon=":material/error:")
listing = library().listing()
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
