"""A generalised linear model with main effects only, fitted to the rows without the network.

It is the yardstick for claims. Its coefficients say whether a column adds to the others, and what
it leaves unexplained in a pair's cells says whether the two interact. Each category has a
coefficient, and each number a linear spline. The fit is by iteratively reweighted least squares
(McCullagh and Nelder 1989), with a slight ridge, since nested columns leave it undetermined.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from embedder.network.encoding.encoder import Encoder
from embedder.network.specification import Rows
from embedder.stats import links, significance
from embedder.stats.links import Link
from embedder.training.diagnostics.sample import positions

MAX_ROWS = 250_000
# Solving takes time in the cube of this. Past it, the rarest categories get no coefficient.
MAX_COEFFICIENTS = 1_500
# Building the normal equations once costs the rows times the square of a row's terms.
MAX_PRODUCTS = 40_000_000
MIN_FITTED_ROWS = 20_000
MAX_KNOTS = 16
MAX_CLASSES = 8
MAX_STEPS = 10
# The fit stops at a step of this squared length, in standard errors.
TOLERANCE = 0.05
# The ridge's prior variance of a coefficient is wide enough to shrink next to nothing.
PRIOR_VARIANCE = 9.0
LEAST_RIDGE = 1e-5


@dataclass(frozen=True)
class Design:
    """The design matrix.

    `places[name]` are a column's terms, and `codes[name]` the categories that they stand for.
    """

    matrix: sparse.csr_array
    places: dict[str, np.ndarray]
    codes: dict[str, np.ndarray]


def _block(
    values: np.ndarray, rows: np.ndarray, terms: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return a sparse block in 32 bits, since a wide design is the largest thing in training."""
    places = rows.astype(np.int32), terms.astype(np.int32)
    return sparse.csr_array((values.astype(np.float32), places), shape)


def _indicators(codes: np.ndarray, kept: np.ndarray, n: int) -> sparse.csr_array:
    """Return one-hot columns for the `kept` categories."""
    term = np.full(n + 1, -1)
    term[kept] = np.arange(len(kept))
    rows = np.flatnonzero(term[codes] >= 0)
    return _block(np.ones(len(rows)), rows, term[codes[rows]], (len(codes), len(kept)))


def _linear_spline(values: np.ndarray, is_blank: np.ndarray, n_knots: int) -> sparse.csr_array:
    """Return hat functions with knots at quantiles, and a last term for blanks.

    Each row is shared between the two knots around it.
    """
    knots = np.unique(np.quantile(values, np.linspace(0, 1, n_knots)))
    place = np.where(is_blank, len(knots), np.interp(values, knots, np.arange(len(knots))))
    below, rows = place.astype(int), np.arange(len(values))
    shares = np.r_[1 - place + below, place - below]
    terms = np.r_[below, np.minimum(below + 1, len(knots))]
    line = _block(shares, np.r_[rows, rows], terms, (len(values), len(knots) + 1))
    line.eliminate_zeros()
    return line


def design_for(encoder: Encoder, rows: Rows) -> Design:
    """Build the design matrix: an intercept, splines for numbers and indicators for categories."""
    by_column, n_rows = positions(encoder, rows), len(rows)
    room = min(MAX_COEFFICIENTS, n_rows // 2)
    n_knots = min(MAX_KNOTS, round(n_rows ** (1 / 3) / 2), room // (3 * len(encoder.numeric) or 1))
    blocks = {
        name: _linear_spline(values, np.isinf(by_column[name]), max(2, n_knots))
        for name, values in encoder.standardised(rows.numbers).items()
    }
    counts = {c.name: np.bincount(by_column[c.name], minlength=len(c)) for c in encoder.categorical}
    every = np.sort(np.concatenate(list(counts.values())))[::-1]
    room = max(room // 2, room - sum(block.shape[1] for block in blocks.values()))
    too_few = every[room] if len(every) > room else 0
    codes = {name: np.flatnonzero(sizes > too_few) for name, sizes in counts.items()}
    blocks |= {n: _indicators(by_column[n], codes[n], len(sizes)) for n, sizes in counts.items()}
    ends = 1 + np.cumsum([block.shape[1] for block in blocks.values()])
    places = {
        name: np.arange(end - block.shape[1], end)
        for (name, block), end in zip(blocks.items(), ends, strict=True)
    }
    intercept = sparse.csr_array(np.ones((n_rows, 1), np.float32))
    return Design(sparse.hstack([intercept, *blocks.values()], format="csr"), places, codes)


@dataclass(frozen=True)
class Scale:
    """A link with its variance function. Under the log link, the variance is mean ** power."""

    link: Link
    power: float = 0.0

    def means(self, linear: np.ndarray) -> np.ndarray:
        return links.inverse_link(self.link, linear)

    def variance(self, means: np.ndarray) -> np.ndarray:
        return means**self.power if self.link == "log" else links.slope(self.link, means)

    def terms(
        self, values: np.ndarray, means: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's score and its information, whose ratio is its working residual.

        With the mean μ, its slope s under the link and its variance V, the score is w s (y - μ) / V
        and the information is w s² / V.
        """
        slope = links.slope(self.link, means)
        precision = weights * slope / self.variance(means)
        return precision * (values - means), precision * slope


@dataclass(frozen=True)
class FittedGLM:
    """The fit for one amount or one class. `values` and `means` are in `unit`s of the target.

    The first `n_fitted` rows made the coefficients. `products` is XᵀWX + ridge × I. Their
    covariance is its inverse times the dispersion, the factor on the scale's variance function.
    """

    scale: Scale
    unit: float
    values: np.ndarray
    means: np.ndarray
    n_fitted: int
    coefficients: np.ndarray
    products: np.ndarray
    ridge: float

    @property
    def link_unit(self) -> float:
        """What a step of 1 under the link is in the target's units. Ratios have no unit."""
        return self.unit if self.scale.link == "identity" else 1.0


def fit_irls(
    design: Design, amounts: np.ndarray, weights: np.ndarray, scale: Scale, n: int
) -> FittedGLM:
    """Fit the first `n` rows by Fisher scoring, with steps of (XᵀWX + λI)⁻¹ (Xᵀ scores - λβ)."""
    mean = float(np.average(amounts, weights=weights))
    spread = float(np.sqrt(np.average((amounts - mean) ** 2, weights=weights)))
    unit = {"identity": spread, "log": mean, "logit": 1.0}[scale.link] or 1.0
    values, matrix = amounts / unit, design.matrix[:n]
    start = links.apply_link(scale.link, np.array([mean / unit]))
    transposed, coefficients = matrix.T.tocsr(), np.zeros(matrix.shape[1])
    for number in range(MAX_STEPS):
        means = scale.means(start + matrix @ coefficients)
        scores, information = scale.terms(values[:n], means, weights[:n])
        dispersion = float(scores @ scores / information.sum())
        ridge = max(LEAST_RIDGE, min(1.0, dispersion) / PRIOR_VARIANCE)
        if number == 0 or scale.link != "identity":
            products = (transposed @ (matrix * information[:, None]).tocsr()).toarray()
        penalised = products + ridge * np.eye(len(products))
        factor = linalg.cho_factor(penalised, check_finite=False)
        gradient = transposed @ scores - ridge * coefficients
        step = linalg.cho_solve(factor, gradient, check_finite=False)
        # Far from the solution, a step under a log link can overshoot without bound.
        reach = np.inf if scale.link == "identity" else 1.5
        coefficients = coefficients + step.clip(-reach, reach)
        if step @ gradient < TOLERANCE * dispersion:
            break
    means = scale.means(start + design.matrix @ coefficients)
    return FittedGLM(scale, unit, values, means, n, coefficients, penalised, ridge)


def _is_clearly_better(other: FittedGLM, usual: FittedGLM, weights: np.ndarray) -> bool:
    """Compare two fits by a paired test of their squared errors.

    Each error is divided by the variance that both fits suggest.
    """
    means = other.means * other.unit / usual.unit
    lowest, highest = np.quantile(usual.means, [0.01, 0.99])
    variance = usual.scale.variance(((means + usual.means) / 2).clip(lowest, highest))
    gains = weights * ((usual.values - usual.means) ** 2 - (usual.values - means) ** 2) / variance
    return bool(gains.sum() > significance.INTERVAL * np.linalg.norm(gains))


@dataclass(frozen=True)
class MainEffects:
    """The linear model's `fits`, by output. Of many classes, only the commonest have one."""

    rows: Rows
    weights: np.ndarray
    design: Design
    fits: dict[int, FittedGLM]


def fit_main_effects(encoder: Encoder, rows: Rows) -> MainEffects:
    """Fit the main effects, on the scale that suits the rows.

    Effects that add up as amounts look like an interaction as ratios, and the reverse. So both
    scales are fitted, and the better is kept.
    """
    rows, family = rows[:MAX_ROWS], encoder.target.family
    design, weights = design_for(encoder, rows), rows.weight.astype(np.float64)
    amounts = family.in_units(family.observed(rows.target)).astype(np.float64)
    outputs = np.argsort(-amounts.sum(axis=0), kind="stable")[:MAX_CLASSES].tolist()
    per_row = (design.matrix.nnz / len(rows)) ** 2 * len(outputs)
    n_fitted = min(len(rows), max(MIN_FITTED_ROWS, int(MAX_PRODUCTS / per_row)))
    scales = [Scale("identity")]
    if family.is_share:
        scales.insert(0, Scale("logit"))
    elif amounts.min() >= 0 and amounts.any():
        is_count = (amounts == 0).mean() > 0.5
        scales.insert(0 if family.log else 1, Scale("log", 1.0 if is_count else 1.5))
    best, *others = (fit_irls(design, amounts[:, outputs[0]], weights, s, n_fitted) for s in scales)
    best = next((other for other in others if _is_clearly_better(other, best, weights)), best)
    fits = {o: fit_irls(design, amounts[:, o], weights, best.scale, n_fitted) for o in outputs[1:]}
    return MainEffects(rows, weights, design, {outputs[0]: best} | fits)
