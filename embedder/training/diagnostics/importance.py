"""Tests whether each column is associated with the target, and whether it adds to the others.

For the second, the column is shuffled among held-out rows, to see whether the loss rises. A plain
shuffle makes rows that cannot exist, on which a network does badly whether or not the column
matters. So rows trade values only with rows that are alike in the column's closest relatives
(conditional permutation, Strobl et al. 2008).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, ndtri

from embedder.network.specification import Rows
from embedder.runs.facts import BEYOND_DOUBT, Signal
from embedder.stats import effect_size
from embedder.training.diagnostics.dependence import Dependence
from embedder.training.diagnostics.sample import DiagnosticSample, positions
from embedder.training.scoring import z_of_gain, z_of_likelihoods
from embedder.training.threads import in_threads

# This z-score is high because many columns are tested at once.
BEYOND_CHANCE = 3.0
STRONG_SHARE = 0.05
SHUFFLED_ROWS = 10_000
MAX_BLOCK = 8
# Rows that trade a value should be near in the number that it follows, so those blocks are short.
NEAR_BLOCK = 3
MAX_STRATA = 3
# The usual row needs so many others in its stratum; far more, if it must find near ones there.
MIN_STRATUM, MIN_SORTED_STRATUM = 8, 64
RARE_CLASS_ROWS = 100
ASSOCIATION_ROWS = 50_000
N_PERMUTATIONS = 60

# For each column with clusters, their design effect and its degrees of freedom.
DesignEffects = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Strength:
    """The result of a test: the effect's size as a `share` of the loss, and its z-score."""

    share: float = 0.0
    z: float = 0.0
    # A test that was corrected for the number of columns needs no further threshold.
    has_passed: bool = False

    @property
    def is_significant(self) -> bool:
        return self.has_passed or self.z >= BEYOND_CHANCE

    def strength(self, ratio: float) -> Signal:
        """Return the result in a word, given the `ratio` of the highest figure to the lowest."""
        if not self.is_significant:
            return "none"
        is_sizeable = self.share >= STRONG_SHARE or ratio >= effect_size.MODERATE
        return "strong" if self.z >= BEYOND_DOUBT and is_sizeable else "weak"


def associations(sample: DiagnosticSample, design_effects: DesignEffects) -> dict[str, Strength]:
    """Return how strongly each input, taken alone, is associated with the target.

    A target that is fitted in logs is tried in its own units too, since a reader will check the
    plain means.
    """
    scaled = sample.rows.target[:ASSOCIATION_ROWS]
    by_scale = [_explained_alone(sample, scaled, design_effects)]
    if sample.family.log and sample.family.is_typical:
        amounts = sample.family.in_units(scaled)
        by_scale.append(
            _explained_alone(
                sample, (amounts - amounts.mean()) / (amounts.std() or 1), design_effects
            )
        )
    return {
        name: next(
            (each[name] for each in by_scale if each[name].is_significant), by_scale[0][name]
        )
        for name in sample.names
    }


def _explained_alone(
    sample: DiagnosticSample, target: np.ndarray, design_effects: DesignEffects
) -> dict[str, Strength]:
    """Return the share of the deviance that each column explains, by a permutation test.

    Rare categories and rare classes put the usual F and chi-squared tests far out. So a scaled
    chi-squared is fitted to what shuffled targets give (Satterthwaite's approximation): with their
    mean m and variance v, it has 2m² / v degrees of freedom and the scale v / 2m. Clusters
    multiply that scale by their design effect.
    """
    rng, family = np.random.default_rng(0), sample.family
    values, weights = target.astype(np.float64), sample.row_weights[: len(target)]
    orders = [rng.permutation(len(target)) for _ in range(N_PERMUTATIONS)]
    draws = [(values, weights), *((values[order], weights[order]) for order in orders)]
    whole = family.explained(np.arange(len(target)), values, weights)

    def test(index: int) -> Strength:
        codes = sample.bins[sample.names[index]][: len(target)].astype(np.int64)
        observed, *by_chance = (family.explained(codes, *draw) for draw in draws)
        mean, variance = np.mean(by_chance), np.var(by_chance, ddof=1)
        if min(mean, variance, whole - mean) <= 1e-9:
            return Strength()
        factor, freedom = design_effects.get(sample.names[index], (1.0, None))
        n_terms, ratio = 2 * mean**2 / variance, max(0, observed) / mean / factor
        p = (
            chdtrc(n_terms, n_terms * ratio)
            if freedom is None
            else fdtrc(n_terms, max(freedom, 1), ratio)
        )
        share = (observed - factor * mean) / (whole - mean)
        return Strength(float(share), float(np.clip(-ndtri(p), -9, 30)))

    return dict(zip(sample.names, in_threads(test, range(len(sample.names))), strict=True))


@dataclass(frozen=True)
class Shuffle:
    """The `moved` columns are permuted together, among rows that are alike in those `given`."""

    moved: tuple[str, ...]
    given: tuple[str, ...]


def _blocks(
    sample: DiagnosticSample,
    by_column: dict[str, np.ndarray],
    shuffle: Shuffle,
    size: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return an order that puts alike rows together, and each row's block start and length."""
    bins, name = sample.binned(by_column), shuffle.moved[0]
    n_rows = len(by_column[name])
    strata, near, kept = np.zeros(n_rows, np.int64), None, list[str]()
    for other in shuffle.given:
        if near is None and other not in sample.categorical and other not in shuffle.moved:
            near = by_column[other]
            continue
        finer = pd.factorize(strata * sample.sizes[other] + bins[other])[0]
        usual = np.median(np.bincount(finer)[finer])
        if other in shuffle.moved:
            # A store's attributes must not, between them, pin the store down.
            pairs = pd.factorize(finer * sample.sizes[name] + bins[name])[0]
            pinned = np.mean(np.bincount(pairs)[pairs] / np.bincount(finer)[finer]) > 0.6
            has_room = not pinned and usual >= MIN_STRATUM and other in sample.categorical
        else:
            is_first = not kept and near is None
            has_room = is_first or usual >= (MIN_STRATUM if near is None else MIN_SORTED_STRATUM)
        if has_room and len(kept) < MAX_STRATA:
            strata, kept = finer, [*kept, other]
    order = np.lexsort((rng.random(n_rows), *([] if near is None else [near]), strata))
    size = size if near is None else min(size, NEAR_BLOCK)
    places, ranked = np.arange(n_rows), strata[order]
    first, last = np.searchsorted(ranked, ranked), np.searchsorted(ranked, ranked, "right")
    starts = places - (places - first) % size
    return order, starts, np.minimum(size, last - starts)


def _permutation_importance(
    sample: DiagnosticSample,
    held_out: list[Rows],
    shuffles: list[Shuffle],
    seed: int,
    clusters: np.ndarray | None,
) -> list[Strength]:
    """Return the rise in held-out deviance under each shuffle, and its z-score.

    Each row takes in turn the values of the others in its block. If the column adds nothing, a
    row's own value is exchangeable with those, so the loss is the same on average. That holds only
    among the rows that one member left out.
    """
    weights, family = sample.weights, sample.family
    classes = np.concatenate([rows.target for rows in held_out])
    is_rare = family.is_share and np.unique(classes, return_counts=True)[1].min() < RARE_CLASS_ROWS

    def shuffle_each(member: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, rng = held_out[member], np.random.default_rng([seed, member])
        kernel, by_column = weights.kernels[0][member], positions(sample.encoder, rows)
        inputs = weights.inputs(member, rows.codes, rows.numbers)
        sums = inputs @ kernel + weights.biases[0][member]
        before = family.deviance(weights.finish(member, sums.copy()), rows.target)
        size = MAX_BLOCK if is_rare else int(np.clip(1 + SHUFFLED_ROWS // len(rows), 2, MAX_BLOCK))
        rises, ratios = (np.zeros((len(shuffles), len(rows))) for _ in range(2))
        for index, shuffle in enumerate(shuffles):
            order, starts, lengths = _blocks(sample, by_column, shuffle, size, rng)
            moved = sample.inputs_of(shuffle.moved)
            shifts = inputs[order][:, moved] @ kernel[moved]
            rest, odds = sums[order] - shifts, np.ones(len(rows))
            for turn in range(1, lengths.max()):
                places = np.flatnonzero(lengths > turn)
                donors = starts[places] + (places - starts[places] + turn) % lengths[places]
                outputs = weights.finish(member, rest[places] + shifts[donors])
                recipients = order[places]
                rise = family.deviance(outputs, rows.target[recipients]) - before[recipients]
                rises[index, recipients] += rise / (lengths[places] - 1)
                odds[places] += np.exp(-np.clip(rise, -30, 30))
            ratios[index] = np.log(lengths / odds)
        return before * rows.weight, rises * rows.weight, ratios

    results = in_threads(shuffle_each, range(sample.n_members))
    by_likelihood = family.is_share and clusters is None
    before, rises, ratios = map(np.hstack, zip(*results, strict=True))
    return [
        Strength(
            float(rise.mean() / max(before.mean(), 1e-12)),
            max(z_of_gain(rise, clusters), z_of_likelihoods(ratio) if by_likelihood else 0.0),
        )
        for rise, ratio in zip(rises, ratios, strict=True)
    ]


def signals(
    sample: DiagnosticSample,
    dependence: Dependence,
    held_out: list[Rows],
    seed: int,
    clusters: np.ndarray | None,
) -> dict[str, Strength]:
    """Return what each input adds to the others. Twin columns share one test.

    `clusters` are those of the members' held-out rows, one member after another.
    """

    def tested(shuffles: dict[str, Shuffle]) -> dict[str, Strength]:
        strengths = (
            _permutation_importance(sample, held_out, list(shuffles.values()), seed, clusters)
            if shuffles
            else []
        )
        return dict(zip(shuffles, strengths, strict=True))

    def usual(name: str, along: tuple[str, ...] = ()) -> Shuffle:
        moved = (name, *dependence.determines[name], *along)
        return Shuffle(moved, tuple(o for o in dependence.relatives(name) if o not in along))

    first_name = {n: min([n, *dependence.twins(n)], key=sample.names.index) for n in sample.names}
    owners = {name: dependence.owners(name) for name in first_name.values()}
    strengths = tested({name: usual(name) for name in owners if not owners[name]})
    # A column that another determines adds nothing, unless it is all that the other has to say.
    strengths |= tested(
        {
            name: usual(name, finer)
            for name, finer in owners.items()
            if finer
            and not any(strengths.get(first_name[o], Strength()).is_significant for o in finer)
        }
    )
    return {name: strengths.get(first, Strength()) for name, first in first_name.items()}
