"""One column in two runs, as two maps that face the same way."""

from dataclasses import replace

import numpy as np
import pandas as pd

from embedder.analysis.changes import Changes
from embedder.maps.flattening import turned_towards
from embedder.maps.scene import Scene, build_scene
from embedder.run import StoredRun, View
from embedder.run.map_state import MapState

COLOURING = "changed"


def aligned_scenes(
    runs: tuple[StoredRun, StoredRun], name: str, view: View, found: Changes
) -> tuple[Scene, Scene]:
    """PCA of the shared categories, the second turned to match the first. The changed are lit."""
    scenes, changed = [], found.table["changed"].to_numpy()
    kinds = pd.Categorical.from_codes(changed.astype(int), ["no", "yes"])
    for run, codes in zip(runs, found.codes, strict=True):
        column = run.column(name)
        labels = np.array(column.labels, object)[codes]
        state = MapState(
            column=column.name,
            view=view,
            method="pca",
            isolated=tuple(labels),
            selection=tuple(labels[changed]),
            colour=COLOURING if changed.any() else "mean",
        )
        colouring = pd.Series(kinds, codes, name="changed")
        scenes.append(build_scene(run, state, colourings={COLOURING: colouring}))
    first, second = scenes
    rows = [np.searchsorted(s.codes, codes) for s, codes in zip(scenes, found.codes, strict=True)]
    model = np.empty_like(second.projection.points)
    model[rows[1]] = first.projection.points[rows[0]]
    points = turned_towards(second.projection.points, model)
    return first, replace(
        second, projection=replace(second.projection, points=points, explained=())
    )
