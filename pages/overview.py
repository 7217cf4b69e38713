"""The Overview page goes to a manager: it has the best map, the drivers and the findings."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st

from embedder.analysis.drivers import drivers_chart
from embedder.analysis.headlines import number_sentence
from embedder.analysis.hierarchies import chain_of, chains, first_map, idle_line
from embedder.analysis.map_text import describe_map
from embedder.analysis.profiles import main_output
from embedder.analysis.run_text import describe_run, levels_sentence
from embedder.analysis.small_charts import curve
from embedder.analysis.statements import Statement
from embedder.analysis.summary import reading_note, summary
from embedder.dashboard.maps.links import to_query
from embedder.dashboard.maps.view import TONES, show_basis, show_findings, show_map
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import current_run
from embedder.dashboard.text import md, show_notes
from embedder.plots.charts.small import small_svg
from embedder.plots.scene import build_scene, quick_state, shown_meaning, state_showing
from embedder.plots.viewer.payload import MAX_SMALL_POINTS
from embedder.runs import Column, TargetColumn, TargetRun

N_ACROSS = 3
T = TypeVar("T")


def show_cards(items: Sequence[T], show: Callable[[T], None]) -> None:
    for start in range(0, len(items), N_ACROSS):
        for place, item in zip(st.columns(N_ACROSS), items[start:], strict=False):
            with place.container(border=True, height="stretch", gap="xsmall"):
                show(item)


def show_finding(finding: Statement) -> None:
    show_findings([finding])
    if chart := finding.chart():
        st.image(small_svg(chart))
    if (column := finding.claim.column).name in run.embedded or column is run.joint:
        query = to_query(run, state_showing(finding.claim))
        link_to("maps", "See it on the map", query, icon_position="right")


def show_picture(column: Column, height: int = 220) -> None:
    state, chain = quick_state(column, MAX_SMALL_POINTS), chain_of(run, column)
    title = md(chain.title).replace(md(column.name), f"**{md(column.name)}**", 1)
    link_to("maps", title, to_query(run, state), icon_position="right")
    key = f"small-{[*run.columns, column.name].index(column.name)}"
    show_map(build_scene(run, state), key, layout="small", height=height)
    words = describe_map(column, state.view)
    about = (
        shown_meaning(column, state)
        if column is best
        else levels_sentence(run, chain.names, brief=True)
    )
    st.caption(f"{TONES[words.verdict.tone][1]} {md(words.brief)} {md(about)}")


def show_number(column: TargetColumn) -> None:
    st.markdown(md(number_sentence(column)))
    st.image(small_svg(curve(column, main_output(column))))


run = current_run()
text, best, findings = describe_run(run), first_map(run), summary(run)
st.subheader(md(text.title), anchor=False)
if run.annotations.notes:
    st.text(run.annotations.notes)
ranking = drivers_chart(run)
picture, side = st.columns([2, 1]) if ranking else (st.container(), st.container())
with picture.container(gap=None):
    show_picture(best, 340)
if ranking:
    side.markdown("**What matters most**")
    side.image(small_svg(ranking))
    side.caption(md(text.drivers))
with st.container(key="summary"):
    show_cards(findings, show_finding)
    if not findings:
        st.markdown(md(text.silence))
rows = run.manifest.roles.where_phrase
remarks = [
    f"Rows where {rows}." if rows else "",
    text.caveat,
    reading_note(run, findings),
    idle_line(run),
]
st.caption(md(" ".join(filter(None, remarks))))
others = [chain.best_map for chain in chains(run) if best not in chain.levels]
others += [run.joint] if run.joint and run.joint is not best else []
if others and st.toggle(f"Show {len(others):,} more" + (" maps" if others[1:] else " map")):
    show_cards(others, show_picture)
if isinstance(run, TargetRun) and run.banded and st.toggle("Show a chart for each numeric column"):
    show_cards(sorted(run.banded.values(), key=lambda column: -column.prominence), show_number)
    st.caption("Actual is the plain average. Adjusted holds the other inputs equal.")
with st.expander("The score, and notes on the training"):
    st.markdown(md(text.score))
    show_notes(run.notes)
    held = [name for chain in chains(run) for name in chain.best_map.held_equal]
    show_basis(run, list(dict.fromkeys(held)), of_all=True)
