"""Everything that happens before the network: holding out, counting, scaling and encoding."""

from dataclasses import dataclass

import numpy as np

from embedder.encoding.categories import Tally
from embedder.encoding.encoder import Encoder, categorical_inputs, default_width
from embedder.encoding.numbers import NumberScale
from embedder.encoding.target import Target
from embedder.errors import EmbedderError
from embedder.limits import MAX_CLASSES, MIN_ROWS
from embedder.network.spec import Problem, Rows
from embedder.progress import Listener, Progress
from embedder.reading import Table
from embedder.roles import Roles
from embedder.settings import Settings
from embedder.training import holdout, presets
from embedder.training.chunks import ChunkStore
from embedder.training.table import TrainingTable

MAX_STUDIED_ROWS = 500_000
EVERYONE = np.uint16(0xFFFF)


@dataclass(frozen=True)
class Plan:
    """Who leaves out which rows. Row numbers are those of the source's sample.

    `random` rows test each column's signal. `scored` rows stop the training and give the score:
    the same rows, unless there is a split by time or group.
    """

    random: list[np.ndarray]
    scored: list[np.ndarray]
    split: holdout.Split | None
    left_out: np.ndarray


@dataclass(frozen=True)
class Prepared:
    """`rows` and `values` are the sample, encoded; `studied` numbers its training rows."""

    encoder: Encoder
    problem: Problem
    chunks: ChunkStore
    plan: Plan
    rows: Rows
    values: np.ndarray
    studied: np.ndarray
    means: list[np.ndarray]
    n_without_target: int


def has_target(table: Table, roles: Roles) -> np.ndarray:
    if roles.task == "regression":
        return np.isfinite(table.numbers(roles.target))
    return np.asarray(table.labels(roles.target).codes >= 0)


def make_plan(source: TrainingTable, roles: Roles, settings: Settings) -> Plan:
    rng, sample = np.random.default_rng(settings.seed), source.sample
    n_members = presets.n_members(settings)
    usable = has_target(sample, roles)
    if usable.sum() < MIN_ROWS:
        raise EmbedderError(
            f"Training needs at least {MIN_ROWS} rows with a value in '{roles.target}', and this "
            f"table has {usable.sum()}. Add more rows; useful maps take a few hundred."
        )
    split, scored = None, None
    if settings.split_by:
        key = holdout.SplitKey.of(sample, roles, settings.split_by)
        share = min(holdout.SHARE, max(0.02, holdout.MAX_ROWS / source.n_rows))
        with_target = sample if usable.all() else sample.take(np.flatnonzero(usable))
        split = holdout.Split.choose(with_target, key, share, rng)
        held = split.holds(sample)
        scored = [np.sort(rng.permutation(np.flatnonzero(usable & held))[: holdout.MAX_ROWS])]
        usable = usable & ~held
        if usable.sum() < MIN_ROWS // 2:
            raise key.refusal()
    random = holdout.random_slices(np.flatnonzero(usable), n_members, rng)
    left_out = np.zeros(len(sample), np.uint16)
    for member, rows in enumerate(random):
        left_out[rows] |= 1 << member
    left_out[~usable | (left_out == 2**n_members - 1)] = EVERYONE
    return Plan(random, scored * n_members if scored else random, split, left_out)


def left_out_of(
    batch: Table, start: int, source: TrainingTable, roles: Roles, plan: Plan
) -> np.ndarray:
    left_out = np.where(has_target(batch, roles), np.uint16(0), EVERYONE)
    if plan.split:
        left_out[plan.split.holds(batch)] = EVERYONE
    sampled = slice(*np.searchsorted(source.positions, [start, start + len(batch)]))
    left_out[source.positions[sampled] - start] = plan.left_out[sampled]
    return left_out


def fit_encoder(
    source: TrainingTable, roles: Roles, settings: Settings, plan: Plan, listener: Listener
) -> Encoder:
    sample, keep_case = source.sample, source.sample.options.keep_case
    inputs = categorical_inputs(sample, roles)
    if not inputs:
        raise EmbedderError(
            "Every row has the same date, so there is nothing to embed. Tag a categorical column."
        )
    tallies = [Tally(name, *origin, keep_case) for name, origin in inputs.items()]
    classes = Tally(roles.target, roles.target, None, keep_case)
    for start, batch in source.batches():
        listener(Progress("Counting categories", 0.0))
        training = left_out_of(batch, start, source, roles, plan) != EVERYONE
        for tally in tallies:
            tally.add(batch, training)
        if roles.task != "regression":
            classes.add(batch, has_target(batch, roles))
    training = plan.left_out != EVERYONE
    if roles.task == "regression":
        target = Target.for_numbers(roles.target, sample.numbers(roles.target)[training], settings)
    else:
        found, most = classes.categories(), 2 if roles.task == "binary" else MAX_CLASSES
        if len(found) > most:
            raise EmbedderError(
                f"The target '{roles.target}' has {len(found):,} classes, and a {roles.task} task "
                f"takes at most {most}. Choose another task, or merge the rare classes."
            )
        target = Target.for_classes(roles.task, found, sample.head(1000)[roles.target])
    return Encoder(
        categorical=tuple(tally.categories() for tally in tallies),
        numeric=tuple(NumberScale.fit(n, sample.numbers(n)[training]) for n in roles.numeric),
        target=target,
    )


def encode(encoder: Encoder, table: Table, left_out: np.ndarray) -> tuple[Rows, np.ndarray]:
    values = encoder.target.read(table)
    scaled = np.clip(encoder.target.scale(values), -1e6, 1e6).astype(np.float32)
    return Rows(encoder.codes(table), encoder.numbers(table), scaled, left_out), values


def target_sums(target: Target, codes: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    """(n, n_outputs): each category's total of the target, or its rows in each class."""
    if target.task != "multiclass":
        return np.bincount(codes, values, n)[:, None]
    cells = codes.astype(np.int64) * target.n_outputs + values.astype(np.int64)
    return np.bincount(cells, minlength=n * target.n_outputs).reshape(n, -1)


def widths_for(encoder: Encoder, settings: Settings) -> tuple[int, ...]:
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
    plan = make_plan(source, roles, settings)
    encoder = fit_encoder(source, roles, settings, plan, listener)
    target, sizes = encoder.target, [len(column) for column in encoder.categorical]
    net = presets.architecture_for(
        settings, target, widths_for(encoder, settings), encoder.n_numbers
    )
    sample = encode(encoder, source.sample, plan.left_out)
    chunks = ChunkStore(
        source.n_rows,
        len(sizes) + encoder.n_numbers,
        on_disk=source.path is not None,
        seed=settings.seed,
    )
    counts = [np.zeros(n) for n in sizes]
    sums = [np.zeros((n, target.n_outputs)) for n in sizes]
    n_without_target = 0
    for start, batch in source.batches():
        listener(Progress("Encoding rows", 0.0))
        left_out = left_out_of(batch, start, source, roles, plan)
        rows, values = sample if batch is source.sample else encode(encoder, batch, left_out)
        n_without_target += int(np.isnan(values).sum())
        rows, values = rows[left_out != EVERYONE], values[left_out != EVERYONE]
        chunks.add(rows)
        for at, n in enumerate(sizes):
            counts[at] += np.bincount(rows.codes[:, at], minlength=n)
            sums[at] += target_sums(target, rows.codes[:, at], values, n)
    rows, values = sample
    # The draw ignores the seed, so that a retrain studies its network on the same rows.
    studied = np.random.default_rng(0).permutation(len(rows))
    studied = studied[plan.left_out[studied] != EVERYONE][:MAX_STUDIED_ROWS]
    problem = Problem(
        net,
        presets.recipe_for(settings, sum(chunks.sizes), sum(sizes)),
        tuple(counts),
        tuple(rows[scored] for scored in plan.scored),
        presets.output_bias(target, values[studied]),
        settings.seed,
    )
    means = [total / count[:, None] for total, count in zip(sums, counts, strict=True)]
    return Prepared(encoder, problem, chunks, plan, rows, values, studied, means, n_without_target)
