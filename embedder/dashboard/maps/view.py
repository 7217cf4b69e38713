"""Draw a map on a page, with its verdict and findings.

The browser's side of the map is in embedder/plots/viewer/js/dashboard.js.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import streamlit as st

from embedder.analysis.figure_text import some
from embedder.analysis.map_text import describe_map
from embedder.analysis.statements import Statement
from embedder.base.progress import Progress
from embedder.dashboard.setup.training import offer_training_without
from embedder.dashboard.state import callback
from embedder.dashboard.streamlit_internals import session_value
from embedder.dashboard.text import md
from embedder.plots.scene import Scene, build_scene
from embedder.plots.viewer import assets
from embedder.plots.viewer.payload import browser_state, map_json, state_changes
from embedder.runs import Column, StoredRun, View
from embedder.runs.map_state import IN_BROWSER, MapState

MAX_HELD_NAMED = 12
TONES = {
    "good": ("success", ":material/verified:"),
    "caution": ("warning", ":material/warning:"),
    "bad": ("error", ":material/block:"),
}

Layout = Literal["full", "stacked", "small"]


def show_verdict(column: Column, view: View, *, brief: bool = False) -> None:
    """Show how far the map can be trusted, with the statistics behind that folded away."""
    verdict = describe_map(column, view).verdict
    alert, icon = TONES[verdict.tone]
    if brief:
        getattr(st, alert)(md(verdict.text), icon=icon)
        return
    sentence, details = st.columns([8, 1], vertical_alignment="center", gap="xsmall")
    getattr(sentence, alert)(f"**{md(verdict.text)}**", icon=icon)
    details.popover("Statistics", type="tertiary").markdown(md(verdict.figures))


def show_findings(findings: Iterable[Statement]) -> None:
    """Show each finding as a sentence that opens to the figures that it rests on."""
    for finding in findings:
        with st.expander(md(finding.text), type="compact"):
            table, note = finding.evidence()
            st.table(table.map(md).rename(columns=md), hide_index=True)
            st.caption(md(note))


def show_basis(
    run: StoredRun, held_equal: Sequence[str], key: str = "without", *, of_all: bool = False
) -> None:
    """Show the run's row filter and the columns held equal, and offer to train without one.

    `of_all` is for a page of several maps, each of which holds only some of the columns equal.
    """
    sentences = [f"Rows where {rows}." for rows in [run.manifest.roles.where_phrase] if rows]
    if held_equal and of_all:
        sentences.append("Each map holds the other inputs equal, where the rows allow.")
    elif held_equal:
        sentences.append(f"Held equal in adjusted figures: {some(held_equal, MAX_HELD_NAMED)}.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(md(" ".join(sentences)), width="content")
        offer_training_without(run, held_equal, key=key)


def scene_with_progress(run: StoredRun, state: MapState) -> Scene:
    bar = st.empty()

    def show(progress: Progress) -> None:
        bar.progress(progress.fraction, f"{progress.stage}. Choose PCA for a picture at once.")

    scene = build_scene(run, state, show)
    bar.empty()
    return scene


def _loader_script(then: str) -> str:
    """Return a component's script, which loads the map's module and calls `then` with it."""
    # The URL is relative to the page, so that it works under any base path.
    address = f'new URL("viewer/{assets.version()}/js/dashboard.js", document.baseURI).href'
    # Calls wait on one promise, and so keep their order. Separate imports may end in any order,
    # which would leave an older map on the screen.
    # It has two lines, since Streamlit would take a single line with a slash for a file's path.
    return (
        f"const loading = import({address});\n"
        f"export default (component) => {{ loading.then({then}); }};"
    )


def preload_map() -> None:
    """Load the map's scripts while the user is tagging, since Plotly takes a second to parse."""
    st.components.v2.component("embedder_preload", js=_loader_script("() => {}"))()


def _fingerprint(scene: Scene) -> str:
    """Hash the inputs of `map_json`, to tell cheaply whether the browser's copy is current."""
    parts = [
        scene.run.id,
        scene.run.annotations.model_dump_json(exclude={"name", "notes", "views"}),
        scene.state.model_dump_json(exclude=set(IN_BROWSER)),
        *(
            f"{key} {each.name} {each.dtype!r} {each.to_json()}"
            for key, each in scene.colourings.items()
        ),
    ]
    return hashlib.sha256("\n".join(parts).encode() + scene.projection.points.tobytes()).hexdigest()


def show_map(
    scene: Scene,
    key: str,
    change: Callable[..., None] | None = None,
    *,
    layout: Layout = "full",
    height: int = 440,
    can_isolate: bool = False,
) -> None:
    """Draw the interactive map of a scene.

    `change` is a callback that gets the fields of the state that the reader changed, such as
    `selection=("Sat", "Sun")`. The next scene should have them. Without `change`, the map keeps
    them in the browser.
    """
    fingerprint, subject = _fingerprint(scene), f"{scene.run.id} {scene.column.name}"

    def receive() -> None:
        report = session_value(key).get("report") or {}
        if change and report.get("subject") == subject and report["changes"]:
            change(**state_changes(scene.column, report["changes"]))

    report = (st.session_state.get(key) or {}).get("report") or {}
    message = {
        "key": fingerprint,
        "json": None
        if report.get("has") == fingerprint
        else map_json(scene, small=layout == "small"),
        "subject": subject,
        "state": browser_state(scene.column, scene.state),
        "acknowledged": report.get("serial", 0),
        "options": {
            "layout": layout,
            "height": height,
            "canIsolate": can_isolate,
            "reports": change is not None,
        },
    }
    script = _loader_script("({ render }) => render(component)")
    mount = st.components.v2.component("embedder_map", js=script, isolate_styles=False)
    mount(key=key, data=message, on_report_change=callback(receive))
