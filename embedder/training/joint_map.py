"""Adds to a run one map of all its small columns, by multiple correspondence analysis.

No column of a few categories can make a map by itself. Here they are drawn together, with the
target's classes and the numbers' thirds among them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from embedder.base.text import readable
from embedder.network.encoding.categories import Categories, unused_name
from embedder.runs import DEFAULT_VIEW, TargetRun
from embedder.runs.arrays import ColumnArrays
from embedder.runs.column import MIN_ROWS_TO_PLACE
from embedder.runs.facts import JOINT, JOINT_NAME, ColumnFacts, JointMap
from embedder.runs.profile import strongest
from embedder.stats.association import SAME_NUMBER
from embedder.stats.mca import mca
from embedder.stats.neighbours import replication
from embedder.stats.pca import procrustes
from embedder.tables.roles.clusters import cluster_keys
from embedder.training.profiles import (
    Labels,
    Rows,
    RowWeights,
    Run,
    Source,
    counts_cases,
    profile_arrays,
)
from embedder.training.ranges import round_bands
from embedder.training.table import TrainingTable

MAX_CATEGORIES = 7
MIN_SMALL_COLUMNS = 3
# More would leave no room for the labels.
MAX_COLUMNS = 20
MAX_NUMBERS = 6
LEAST_SHARE = 0.02
SAME_ROWS = 0.99


@dataclass(frozen=True)
class _Variable:
    """A column as a few levels. `read` gives each row's level, or any other number for none."""

    name: str
    levels: Sequence[str]
    read: Callable[[Rows], np.ndarray]


def _variable(source: Source, drawn: Rows) -> _Variable:
    """Return a column's labels, or else its thirds, which are cut at round numbers."""
    if isinstance(source, Labels):
        return _Variable(source.name, source.levels, lambda rows: rows.features(source))
    bands = round_bands(source.name, drawn.features(source)[1], 3)
    return _Variable(
        source.name, bands.levels, lambda rows: bands.range_of(rows.features(source)[1])
    )


def _distinct(numbers: Iterable[Source], drawn: Rows) -> Iterator[Source]:
    """Yield the numbers without those that repeat an earlier one, as a charge does its minutes."""
    earlier: list[pd.Series] = []
    for number in numbers:
        scores = pd.Series(drawn.features(number)[0])
        if not any(abs(scores.corr(other)) > SAME_NUMBER for other in earlier):
            earlier.append(scores)
            yield number


def _chosen(run: Run, sources: Sequence[Source], drawn: Rows) -> list[Source]:
    """Return the target, the small columns and a few numbers, or nothing if too few are small."""
    by_name, columns = {source.name: source for source in sources}, run.embedded.values()
    small = [
        source
        for column in sorted(columns, key=lambda column: -column.prominence)
        if isinstance(source := by_name.get(column.name), Labels)
        and len(column) <= MAX_CATEGORIES
        and column.categories.part is None
        and all(
            run.columns.index(twin) > run.columns.index(column.name)
            for twin in column.facts.same_as
        )
    ]
    if len(small) < MIN_SMALL_COLUMNS:
        return []
    ties = dict.fromkeys((name for name in run.manifest.roles.numeric if name in by_name), 0.0)
    for column in (run.embedded[source.name] for source in small[:MAX_COLUMNS]):
        for measure, block in column.blocks.items():
            if measure.column in ties:
                ties[measure.column] += block.between
    for name, number in run.banded.items() if isinstance(run, TargetRun) else ():
        if name in ties:
            ties[name] += number.facts.association_share or 0.0
    ranked = (by_name[name] for name in sorted(ties, key=lambda name: -ties[name]))
    target = [by_name[run.target]] if run.target in by_name else []
    return [*target, *small[:MAX_COLUMNS], *islice(_distinct(ranked, drawn), MAX_NUMBERS)]


def _indicators(variables: Sequence[_Variable], rows: Rows) -> sparse.csr_array:
    blocks = []
    for variable in variables:
        levels, n = variable.read(rows), len(variable.levels)
        known = np.flatnonzero((levels >= 0) & (levels < n))
        blocks.append(
            sparse.csr_array((np.ones(len(known)), (known, levels[known])), (len(levels), n))
        )
    return sparse.hstack(blocks, format="csr")


def with_joint_map(
    run: Run, source: TrainingTable, weights: RowWeights, sources: Sequence[Source], drawn: Rows
) -> Run:
    """Return the run with the map of all its small columns, if it has enough of them.

    The map rests on the drawn rows. The counts and the target's means are of all rows.
    """
    if not (chosen := _chosen(run, sources, drawn)):
        return run
    variables, of_target = (
        [_variable(each, drawn) for each in chosen],
        chosen[: chosen[0].name == run.target],
    )
    counts, sums = np.zeros(1), [0] * len(of_target)
    for _, batch in source.batches():
        rows = Rows(batch, weights(batch))
        codes = [(v.read(rows), len(v.levels)) for v in variables]
        codes = [(np.where((levels >= 0) & (levels < n), levels, n), n) for levels, n in codes]
        counts = counts + np.concatenate(
            [
                np.bincount(levels, rows.weights if counts_cases(run) else None, n + 1)[:n]
                for levels, n in codes
            ]
        )
        sums = [
            total + np.vstack([rows.sums(levels, n, target) for levels, n in codes])
            for total, target in zip(sums, of_target, strict=True)
        ]
    marks = _indicators(variables, drawn)
    halves = np.arange(len(drawn.rows)) % 2
    if (cluster_by := run.manifest.roles.cluster_by) is not None:
        halves = (cluster_keys(drawn.table, cluster_by)[drawn.rows] % np.uint64(2)).astype(int)
    parts = [drawn.weights * (halves == half) for half in (0, 1)]
    if counts_cases(run):
        first = np.random.default_rng(0).binomial(drawn.weights.astype(np.int64), 0.5)
        parts = [first, drawn.weights - first]
    burts = [(marks.T @ (marks * part[:, None])).toarray() for part in parts]
    burt = burts[0] + burts[1]
    sizes = np.diag(burt)
    # Categories that mark the same rows, such as "no internet" in six columns, are kept once.
    is_repeat = np.triu(burt >= SAME_ROWS * np.maximum.outer(sizes, sizes), 1).any(axis=0)
    kept = np.flatnonzero(
        ~is_repeat
        & (sizes >= LEAST_SHARE * drawn.weights.sum())
        & (np.asarray(counts) >= MIN_ROWS_TO_PLACE)
    )
    points = [(v.name, level) for v in variables for level in v.levels]
    if len({points[place][0] for place in kept}) < MIN_SMALL_COLUMNS or not all(map(np.any, parts)):
        return run
    vectors, *by_half = (
        mca(table[np.ix_(kept, kept)], part.sum(), len(variables))
        for table, part in zip((burt, *burts), (drawn.weights, *parts), strict=True)
    )
    replicates = np.array([procrustes(half, vectors) for half in by_half])
    names = {each.name for each in chosen}
    ties = [
        m
        for n in names & set(run.columns)
        for m in run.embedded[n].facts.measures
        if m.column in names
    ]
    signal = strongest(ties)
    labels: list[str] = []
    for place in kept:
        labels.append(unused_name(f"{readable(points[place][0])}: {points[place][1]}", labels))
    joint = JointMap(
        categories=Categories(
            name=JOINT_NAME, source=JOINT_NAME, labels=tuple(labels), keep_case=True
        ),
        points=tuple(points[place] for place in kept),
        facts=ColumnFacts.model_validate(
            {
                "is_readable": signal != "none",
                "signal": signal,
                "replication": {
                    DEFAULT_VIEW: replication(vectors, replicates, np.ones(len(kept), bool))
                },
                "n_axes": vectors.shape[1],
                "measures": [target.measure for target in of_target],
            }
        ),
    )
    rows_in = np.asarray(counts, float)[kept]
    arrays = ColumnArrays(
        counts=rows_in,
        vectors=vectors.astype(np.float32),
        noise=((replicates[1] - replicates[0]) / 2).astype(np.float32),
        **profile_arrays([np.asarray(part)[kept] for part in sums], np.array([rows_in, rows_in])),
    )
    manifest = run.manifest.model_copy(update={"joint": joint})
    return replace(
        run, manifest=manifest, arrays=manifest.completed({**run.arrays, **arrays.to_stored(JOINT)})
    )
