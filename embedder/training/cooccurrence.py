"""Trains a run that has no target, by counting co-occurrences and decomposing the counts.

With a basket column, items are alike if they are bought with the same other items. Without one,
categories are alike if their rows have the same values in the other columns.
"""

import secrets
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from embedder.base.progress import Listener, Progress, ignore_progress
from embedder.base.text import counted, quoted
from embedder.network.encoding.categories import Categories
from embedder.network.encoding.encoder import InputEncoder
from embedder.network.encoding.numbers import NumberScale
from embedder.runs import DEFAULT_VIEW, CooccurrenceRun
from embedder.runs.annotations import Annotations
from embedder.runs.arrays import CooccurrenceArrays, unknown
from embedder.runs.column import MIN_ROWS_TO_PLACE
from embedder.runs.cooccurrence import baskets, correspondence, pair_tests
from embedder.runs.manifest import BEYOND_DOUBT, CooccurrenceFacts, CooccurrenceManifest, RunNote
from embedder.settings import Settings
from embedder.stats import significance
from embedder.stats.neighbours import replication
from embedder.tables.reading import Table
from embedder.tables.roles import CooccurrenceRoles
from embedder.tables.roles.identifiers import label_lookups
from embedder.training.cooccurrence_counts import Counts
from embedder.training.people import with_people_counted
from embedder.training.preparation import label_counters
from embedder.training.table import TrainingTable, decision_notes

MAX_OTHER_COLUMNS = 16


def _is_used(batch: Table, basket: str | None) -> np.ndarray:
    return np.ones(len(batch), bool) if basket is None else batch.labels(basket).codes >= 0


def _batches(source: TrainingTable, roles: CooccurrenceRoles) -> Iterator[Table]:
    """Yield the table's batches, without the rows that have no basket."""
    for _, batch in source.batches():
        if (has_one := _is_used(batch, roles.basket)).all():
            yield batch
        elif has_one.any():
            yield batch.take(np.flatnonzero(has_one))


def _fit_encoder(source: TrainingTable, roles: CooccurrenceRoles) -> InputEncoder:
    sample = source.sample
    tallies = label_counters(sample, roles)
    for batch in _batches(source, roles):
        for tally in tallies:
            tally.add(batch, np.ones(len(batch), bool))
    return InputEncoder(
        categorical=tuple(tally.categories() for tally in tallies),
        numeric=tuple(NumberScale.fit(name, sample.numbers(name)) for name in roles.numeric),
    )


def _is_significant(z: float, size: float, n_tests: int) -> bool:
    """Return whether an association is both beyond chance and large enough to matter."""
    return significance.is_beyond_chance(z, n_tests) and size >= significance.LEAST_GAPS["log"]


def _facts(
    z: float, size: float, has_signal: bool, kept: float | None, **more: Any
) -> CooccurrenceFacts:
    """Return a column's facts. `kept` is the share of neighbours that other rows would keep."""
    signal = "none" if not has_signal else "strong" if z >= BEYOND_DOUBT else "weak"
    judged = {"signal": signal, "signal_z": z, "size": size, "is_readable": has_signal}
    return CooccurrenceFacts.model_validate(judged | {"replication": {DEFAULT_VIEW: kept}} | more)


def _by_rows(
    counts: Counts, column: Categories, rng: np.random.Generator
) -> tuple[CooccurrenceFacts, CooccurrenceArrays]:
    """Place a column's categories by correspondence analysis of its cross-tables."""
    category_rows, tables = counts.rows[column.name], counts.cross_tables(column.name)
    tests = {
        other: correspondence.association(table.rows, category_rows, table.design_effect)
        for other, table in tables.items()
    }
    related = [other for other, test in tests.items() if _is_significant(*test, len(tests))]
    used = sorted(related or tests, key=lambda other: -tests[other][1])[:MAX_OTHER_COLUMNS]
    vectors, noise = correspondence.profile_vectors(
        [tables[other] for other in used], category_rows, rng
    )
    facts = _facts(
        max((tests[other][0] for other in used), default=0.0),
        float(np.linalg.norm([min(1, tests[other][1]) for other in related])),
        bool(related),
        replication(
            vectors,
            np.array([vectors - noise, vectors + noise]),
            category_rows >= MIN_ROWS_TO_PLACE,
        ),
        breakdowns=tuple(
            counts.breakdown(other).model_copy(
                update={"design_effect": round(tables[other].design_effect, 2)}
            )
            for other in used
        ),
        n_axes=vectors.shape[1],
        n_partners=0,
        **counts.nesting(column.name),
    )
    cells = np.hstack([np.empty((len(category_rows), 0)), *(tables[other].rows for other in used)])
    nothing, no_partners = unknown((len(category_rows),)), unknown((len(category_rows), 0))
    return facts, CooccurrenceArrays(
        category_rows,
        *counts.companions(column.name),
        cells,
        nothing,
        unknown(cells.shape),
        counts.clusters(column),
        vectors,
        noise,
        nothing,
        nothing,
        no_partners,
        no_partners,
    )


def _by_baskets(
    counts: Counts, column: Categories, rng: np.random.Generator
) -> tuple[CooccurrenceFacts, CooccurrenceArrays]:
    """Place a column's items by the other items that share their baskets."""
    numbers, items = counts.basket_numbers, np.hstack(counts.items[column.name])
    # A blank, or the pool of the rarest, is no one item.
    is_item = ~np.isin(items, [code for code in (column.blank, column.other) if code is not None])
    marks = baskets.presence(numbers[is_item], items[is_item], (counts.n_baskets, len(column)))
    in_all, with_others = (
        (baskets.sizes_of(marks) >= least).astype(np.float64) @ marks for least in (1, 2)
    )
    parts, placed = baskets.in_parts(marks, rng), with_others >= MIN_ROWS_TO_PLACE
    with ThreadPoolExecutor(1) as background:
        tested = background.submit(pair_tests.structure, marks, rng.spawn(1)[0])
        partners = background.submit(pair_tests.partners, marks, parts)
        vectors, halves = baskets.item_vectors(parts, placed, rng)
    z, size = tested.result()
    facts = _facts(
        z,
        size,
        _is_significant(z, size, len(counts.rows)),
        replication(vectors, halves, placed),
        breakdowns=(),
        n_axes=vectors.shape[1],
        n_partners=pair_tests.N_PARTNERS,
        **counts.nesting(column.name),
    )
    return facts, CooccurrenceArrays(
        counts.rows[column.name],
        *counts.companions(column.name),
        np.empty((len(column), 0)),
        unknown((len(column),)),
        unknown((len(column), 0)),
        unknown((len(column),)),
        vectors,
        (halves[1] - halves[0]) / 2,
        in_all,
        with_others,
        *partners.result(),
    )


def _notes(source: TrainingTable, roles: CooccurrenceRoles, counts: Counts) -> Iterator[RunNote]:
    yield from decision_notes(roles)
    yield from source.left_out_notes()
    if roles.basket and (n := source.n_rows - counts.n_rows):
        text = f"Left out {counted(n, 'row')} with no {quoted(roles.basket)}."
        yield RunNote(text=text, for_others=text)
    for column in counts.encoder.categorical:
        if text := column.pooling_note:
            yield RunNote(text=text, for_others=text, columns=(column.name,))


def train_cooccurrence_run(
    source: TrainingTable,
    roles: CooccurrenceRoles,
    settings: Settings,
    listener: Listener = ignore_progress,
) -> CooccurrenceRun:
    started, rng = time.monotonic(), np.random.default_rng(settings.seed)
    listener(Progress("Counting categories", 0.0))
    encoder = _fit_encoder(source, roles)
    counts = Counts(encoder, source.sample, roles)
    for batch in _batches(source, roles):
        listener(Progress("Counting their company", 0.2))
        counts.add(batch)
    columns: list[CooccurrenceFacts] = []
    arrays: dict[str, np.ndarray] = {}
    for index, column in enumerate(encoder.categorical):
        listener(Progress("Working out the maps", 0.4 + 0.6 * index / len(encoder.categorical)))
        facts, column_arrays = (_by_baskets if roles.basket else _by_rows)(counts, column, rng)
        columns.append(facts)
        arrays |= column_arrays.to_stored(index)
    manifest = CooccurrenceManifest(
        id=secrets.token_hex(5),
        created=datetime.now(UTC),
        table_name=source.sample.name,
        n_rows=counts.n_rows,
        notes=tuple(_notes(source, roles, counts)),
        reading=source.sample.choices(
            [*encoder.sources, *filter(None, [roles.basket])], [c.column for c in roles.where]
        ),
        roles=roles,
        where_rows=tuple(map(source.rarest_rows.get, roles.where)),
        settings=Settings(seed=settings.seed),
        encoder=encoder,
        columns=tuple(columns),
        n_baskets=counts.n_baskets,
        seconds=time.monotonic() - started,
    )
    labels = {column.name: column.labels for column in encoder.categorical}
    lookups = label_lookups(source.sample, roles.labels, labels)
    run = CooccurrenceRun(manifest, arrays, Annotations(lookups=lookups))
    return with_people_counted(run, source, partial(_is_used, basket=roles.basket))
