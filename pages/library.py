"""The library of runs: find, open, rename, share, download, import and delete."""

from pathlib import PurePath

import streamlit as st

from embedder.analysis.figure_text import joined
from embedder.base.text import counted
from embedder.dashboard.access import library
from embedder.dashboard.controls import file_chooser
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.navigation import go_to, link_to
from embedder.dashboard.runs import offer_copy, offer_whole_run
from embedder.dashboard.serving.visitors import may_train
from embedder.dashboard.setup.draft import Draft, EarlierRun, Upload
from embedder.dashboard.setup.drafts import begin, current_draft
from embedder.dashboard.setup.training import ask_for_file
from embedder.dashboard.sharing_form import audience, offer_sharing
from embedder.dashboard.state import State, control
from embedder.dashboard.text import md, showing_errors
from embedder.dashboard.undo import change_run
from embedder.errors import EmbedderError
from embedder.runs import StoredRun
from embedder.runs.annotations import Annotations
from embedder.runs.file import SUFFIX
from embedder.runs.library import Added, Entry
from embedder.runs.library.permissions import Level, Person
from embedder.runs.library.sidecars import loss_sentence

N_SHOWN = 30
MINE, SHARED, OTHERS = "Mine", "Shared with me", "Other people's"
EMPTY = {
    MINE: "Runs that you train or import will be here, private until you share them.",
    SHARED: "Nobody has shared a run with you yet.",
}
SHELF = State("shelf", str, "tab")
IMPORTED = State("imported", str, "tab")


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
                change_run(entry.id, renamed, f"Changed the name or notes of {entry.name}.")
                st.rerun()
            if st.form_submit_button("Cancel"):
                st.rerun()


@st.dialog("Delete this run?")
def delete(run_id: str, name: str) -> None:
    st.markdown(
        f"**{md(name)}** will go for good, with its notes and saved views. "
        "Links to it will stop working."
    )
    with st.container(horizontal=True), showing_errors():
        if st.button("Delete for good", type="primary"):
            library().delete(run_id)
            st.rerun()
        if st.button("Keep it"):
            st.rerun()


@st.dialog("Train again on which table?")
def train_again(earlier: EarlierRun, draft: Draft) -> None:
    name = md(draft.table.name)
    st.markdown(
        f"You are working on **{name}**. Either way, the Data page can take you back to the tags "
        "that you have given it."
    )
    label = "Fetch fresh rows" if earlier.manifest.reading.origin else "Upload another file"
    if st.button(label, type="primary"):
        ask_for_file(earlier)
    if draft.find(earlier.key_column) and st.button(f"Give {name} this run's tags"):
        begin(draft.like(earlier))
        go_to("tag")
    if st.button("Cancel"):
        st.rerun()


def import_sentence(added: Added) -> str:
    if added.is_new:
        return f"Imported “{added.name}”."
    gains = ["notes"] * added.has_notes + [counted(n, kind) for kind, n in added.gains.items() if n]
    outcome = f"It gained {joined(gains)}" if gains else "The file has nothing to add"
    return f"That run is here already, as “{added.name}”. {outcome}."


def import_run(upload: Upload) -> None:
    assert isinstance(upload.data, bytes)
    IMPORTED.set("")
    try:
        IMPORTED.set(import_sentence(library().add(StoredRun.from_file(upload.data))))
    except EmbedderError as error:
        raise EmbedderError(f"{upload.name} was not imported. {error}") from None
    SHELF.set(MINE)


def offer_delete(run_id: str, name: str) -> None:
    if runs.may(run_id, Level.OWN) and st.button("Delete", key=f"delete-{run_id}"):
        delete(run_id, name)


def whose(entry: Entry) -> list[str]:
    owner = entry.sharing.owner
    if runs.visitor is None:
        return []
    if runs.visitor.person.answers_to(owner):
        return [audience(entry.sharing)]
    return [f"by {md(owner.address)}" if owner else "no owner"]


def chosen_shelf(entries: list[Entry], person: Person) -> list[Entry]:
    """Only an administrator sees runs that are neither theirs nor shared with them."""
    shelves: dict[str, list[Entry]] = {MINE: [], SHARED: []}
    for entry in entries:
        level = entry.sharing.level(person)
        shelf = MINE if level == Level.OWN else SHARED if level else OTHERS
        shelves.setdefault(shelf, []).append(entry)
    # It opens on the first shelf that has runs, and follows a search or an import to its runs.
    filled = [shelf for shelf, found in shelves.items() if found]
    if (shown := SHELF.get()) not in shelves or (words and shown not in filled):
        shown = next(iter(filled), MINE)
    SHELF.set(shown)
    st.segmented_control(
        "Whose runs",
        list(shelves),
        required=True,
        label_visibility="collapsed",
        **control("shelf", shown, SHELF.set),
    )
    if entries and not shelves[shown]:
        st.info(EMPTY[shown])
    return shelves[shown]


def show_entry(entry: Entry) -> None:
    key, where = entry.id, f" where {md(entry.where)}" if entry.where else ""
    facts = [
        f"{entry.created.astimezone():%d %b %Y, %H:%M}",
        *whose(entry),
        f"{counted(entry.n_rows, 'row')}{where}",
        key,
        md(", ".join(entry.columns[:12])),
    ]
    with st.container():
        mark = " :orange-badge[Copy to share, not the whole run]" if entry.is_copy else ""
        st.markdown(f"**{md(entry.name)}**{mark}  \n:small[{' · '.join(facts)}]")
        if entry.lost:
            st.warning(md(loss_sentence(key, entry.lost)))
        if entry.notes:
            st.caption(md(entry.notes[:200]))
    if st.button("Open", key=f"open-{key}", type="primary"):
        go_to("overview", {"run": key})
    if runs.may(key, Level.OWN):
        offer_whole_run(key, entry.name, "Download")
    else:
        about = "A copy to share, with no small group. Only its owner can download the whole run."
        offer_copy(key, entry.name, "Download", help=about)
    if may_train() and st.button(
        "Train again", key=f"again-{key}", help="With the same settings, on a newer file."
    ):
        earlier = EarlierRun.of(runs.load(key))
        if (draft := current_draft()) is None:
            ask_for_file(earlier)
        train_again(earlier, draft)
    offer_sharing(key, "Access")
    if runs.may(key, Level.EDIT) and st.button("Rename", key=f"rename-{key}"):
        rename(entry)
    offer_delete(key, entry.name)


runs = library()
st.title("Library")
with st.container(horizontal=True, vertical_alignment="bottom"):
    words = st.text_input("Search", placeholder="A name, note, file, column or id")
    if not is_read_only():
        with st.popover("Import", icon=":material/upload:"):
            label = f"A run file ({SUFFIX}) from a colleague"
            file_chooser(label, "import", None, import_run)
if imported := IMPORTED.get():
    st.success(md(imported))
listing = runs.listing()
for name, reason in listing.damaged.items():
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(f"{md(name)} does not open. {md(reason)}")
        offer_delete(PurePath(name).stem, name)
found = [entry for entry in listing.entries if entry.matches(words)]
shelf = chosen_shelf(found, runs.visitor.person) if runs.visitor else found
for entry in shelf[:N_SHOWN]:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        show_entry(entry)
if len(shelf) > N_SHOWN:
    st.caption(f"The newest {N_SHOWN} of {len(shelf):,} runs. Search to find the others.")
if not listing.entries:
    st.info("There are no runs yet. Every training is saved here.")
    link_to("data", "Choose a table")
elif not found:
    st.info("No run matches. Try fewer words.")
