"""The significance test that every claim about a table must pass.

Among a thousand gaps, one will be wide by chance. So a claim passes only if chance would give one
as strong less than once in a hundred times, among all the comparisons that were made to pick it
(the Bonferroni correction). It must also be large enough to matter, hold for most of the categories
that it names, and rest on no rare level. docs/method.md says which tests use this.
"""

import math

from scipy.special import fdtrc, gammaln, log_ndtr, ndtri, stdtr, stdtrit

from embedder.stats.links import Link

# The family-wise error rate.
FALSE_CLAIMS = 0.01
# A 95% confidence interval reaches this many standard errors to each side.
INTERVAL = 1.96
# A claim must hold for this share of the categories that it names.
MIN_SHARE_OF_CATEGORIES = 2 / 3
FEWEST_ROWS = 10
# With more degrees of freedom, t is as good as normal.
_ENDLESS = 10_000

# The least gap that matters is a tenth of a standard deviation, 5%, or an odds ratio of 1.2.
LEAST_GAPS: dict[Link, float] = {"identity": 0.1, "log": 0.05, "logit": 0.18}


def is_beyond_chance(z: float, *n_looked_at: float, log_n_sets: float = 0.0) -> bool:
    """Whether P(Z > z) × the number of comparisons is below `FALSE_CLAIMS`.

    `z` is an estimate divided by its standard error. The number of comparisons is the product of
    `n_looked_at`. `log_n_sets` is the log of a further factor that is too large for a float.
    """
    log_n = sum(math.log(max(1, n)) for n in n_looked_at) + log_n_sets
    return bool(log_ndtr(-z) + log_n < math.log(FALSE_CLAIMS))


def odds_matter(share: float, other: float) -> bool:
    """Whether the odds of one share exceed those of another by enough to mention."""
    least_ratio = math.exp(LEAST_GAPS["logit"])
    return share > other and share * (1 - other) >= least_ratio * other * (1 - share)


def least_z(n_looked_at: float) -> float:
    """Return the critical z of `is_beyond_chance` for this many comparisons."""
    return float(-ndtri(FALSE_CLAIMS / max(1, n_looked_at)))


def log_n_sets(n: int, n_chosen: int) -> float:
    """Return the log of the binomial coefficient: the ways to choose `n_chosen` from `n`."""
    return float(gammaln(n + 1) - gammaln(n_chosen + 1) - gammaln(n - n_chosen + 1))


def z_of_t(t: float, freedom: float | None) -> float:
    """Return the z-score with the same tail probability as Student's t. None is endless freedom."""
    if freedom is None or freedom > _ENDLESS:
        return t
    return math.copysign(min(abs(t), -ndtri(stdtr(freedom, -abs(t)))), t) if freedom >= 1 else 0.0


def z_of_wald(statistic: float, n_terms: float, freedom: float) -> float:
    """Return the z-score of a Wald statistic whose variance was estimated, by the F test."""
    z = z_of_chi_squared(statistic, n_terms)
    if z <= 0 or freedom < 1:
        return min(z, 0.0)
    return float(min(z, -ndtri(fdtrc(n_terms, freedom, statistic / n_terms))))


def interval(freedom: float | None) -> float:
    """Return how many standard errors a 95% confidence interval reaches to each side."""
    return INTERVAL if freedom is None else float(stdtrit(max(freedom, 1), 0.975))


def z_of_chi_squared(statistic: float, freedom: float) -> float:
    """Return the z-score with the same tail probability as χ² (Wilson and Hilferty 1931)."""
    if freedom <= 0 or not statistic > 0:
        return 0.0
    variance = 2 / (9 * freedom)
    return float(((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance))
