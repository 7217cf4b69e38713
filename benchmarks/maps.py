"""The map that opens first: how reliable a profile is, and what it costs.

It needs the casebook's tables. The last part trains on larger tables of the corpus, and lists the
map that each opens on. Nothing here knows whether a map makes sense, so read the list.
"""

import time
from itertools import islice

import numpy as np
import pandas as pd

import embedder
from benchmarks.casebook import CHOICES, tables_at_hand
from benchmarks.corpus import as_csv, corpus_tables
from benchmarks.printing import print_header, print_row, spread
from embedder.analysis.hierarchies import first_map
from embedder.analysis.opening import makes_a_map
from embedder.plots.scene import build_scene, opening_state
from embedder.plots.viewer.payload import map_json
from embedder.plots.viewer.text import map_words
from embedder.stats.neighbours import n_neighbours, shared_neighbours
from embedder.tables.roles import profile_columns, suggest_target
from embedder.training.finishing import finished
from embedder.training.table import TrainingTable

COLUMNS = {"superstore": "Sub-Category", "ames": "Neighborhood"}
N_SEEDS, N_SHUFFLES, N_TABLES = 3, 20, 10


def agreement_of_halves(frame: pd.DataFrame, target: str, name: str, seed: int) -> float:
    is_first = np.random.default_rng(seed).random(len(frame)) < 0.5
    runs = [
        embedder.train(frame[rows], target, preset="fast", library=False)
        for rows in (is_first, ~is_first)
    ]
    placed = [set(np.array(c.labels)[~c.rare]) for c in (run.column(name) for run in runs)]
    labels = sorted(set.intersection(*placed))
    one, other = (run.vectors(name, "profile").loc[labels].to_numpy() for run in runs)
    return shared_neighbours(one, other, n_neighbours(len(labels)))


def is_unread_when_shuffled(frame: pd.DataFrame, name: str, seed: int) -> bool:
    shuffled = frame.assign(**{name: np.random.default_rng(seed).permutation(frame[name])})
    return not embedder.train(shuffled, None, library=False).column(name).can_be_read("profile")


def print_costs() -> None:
    print_header("Table", "Opens on", "Profiles, of the training's time", "Slowest redraw (s)")
    for name, path in tables_at_hand().items():
        table, started = embedder.read_table(path), time.perf_counter()
        run = embedder.train(table, **CHOICES[name], library=False)
        trained = time.perf_counter()
        finished(
            run,
            TrainingTable.in_memory(table).where(run.manifest.roles.where),
            run.manifest.roles.weights,
        )
        share, redraws = (time.perf_counter() - trained) / (trained - started), [0.0]
        for column in (c for c in run.embedded.values() if len(c) <= 2_000 and c.blocks):
            using = tuple(measure.column for measure in column.facts.measures[:3])
            started = time.perf_counter()
            map_json(build_scene(run, opening_state(column, "profile").changed(using=using)))
            redraws.append(time.perf_counter() - started)
        state = opening_state(first_map(run))
        print_row(name, f"{state.column}, {state.view}", f"{share:.0%}", f"{max(redraws):.2f}")


def print_corpus() -> None:
    print_header("Table", "Target", "Opens on", "Points", "A map", "Axes")
    large = [(name, frame) for name, frame in corpus_tables() if len(frame) >= 1_000]
    drawn = (large[place] for place in np.random.default_rng(1).permutation(len(large)))
    tables = ((name, embedder.read_table(as_csv(frame))) for name, frame in drawn)
    labelled = (
        (name, table)
        for name, table in tables
        if sum(profile.role == "categorical" for profile in profile_columns(table)) > 1
    )
    for name, table in islice(labelled, N_TABLES):
        target = suggest_target(table, profile_columns(table))
        run = embedder.train(table, target, library=False)
        scene = build_scene(run, opening_state(first_map(run)))
        column, view, axes = scene.column, scene.state.view, map_words(scene, small=False)["axes"]
        cells = (f"{column.name}, {view}", len(column), makes_a_map(column, view), "; ".join(axes))
        print_row(name, target or "none", *cells)


def main() -> None:
    print_header(
        "Column", "Neighbours shared by halves", f"Shuffles of {N_SHUFFLES} not to be read"
    )
    for name, path in tables_at_hand().items():
        if column := COLUMNS.get(name):
            frame, target = embedder.read_table(path).to_frame(), CHOICES[name]["target"]
            shares = [agreement_of_halves(frame, target, column, seed) for seed in range(N_SEEDS)]
            unread = sum(is_unread_when_shuffled(frame, column, seed) for seed in range(N_SHUFFLES))
            print_row(column, spread(shares, 2), unread)
    print_costs()
    print_corpus()


if __name__ == "__main__":
    main()
