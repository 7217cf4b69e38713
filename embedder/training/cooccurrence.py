"""Trains a run that has no target, by counting co-occurrences and decomposing the counts.

With a basket column, items are alike if they are bought with the same other items. Without one,
categories are alike if their rows look alike in the other columns, which is their profile.
"""

import secrets
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np

from embedder.base.progress import Listener, Progress, ignore_progress
from embedder.base.text import counted, quoted
from embedder.network.encoding.categories import Categories
from embedder.network.encoding.encoder import InputEncoder
from embedder.network.encoding.numbers import NumberScale
from embedder.runs import DEFAULT_VIEW, StoredRun
from embedder.runs.annotations import Annotations
from embedder.runs.arrays import ColumnArrays
from embedder.runs.column import MIN_ROWS_TO_PLACE
from embedder.runs.cooccurrence import baskets, pair_tests
from embedder.runs.facts import BEYOND_DOUBT, ColumnFacts
from embedder.runs.manifest import Manifest, RunNote
from embedder.settings import Settings
from embedder.stats import significance
from embedder.stats.neighbours import replication
from embedder.tables.reading import Table
from embedder.tables.roles import CooccurrenceRoles
from embedder.tables.roles.identifiers import label_lookups
from embedder.training.cooccurrence_counts import Counts
from embedder.training.finishing import finished
from embedder.training.preparation import label_counters
from embedder.training.table import TrainingTable, decision_notes


def _batches(source: TrainingTable, roles: CooccurrenceRoles) -> Iterator[Table]:
    """Yield the table's batches, without the rows that have no basket or no weight."""
    for _, batch in source.batches():
        if (has_one := roles.weights(batch) > 0).all():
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


def _by_rows(counts: Counts, column: Categories) -> tuple[ColumnFacts, ColumnArrays]:
    """Return a column's counts and nesting. Its profile, and the verdict on that, come later."""
    unjudged = {"is_readable": False, "signal": "none", "replication": {DEFAULT_VIEW: None}}
    facts = ColumnFacts.model_validate(unjudged | counts.nesting(column.name))
    return facts, ColumnArrays(**counts.arrays(column.name))


def _by_baskets(
    counts: Counts, column: Categories, rng: np.random.Generator
) -> tuple[ColumnFacts, ColumnArrays]:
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
    has_signal = (
        significance.is_beyond_chance(z, len(counts.rows))
        and size >= significance.LEAST_GAPS["log"]
    )
    facts = ColumnFacts(
        is_readable=has_signal,
        signal="none" if not has_signal else "strong" if z >= BEYOND_DOUBT else "weak",
        signal_z=z,
        size=size,
        replication={DEFAULT_VIEW: replication(vectors, halves, placed)},
        n_axes=vectors.shape[1],
        n_partners=pair_tests.N_PARTNERS,
        **counts.nesting(column.name),
    )
    partner_codes, partner_baskets = partners.result()
    return facts, ColumnArrays(
        **counts.arrays(column.name),
        vectors=vectors,
        noise=(halves[1] - halves[0]) / 2,
        baskets=in_all,
        baskets_with_others=with_others,
        partners=partner_codes,
        partner_baskets=partner_baskets,
    )


def _notes(source: TrainingTable, roles: CooccurrenceRoles, counts: Counts) -> Iterator[RunNote]:
    yield from decision_notes(roles)
    yield from source.left_out_notes()
    if n := source.n_rows - counts.n_rows:
        text = f"Left out {counted(n, 'row')} with no {quoted(str(roles.basket or roles.weight))}."
        yield RunNote(text=text, for_others=text)
    for column in counts.encoder.categorical:
        if text := column.pooling_note:
            yield RunNote(text=text, for_others=text, columns=(column.name,))


def train_cooccurrence_run(
    source: TrainingTable,
    roles: CooccurrenceRoles,
    settings: Settings,
    listener: Listener = ignore_progress,
) -> StoredRun:
    started, rng = time.monotonic(), np.random.default_rng(settings.seed)
    listener(Progress("Counting categories", 0.0))
    encoder = _fit_encoder(source, roles)
    counts = Counts(encoder, source.sample, roles.basket)
    for batch in _batches(source, roles):
        listener(Progress("Counting rows", 0.2))
        counts.add(batch)
    columns: list[ColumnFacts] = []
    arrays: dict[str, np.ndarray] = {}
    for index, column in enumerate(encoder.categorical):
        listener(Progress("Working out the maps", 0.4 + 0.6 * index / len(encoder.categorical)))
        facts, column_arrays = (
            _by_baskets(counts, column, rng) if roles.basket else _by_rows(counts, column)
        )
        columns.append(facts)
        arrays |= column_arrays.to_stored(index)
    manifest = Manifest(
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
    run = StoredRun(manifest, manifest.completed(arrays), Annotations(lookups=lookups))
    return finished(run, source, roles.weights)
