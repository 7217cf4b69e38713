"""One column in two runs: aligned maps, and who moved by more than a retrain would explain."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from embedder.analysis.flattening import turned_towards
from embedder.analysis.memo import remembered
from embedder.analysis.neighbours import nearest_codes
from embedder.analysis.scene import Scene, build_scene
from embedder.analysis.verdicts import ROUGHLY_STABLE
from embedder.analysis.wording import shortened
from embedder.errors import EmbedderError
from embedder.reading import label_key
from embedder.run import Column, StoredRun, View
from embedder.run.map_state import MapState
from embedder.run.nearness import kept_shares, n_neighbours

MAX_TESTED = 1_000
N_IMAGINED_RETRAINS = 30
# A retrain is taken to be this much less repeatable than was estimated, to be on the safe side.
CAUTION = 0.15


@dataclass(frozen=True)
class Comparison:
    scenes: tuple[Scene, Scene]
    changed: pd.DataFrame
    summary: str


def shared_codes(one: Column, other: Column) -> np.ndarray:
    """(2, n_shared): the codes of the same categories in each."""
    keep_case = one.categories.keep_case or other.categories.keep_case
    theirs = {label_key(label, keep_case): code for code, label in enumerate(other.labels)}
    pairs = [(code, theirs.get(label_key(x, keep_case))) for code, x in enumerate(one.labels)]
    return np.array([pair for pair in pairs if pair[1] is not None], int).reshape(-1, 2).T


def imagined_retrains(vectors: np.ndarray, counts: np.ndarray, stability: float) -> np.ndarray:
    """(n_retrains, n): neighbours kept, under noise that gives this stability on average."""
    rng, k = np.random.default_rng(0), n_neighbours(len(vectors))
    spreads = np.sqrt(vectors.std(axis=0) * vectors.std(axis=0).max())
    shape = np.outer((counts / np.median(counts)) ** -0.25, spreads)

    def kept(noise: float) -> np.ndarray:
        return kept_shares(vectors, vectors + noise * shape * rng.normal(size=shape.shape), k)

    low, high = 1e-4, 10.0
    n_trials = max(1, 200 // len(vectors))
    for _ in range(9):
        middle = np.sqrt(low * high)
        too_calm = np.mean([kept(middle) for _ in range(n_trials)]) > stability
        low, high = (middle, high) if too_calm else (low, middle)
    return np.array([kept(high) for _ in range(N_IMAGINED_RETRAINS)])


def _nearest_text(column: Column, view: View, code: int, among: np.ndarray) -> str:
    codes, _ = nearest_codes(column, view, code, min(3, n_neighbours(len(among))), among)
    return ", ".join(shortened(column.labels[near]) for near in codes)


def _changes(columns: list[Column], codes: np.ndarray, view: View) -> tuple[pd.DataFrame, str]:
    first, second = columns
    nothing = pd.DataFrame({"category": []})
    if any(column.facts.signal == "none" for column in columns):
        return nothing, f"{first.name} has no signal in one of the runs, so changes mean nothing."
    counts = np.minimum(first.counts[codes[0]], second.counts[codes[1]])
    placed = np.flatnonzero(~first.rare[codes[0]] & ~second.rare[codes[1]])
    tested = np.sort(placed[np.argsort(-counts[placed], kind="stable")[:MAX_TESTED]])
    if len(tested) < 3:
        return nothing, "Fewer than three shared categories have enough rows to compare neighbours."
    stability = min(column.facts.stability[view] or 0 for column in columns)
    if stability < ROUGHLY_STABLE:
        return (
            nothing,
            "One of these maps is not known to repeat, so a retrain explains any change.",
        )
    codes = codes[:, tested]
    vectors = [c.vectors(view)[own].astype(float) for c, own in zip(columns, codes, strict=True)]
    kept = kept_shares(vectors[0], vectors[1], n_neighbours(len(tested)))
    imagined = np.vstack(
        [remembered(imagined_retrains, v, counts[tested], stability - CAUTION) for v in vectors]
    )
    changed = np.flatnonzero(kept < imagined.min(axis=0))
    changed = changed[np.argsort(kept[changed], kind="stable")]
    table = pd.DataFrame(
        {
            "category": [first.labels[code] for code in codes[0, changed]],
            "neighbours kept": kept[changed],
            "a retrain keeps at least": imagined.min(axis=0)[changed],
            "nearest in the first": [
                _nearest_text(first, view, c, codes[0]) for c in codes[0, changed]
            ],
            "nearest in the second": [
                _nearest_text(second, view, c, codes[1]) for c in codes[1, changed]
            ],
        }
    )
    among = "most frequent " if len(placed) > MAX_TESTED else ""
    overall = "differ" if kept.mean() < stability - CAUTION else "are alike"
    return table, (
        f"As a whole the maps {overall}: they share {kept.mean():.0%} of nearest neighbours, where "
        f"a retrain keeps about {stability:.0%}. Taken one by one, {len(changed) or 'none'} of the "
        f"{len(tested):,} {among}shared categories changed by more than a retrain would explain."
    )


def compare(first: StoredRun, second: StoredRun, name: str, view: View) -> Comparison:
    """Both maps are PCA of the shared categories, and the second is turned to match the first."""
    columns = [first.column(name), second.column(name)]
    codes = shared_codes(*columns)
    if codes.shape[1] < 2:
        raise EmbedderError(
            f"These runs share fewer than two categories of '{name}'. Choose another column or run."
        )
    changed, summary = _changes(columns, codes, view)
    marked = np.isin([columns[0].labels[code] for code in codes[0]], changed["category"].tolist())
    scenes = []
    for run, column, own in zip((first, second), columns, codes, strict=True):
        labels = np.array(column.labels, object)[own]
        state = MapState(
            column=column.name,
            view=view,
            method="pca",
            isolated=tuple(labels),
            selection=tuple(labels[marked]),
        )
        scenes.append(build_scene(run, state))
    model, points = (s.points.loc[own] for s, own in zip(scenes, codes, strict=True))
    points.loc[:, :] = turned_towards(points.to_numpy(), model.to_numpy())
    turned = replace(scenes[1], points=points, colour=None, size=None)
    if lone := [len(column) - codes.shape[1] for column in columns if len(column) > codes.shape[1]]:
        summary += f" Categories found in one run only are left out: {sum(lone):,}."
    return Comparison((replace(scenes[0], colour=None), turned), changed, summary)
