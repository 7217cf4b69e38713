"""Prepares a table for the network: it holds rows out, counts categories, scales and encodes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from embedder.base.limits import MAX_CLASSES
from embedder.base.progress import Listener, Progress
from embedder.errors import EmbedderError
from embedder.network.encoding.categories import LabelCounter
from embedder.network.encoding.encoder import Encoder, categorical_inputs, default_width
from embedder.network.encoding.folds import (
    FINGERPRINTS,
    MAX_FINGERPRINTS,
    Folds,
    checksum,
    encoded_keys,
)
from embedder.network.encoding.numbers import NumberScale
from embedder.network.encoding.target import Target
from embedder.network.specification import HALF_BITS, Problem, Rows
from embedder.settings import Settings
from embedder.tables.reading import Table
from embedder.tables.roles import AnyRoles, Roles
from embedder.training import presets
from embedder.training.chunks import ChunkStore
from embedder.training.fingerprints import Fingerprints
from embedder.training.row_assignment import EVERYONE, RowAssignment, assign_rows
from embedder.training.table import TrainingTable

MAX_DIAGNOSTIC_ROWS = 500_000
# This is relative to the mean weight. Any less could round to zero in single precision.
LEAST_WEIGHT = 1e-12


@dataclass(frozen=True)
class Prepared:
    """A table that is ready to train on.

    `rows` and `values` are the encoded sample and its targets. `diagnostic_rows` numbers its
    distinct training rows, in random order. `chunks` hold the rows that train, and `aside` those
    that have a target but are held out.

    `counts`, `weights` and `means` are by column and category. They cover both kinds of rows, so
    that they agree with a plain group-by. Those weights are in the table's units, and the rows'
    weights are multiples of `mean_weight`.
    """

    encoder: Encoder
    problem: Problem
    chunks: ChunkStore
    aside: ChunkStore
    plan: RowAssignment
    rows: Rows
    values: np.ndarray
    diagnostic_rows: np.ndarray
    counts: list[np.ndarray]
    weights: list[np.ndarray]
    means: list[np.ndarray]
    mean_weight: float
    n_without_weight: int
    n_without_target: int
    n_outliers: int
    folds: Folds
    fingerprints: dict[str, np.ndarray]

    @property
    def n_left_out(self) -> int:
        return self.n_without_weight + self.n_without_target + self.n_outliers

    def all_rows(self) -> Iterator[Rows]:
        yield from self.chunks
        yield from self.aside

    def problem_with_halves(self) -> Problem:
        """Return the problem with two more networks, which each train on half of the rows.

        Each is validated on rows of the other.
        """
        n_rows, rows = len(self.plan.scored[0]), self.rows[self.diagnostic_rows]
        halves = tuple(rows[rows.open_to(bit)[:n_rows]] for bit in reversed(HALF_BITS))
        return replace(self.problem, halves=halves)

    def close(self) -> None:
        self.chunks.close()
        self.aside.close()


def label_counters(sample: Table, roles: AnyRoles) -> list[LabelCounter]:
    """Return an empty counter for each column to embed, the parts of dates included."""
    inputs = categorical_inputs(sample, roles)
    if not inputs:
        raise EmbedderError(
            "Every row has the same date, so there is nothing to embed. Tag a categorical column."
        )
    return [
        LabelCounter(name, source, part, sample.keeps_case(source), sample.keeps_zeros(source))
        for name, (source, part) in inputs.items()
    ]


def fit_encoder(
    source: TrainingTable, roles: Roles, settings: Settings, plan: RowAssignment, listener: Listener
) -> Encoder:
    """Learn the categories, the numbers' scales and the target's scale from the training rows."""
    sample = source.sample
    tallies = label_counters(sample, roles)
    classes = LabelCounter(
        roles.target,
        roles.target,
        None,
        sample.keeps_case(roles.target),
        sample.keeps_zeros(roles.target),
    )
    for start, batch in source.batches():
        listener(Progress("Counting categories", 0.0))
        training = plan.left_out_of(batch, start, source) != EVERYONE
        for tally in tallies:
            tally.add(batch, training)
        if roles.task != "regression":
            classes.add(batch, plan.counts(batch))
    training = plan.left_out != EVERYONE
    if roles.task == "regression":
        target = Target.for_numbers(sample, training, roles, settings)
    else:
        labels, most = classes.categories(), 2 if roles.task == "binary" else MAX_CLASSES
        if len(labels) > most:
            raise EmbedderError(
                f"The target '{roles.target}' has {len(labels):,} classes, and a {roles.task} task "
                f"takes at most {most}. Choose another task, or merge the rare classes."
            )
        target = Target.for_classes(roles, labels, sample.head(1000)[roles.target])
    return Encoder(
        categorical=tuple(tally.categories() for tally in tallies),
        numeric=tuple(NumberScale.fit(n, sample.numbers(n)[training]) for n in roles.numeric),
        target=target,
    )


def encode(
    encoder: Encoder, table: Table, plan: RowAssignment, left_out: np.ndarray, mean_weight: float
) -> tuple[Rows, np.ndarray]:
    """Return a batch as the network's rows, and its targets, NaN where a row does not count."""
    values = np.where(plan.counts(table), encoder.target.read(table), np.nan)
    scaled = np.clip(encoder.target.scaled(values), -1e6, 1e6).astype(np.float32)
    weights = np.maximum(plan.roles.weights(table) / mean_weight, LEAST_WEIGHT).astype(np.float32)
    return Rows(
        encoder.codes(table, exact=True), encoder.numbers(table), scaled, left_out, weights
    ), values


def target_sums(
    target: Target, codes: np.ndarray, values: np.ndarray, weights: np.ndarray, n: int
) -> np.ndarray:
    """Return each category's weighted total of the target, or of each class: (n, n_outputs)."""
    if target.n_outputs == 1:
        return np.bincount(codes, weights * values, n)[:, None]
    cells = codes.astype(np.int64) * target.n_outputs + values.astype(np.int64)
    return np.bincount(cells, weights, n * target.n_outputs).reshape(n, -1)


def widths_for(encoder: Encoder, settings: Settings) -> tuple[int, ...]:
    """Return each column's embedding width: the user's, or else the default for its size."""
    names = [column.name for column in encoder.categorical]
    for name in settings.widths:
        if name not in names and name not in encoder.sources:
            raise EmbedderError(
                f"A width is given for '{name}', which is not embedded. The embedded columns "
                f"are: {', '.join(names)}."
            )
    return tuple(
        settings.widths.get(c.name, settings.widths.get(c.source, default_width(len(c))))
        for c in encoder.categorical
    )


def prepare(
    source: TrainingTable, roles: Roles, settings: Settings, listener: Listener
) -> Prepared:
    """Hold rows out, fit the encoder, and encode every batch. The caller closes the result."""
    plan = assign_rows(source, roles, settings)
    encoder = fit_encoder(source, roles, settings, plan, listener)
    target, sizes = encoder.target, [len(column) for column in encoder.categorical]
    net = presets.architecture_for(
        settings, target, widths_for(encoder, settings), encoder.n_numbers
    )
    mean_weight = float(roles.weights(source.sample)[plan.left_out != EVERYONE].mean())
    sample = encode(encoder, source.sample, plan, plan.left_out, mean_weight)
    n_cells, on_disk = len(sizes) + encoder.n_numbers, source.path is not None
    chunks, aside = (
        ChunkStore(source.n_rows, n_cells, on_disk=on_disk, seed=settings.seed) for _ in range(2)
    )
    # The last place is for labels that only held-out rows have.
    trained, counts, weights = ([np.zeros(n + 1) for n in sizes] for _ in range(3))
    sums = [np.zeros((n + 1, target.n_outputs)) for n in sizes]
    class_rows = np.zeros(len(target.class_labels), int)
    sample_counts = [
        np.bincount(sample[0].codes[:, i], minlength=n + 1) for i, n in enumerate(sizes)
    ]
    gathered = Fingerprints(sample_counts, plan.folds.bits, MAX_FINGERPRINTS)
    n_left_out = n_outliers = n_without_weight = total = 0
    for start, batch in source.batches():
        listener(Progress("Encoding rows", 0.0))
        left_out = plan.left_out_of(batch, start, source)
        total += checksum(batch, roles, start)
        is_sample = batch is source.sample
        rows, values = sample if is_sample else encode(encoder, batch, plan, left_out, mean_weight)
        known, trains = ~np.isnan(values), left_out != EVERYONE
        n_left_out += int(np.sum(~known))
        row_weights = roles.weights(batch)
        n_without_weight += int(np.isnan(row_weights).sum())
        if roles.task == "regression":
            n_outliers += int(
                plan.bounds.excludes(roles.target_numbers(batch))[row_weights > 0].sum()
            )
        else:
            class_rows += np.bincount(values[known].astype(int), minlength=len(class_rows))
        keys = encoded_keys(batch, encoder, rows.codes)
        gathered.add(keys[known], rows.codes[known], left_out[known])
        chunks.add(rows[trains])
        aside.add(rows[known & ~trains])
        for index, n in enumerate(sizes):
            codes = rows.codes[:, index]
            trained[index] += np.bincount(codes[trains], minlength=n + 1)
            counts[index] += np.bincount(codes[known], minlength=n + 1)
            weights[index] += np.bincount(codes[known], row_weights[known], n + 1)
            sums[index] += target_sums(
                target, codes[known], values[known], row_weights[known], n + 1
            )
    of_all_rows: dict[str, object] = {"class_rows": tuple(class_rows.tolist())}
    if target.family.has_log_link and sums[0].any():
        of_all_rows["overall"] = float(sums[0].sum() / weights[0].sum())
    encoder = encoder.model_copy(update={"target": target.model_copy(update=of_all_rows)})
    rows, values = sample
    # The draw ignores the seed, so that a retrain is diagnosed on the same rows.
    diagnostic_rows = np.random.default_rng(0).permutation(len(rows))
    diagnostic_rows = diagnostic_rows[
        (plan.distinct & (plan.left_out != EVERYONE))[diagnostic_rows]
    ][:MAX_DIAGNOSTIC_ROWS]
    # Rows of a later year are scored as they would be predicted.
    as_new_rows = encoder.codes(source.sample) if plan.split else rows.codes
    problem = Problem(
        net,
        target.family,
        presets.recipe_for(settings, sum(chunks.sizes), sum(sizes)),
        tuple(count[:-1] for count in trained),
        tuple(replace(rows[scored], codes=as_new_rows[scored]) for scored in plan.scored),
        target.family.first_outputs(rows.target[diagnostic_rows], rows.weight[diagnostic_rows]),
        settings.seed,
    )
    fingerprints, fingerprinted_rows = gathered.to_stored()
    return Prepared(
        encoder=encoder,
        problem=problem,
        chunks=chunks,
        aside=aside,
        plan=plan,
        rows=rows,
        values=values,
        diagnostic_rows=diagnostic_rows,
        counts=[count[:-1] for count in counts],
        weights=[weight[:-1] for weight in weights],
        means=[total[:-1] / weight[:-1, None] for total, weight in zip(sums, weights, strict=True)],
        mean_weight=mean_weight,
        n_without_weight=n_without_weight,
        n_without_target=n_left_out - n_outliers - n_without_weight,
        n_outliers=n_outliers,
        folds=Folds(
            n=len(plan.folds.bits),
            by_inputs=plan.folds.by_inputs,
            n_rows=source.n_rows,
            checksum=total,
            n_fingerprints=len(fingerprints.get(FINGERPRINTS, ())),
            fingerprinted_rows=fingerprinted_rows,
        ),
        fingerprints=fingerprints,
    )
