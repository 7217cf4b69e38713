"""The dialog in which a run's owner chooses who may view or edit it."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from embedder.base.text import quoted
from embedder.dashboard.access import library
from embedder.dashboard.launcher import serves_others
from embedder.dashboard.serving.visitors import ADDRESS, rules
from embedder.dashboard.state import REFUSAL, State, callback, control
from embedder.dashboard.streamlit_internals import session_value
from embedder.dashboard.text import md, showing_errors
from embedder.errors import EmbedderError
from embedder.runs.library.permissions import Grant, Level, Named, Right, Sharing

RIGHTS: dict[Right | str, str] = {"none": "No access", "view": "Can view", "edit": "Can edit"}
# The proposed new owner, kept until the visitor confirms or cancels.
_NEW_OWNER: State[Named | None] = State("new owner", lambda: None, "tab")


def audience(sharing: Sharing) -> str:
    """Describe who may see a run, in a few words for a list."""
    if sharing.everyone:
        return "everyone signed in"
    n_people = len(sharing.grants)
    return {0: "private", 1: "shared with 1 person"}.get(n_people, f"shared with {n_people} people")


def who_can_open(run_id: str) -> str:
    """Say for whom a link to the run works."""
    runs = library()
    if not serves_others():
        return "It opens on this computer only."
    if not runs.visitor:
        return "It opens for anyone who can reach this server."
    if run_id in runs.unsaved or not runs.may(run_id, Level.OWN):
        return "It opens only for people who have access to this run."
    if (sharing := runs.sharing(run_id)).everyone:
        return "It opens for everyone who is signed in."
    if sharing.grants:
        return "It opens for you and the people whom you added."
    return "This run is private, so it opens only for you. To let others in, go to Share."


def _addresses(typed: str) -> list[str]:
    """Return the addresses in a list, in which each may be written as `Name <address>`."""
    # A name may have spaces and commas, so the words before a bracket go unless they are addresses.
    parts = re.split(r"<([^<>]*)>", typed)
    words = [re.findall(r"[^\s,;]+", part) for part in parts]
    return [
        word
        for place, part in enumerate(words)
        for word in part
        if place % 2 or place == len(parts) - 1 or re.fullmatch(ADDRESS, word.lower())
    ]


def _person_at(typed: str) -> Named:
    """Return the person with the typed email address, which must be allowed to sign in."""
    address = typed.lower()
    if not re.fullmatch(ADDRESS, address):
        raise EmbedderError(f"{quoted(typed)} is not an email address.")
    if not rules().admits(address, address.rpartition("@")[2]):
        raise EmbedderError(f"{address} may not sign in here. Ask whoever runs this server.")
    return library().people().holder(address)


def _granting(people: list[Named], right: Any) -> Callable[[Sharing], Sharing]:
    """Return a change that gives these people a right, or takes theirs away if it is "none"."""

    def change(now: Sharing) -> Sharing:
        grants = {grant.to.address: grant for grant in now.grants}
        for named in people:
            grants.pop(named.address, None)
            if right != "none":
                grants[named.address] = Grant(to=named, right=right)
        return now.model_copy(update={"grants": tuple(grants[key] for key in sorted(grants))})

    return change


def _with_fields(**fields: Any) -> Callable[[Sharing], Sharing]:
    return lambda now: now.model_copy(update=fields)


def _right_picker(
    label: str, key: str, shown: Right | None, write: Callable[[Any], object]
) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(label, width="stretch")
        st.selectbox(
            label,
            list(RIGHTS),
            format_func=RIGHTS.__getitem__,
            label_visibility="collapsed",
            width=150,
            **control(f"sharing-{key}", shown or "none", write),
        )


def _invite(run_id: str) -> None:
    with st.form("invite", clear_on_submit=False, border=False), showing_errors():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.text_input("Add people", placeholder="Email addresses")
            right = st.selectbox(
                "They", ["view", "edit"], format_func=RIGHTS.__getitem__, width=130
            )
            is_sent = st.form_submit_button("Add", type="primary")
        if is_sent and (people := list(map(_person_at, _addresses(typed)))):
            library().share(run_id, _granting(people, right))


def _choose_owner(has_no_owner: bool) -> None:
    def propose() -> None:
        _NEW_OWNER.set(_person_at(session_value("new-owner").strip()))

    title = "Give it an owner" if has_no_owner else "Give it another owner"
    with st.expander(title, has_no_owner), st.form("owner", border=False):
        st.text_input("New owner", placeholder="An email address", key="new-owner")
        st.form_submit_button("Hand it over", on_click=callback(propose))


def _confirm_owner(run_id: str, new: Named, old: Named | None) -> None:
    st.markdown(f"Hand this run to **{md(new.address)}**?")
    if new.person is None:
        st.warning(
            f"{md(new.address)} has never signed in here. Check the spelling.",
            icon=":material/warning:",
        )
    stays = f" {md(old.address)} stays an editor." if old and old != new else ""
    st.markdown(
        f"Only they or an administrator can then share it, delete it or hand it back.{stays}"
    )
    with st.container(horizontal=True):
        if st.button("Yes, hand it over", type="primary"):
            library().share(run_id, lambda now: now.handed_to(new))
            _NEW_OWNER.take()
            st.rerun()
        st.button("Cancel", on_click=callback(_NEW_OWNER.take))


@st.dialog("Who has access", width="medium", on_dismiss="rerun")
def _dialog(run_id: str) -> None:
    with showing_errors():
        runs = library()
        share = partial(runs.share, run_id)

        def grant(named: Named, right: str) -> None:
            share(_granting([named], right))

        def open_up(right: str) -> None:
            share(_with_fields(everyone=None if right == "none" else right))

        _invite(run_id)
        sharing = runs.sharing(run_id)
        if refusal := REFUSAL.take():
            st.error(md(refusal))
        _right_picker("Everyone signed in", "everyone", sharing.everyone, open_up)
        for given in sharing.grants:
            _right_picker(
                md(given.to.address), given.to.address, given.right, partial(grant, given.to)
            )
        owner = f"{md(sharing.owner.address)} owns it" if sharing.owner else "It has no owner"
        st.caption(
            f"{owner}. Viewers can explore and download. Editors can also rename it and save views "
            "and segments. The server's administrators see every run."
        )
        if (new_owner := _NEW_OWNER.get()) is None:
            _choose_owner(sharing.owner is None)
        else:
            _confirm_owner(run_id, new_owner, sharing.owner)


def offer_sharing(run_id: str, label: str = "Who has access", **options: Any) -> None:
    """Draw the button that opens the dialog, if the visitor may share the run."""
    runs = library()
    is_offered = runs.visitor and run_id not in runs.unsaved and runs.may(run_id, Level.OWN)
    if is_offered and st.button(label, key=f"access-{run_id}", **options):
        _NEW_OWNER.take()
        _dialog(run_id)
