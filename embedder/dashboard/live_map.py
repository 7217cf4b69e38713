"""A map that is updated in place.

`st.plotly_chart` is built anew whenever its figure changes. A crowded map would lose its zoom at
each click, and spend most of a second on a new WebGL context.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from embedder.analysis.scene import Scene


@cache
def _script() -> str:
    return Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def live_map(
    scene: Scene,
    figure: go.Figure,
    config: dict[str, Any],
    choose: Callable[[list[int], bool], None],
) -> None:
    """`choose` gets the codes of the chosen points, and whether a lasso or box chose them."""
    # The zoom holds for as long as the points stay where they are. A lasso's outline does not.
    figure.update_layout(
        uirevision=zlib.crc32(scene.projection.points.tobytes()),
        selectionrevision=hash(scene.state),
    )

    def chosen() -> None:
        if event := st.session_state["live-map"]["chosen"]:
            choose(event["codes"], event["region"])

    mount = st.components.v2.component("live_map", js=_script(), isolate_styles=False)
    with st.container(key="map"):
        mount(
            key="live-map",
            data={"figure": figure.to_json(), "config": config},
            height=figure.layout.height + 8,
            on_chosen_change=chosen,
        )
