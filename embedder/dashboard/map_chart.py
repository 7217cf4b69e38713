"""The map itself on a page, with its verdict, and what a click or a lasso does."""

import streamlit as st

from embedder.analysis.scene import Scene, build_scene
from embedder.analysis.verdicts import verdict
from embedder.dashboard.live_map import live_map
from embedder.dashboard.map_controls import Address
from embedder.dashboard.text import md
from embedder.figures.maps import map_figure
from embedder.figures.style import toolbar
from embedder.outputs.names import file_name
from embedder.progress import Progress
from embedder.run import Column, View

CROWDED = 500
TONES = {
    "good": ("success", "green", ":material/verified:"),
    "caution": ("warning", "orange", ":material/warning:"),
    "bad": ("error", "red", ":material/block:"),
}


def show_verdict(column: Column, view: View, *, brief: bool = False) -> None:
    judged = verdict(column, view)
    alert, _, icon = TONES[judged.tone]
    text = md(judged.text) if brief else f"**{md(judged.text)}** {md(judged.figures)}"
    getattr(st, alert)(text, icon=icon)


def scene_with_progress(address: Address) -> Scene:
    bar = st.empty()

    def show(progress: Progress) -> None:
        bar.progress(progress.fraction, f"{progress.stage}. Choose PCA for a picture at once.")

    scene = build_scene(address.run, address.state, show)
    bar.empty()
    return scene


def show_map(address: Address, scene: Scene) -> None:
    def choose(codes: list[int], is_region: bool) -> None:
        labels = tuple(scene.column.labels[code] for code in sorted(set(map(int, codes))))
        if is_region or len(labels) > 1:
            address.change(selection=labels, focus=None)
        elif labels:
            address.change(focus=None if labels[0] == scene.state.focus else labels[0])

    def selected() -> None:
        event = st.session_state["map"]["selection"]
        # Plotly hands a typed array back as an object with numbered keys.
        data = [point["customdata"] for point in event["points"] if "customdata" in point]
        codes = [row["0"] if isinstance(row, dict) else row[0] for row in data]
        choose(codes, bool(event["lasso"] or event["box"]))

    figure, flat = map_figure(scene, height=470), scene.state.dims == 2
    config = toolbar(file_name(scene.column.name)) | {"displayModeBar": True}
    if flat and len(scene.column) > CROWDED:
        live_map(scene, figure, config, choose)
    else:
        st.plotly_chart(figure, config=config, key="map", on_select=selected if flat else "ignore")
