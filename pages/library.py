"""The Library page, where runs are found, opened, renamed, shared, imported and deleted."""

from pathlib import PurePath

import streamlit as st

from embedder.base.text import counted, joined
from embedder.dashboard.access import library
from embedder.dashboard.controls import file_chooser
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.navigation import go_to, link_to
from embedder.dashboard.runs import offer_copy, offer_whole_run
from embedder.dashboard.serving.visitors import may_train
from embedder.dashboard.setup.draft import Draft, Upload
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
from embedder.training.earlier_run import EarlierRun

N_SHOWN = 30
MINE, SHARED, OTHERS = "Mine", "Shared with me", "Other people's"
EMPTY = {
    MINE: "Runs that you train or import will be here, private until you share them.",
    SHARED: "Nobody has shared a run with you yet.",
}
GROUP = State("whose-runs", str, "tab")
IMPORTED = State("imported", str, "tab")


# A click beside the dialog would throw away what was typed.
@st.dialog("Rename", dismissible=False)
def rename(entry: Entry) -> None:
    def renamed(now: Annotations) -> dict[str, str]:
        """Return the new name and notes, with what others wrote since the dialog opened."""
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
    gains = [counted(n, kind) for kind, n in added.gains.items() if n]
    if added.has_notes:
        gains.insert(0, "notes")
    outcome = f"It gained {joined(gains)}" if gains else "The file has nothing to add"
    return f"That run is here already, as “{added.name}”. {outcome}."


def import_run(upload: Upload) -> None:
    assert isinstance(upload.data, bytes)
    IMPORTED.set("")
    try:
        IMPORTED.set(import_sentence(library().add(StoredRun.from_file(upload.data))))
    except EmbedderError as error:
        raise EmbedderError(f"{upload.name} was not imported. {error}") from None
    GROUP.set(MINE)


def offer_delete(run_id: str, name: str) -> None:
    if runs.may(run_id, Level.OWN) and st.button("Delete", key=f"delete-{run_id}"):
        delete(run_id, name)


def ownership(entry: Entry) -> list[str]:
    """Return a phrase on who owns the run or who may see it. Without sign-in there is none."""
    owner = entry.sharing.owner
    if runs.visitor is None:
        return []
    if runs.visitor.person.answers_to(owner):
        return [audience(entry.sharing)]
    return [f"by {md(owner.address)}" if owner else "no owner"]


def chosen_group(entries: list[Entry], person: Person) -> list[Entry]:
    """Draw the choice of whose runs to list, and return those runs.

    Only an administrator sees runs that are neither theirs nor shared with them.
    """
    groups: dict[str, list[Entry]] = {MINE: [], SHARED: []}
    for entry in entries:
        level = entry.sharing.level(person)
        group = MINE if level == Level.OWN else SHARED if level else OTHERS
        groups.setdefault(group, []).append(entry)
    # It opens on the first group that has runs, and follows a search or an import to its runs.
    filled = [group for group, members in groups.items() if members]
    if (shown := GROUP.get()) not in groups or (words and shown not in filled):
        shown = next(iter(filled), MINE)
    GROUP.set(shown)
    st.segmented_control(
        "Whose runs",
        list(groups),
        required=True,
        label_visibility="collapsed",
        **control("whose-runs", shown, GROUP.set),
    )
    if entries and not groups[shown]:
        st.info(EMPTY[shown])
    return groups[shown]


def show_entry(entry: Entry) -> None:
    key, where = entry.id, f" where {md(entry.where)}" if entry.where else ""
    facts = [
        f"{entry.created.astimezone():%d %b %Y, %H:%M}",
        *ownership(entry),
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
        help_text = (
            "A copy to share, with no small group. Only its owner can download the whole run."
        )
        offer_copy(key, entry.name, "Download", help=help_text)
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
matching = [entry for entry in listing.entries if entry.matches(words)]
listed = chosen_group(matching, runs.visitor.person) if runs.visitor else matching
for entry in listed[:N_SHOWN]:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        show_entry(entry)
if len(listed) > N_SHOWN:
    st.caption(f"The newest {N_SHOWN} of {len(listed):,} runs. Search to find the others.")
if not listing.entries:
    st.info("There are no runs yet. Every training is saved here.")
    link_to("data", "Choose a table")
elif not matching:
    st.info("No run matches. Try fewer words.")
