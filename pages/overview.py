"""The Overview page shows a run's main findings, and small maps of its most important columns."""

import streamlit as st

from embedder.analysis.hierarchies import Hierarchy, chains, idle_line
from embedder.analysis.map_text import describe_map
from embedder.analysis.run_text import describe_run, levels_sentence
from embedder.analysis.statements import Statement
from embedder.analysis.summary import summary
from embedder.dashboard.maps.links import to_query
from embedder.dashboard.maps.view import TONES, show_basis, show_findings, show_map
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import current_run
from embedder.dashboard.text import md, show_notes
from embedder.plots.scene import build_scene, quick_state, state_showing
from embedder.plots.viewer.payload import MAX_SMALL_POINTS

N_ACROSS = 3
N_AT_FIRST = 6


def show_finding(finding: Statement) -> None:
    sentence, link = st.columns([11, 1], gap="xsmall")
    with sentence:
        show_findings([finding])
    with link:
        link_to("maps", "Map", to_query(run, state_showing(finding.claim)), icon_position="right")


def show_card(chain: Hierarchy) -> None:
    column = chain.best_map
    state = quick_state(column, MAX_SMALL_POINTS)
    title = md(chain.title).replace(md(column.name), f"**{md(column.name)}**", 1)
    link_to("maps", title, to_query(run, state), icon_position="right")
    key = f"small-{run.columns.index(column.name)}"
    show_map(build_scene(run, state), key, layout="small", height=220)
    words = describe_map(column, state.view)
    icon = TONES[words.verdict.tone][1]
    st.caption(f"{icon} {md(words.brief)} {md(levels_sentence(run, chain.names, brief=True))}")


def show_cards(shown: list[Hierarchy]) -> None:
    for start in range(0, len(shown), N_ACROSS):
        for place, chain in zip(st.columns(N_ACROSS), shown[start:], strict=False):
            with place.container(border=True, height="stretch"):
                show_card(chain)


run = current_run()
text = describe_run(run)
st.subheader(md(run.name), anchor=False)
with st.container(gap=None, key="summary"):
    for finding in (findings := summary(run)):
        show_finding(finding)
    if not findings:
        st.markdown(md(text.silence))
    if caveat := text.caveat:
        st.markdown(md(caveat))
    if run.annotations.notes:
        st.text(run.annotations.notes)
rows, premise = run.manifest.roles.where_phrase, "" if run.target else text.premise
st.caption(md(f"{f'Rows where {rows}. ' if rows else ''}{premise} {idle_line(run)}"))
every = chains(run)
first = [chain for chain in every if chain.opening.is_readable][:N_AT_FIRST] or every[:1]
show_cards(first)
if (rest := [chain for chain in every if chain not in first]) and st.toggle(
    f"Show {len(rest):,} more"
):
    show_cards(rest)
with st.expander("The score, and notes on the training"):
    st.markdown(md(text.score))
    show_notes(run.notes)
    held = [name for chain in every for name in chain.opening.held_equal]
    show_basis(run, list(dict.fromkeys(held)), of_all=True)
