"""The one standard of evidence that every claim about a table must meet.

Whoever looks at a thousand gaps will find a wide one. So a claim passes only if chance would give
one as strong, among all that were looked at to pick it, less than once in a hundred times
(Bonferroni's bound). It must also be large enough to matter, hold for most of the categories that
it names, and rest on no rare level. docs/method.md says which tests lead here.
"""

import math

from scipy.special import gammaln, log_ndtr, ndtri

from embedder.stats.links import Link

FALSE_CLAIMS = 0.01
# Standard errors to each side of an interval that holds the truth 19 times in 20.
INTERVAL = 1.96
MOST_MEMBERS = 2 / 3
FEWEST_ROWS = 10

# The least gap that matters: a tenth of the target's standard deviation, 5%, or odds of 1.2.
LEAST_GAPS: dict[Link, float] = {"identity": 0.1, "log": 0.05, "logit": 0.18}


def is_beyond_chance(z: float, *n_looked_at: float, log_n_sets: float = 0.0) -> bool:
    """`z` is an estimate over its standard error. The counts are multiplied together, and
    `log_n_sets` is the log of one that is too large to write."""
    log_n = sum(math.log(max(1, n)) for n in n_looked_at) + log_n_sets
    return bool(log_ndtr(-z) + log_n < math.log(FALSE_CLAIMS))


def least_z(n_looked_at: float) -> float:
    """What `is_beyond_chance` asks of each of so many."""
    return float(-ndtri(FALSE_CLAIMS / max(1, n_looked_at)))


def log_n_sets(n: int, n_chosen: int) -> float:
    """The log of how many sets of that size there are, among n."""
    return float(gammaln(n + 1) - gammaln(n_chosen + 1) - gammaln(n - n_chosen + 1))


def z_of_chi_squared(statistic: float, freedom: float) -> float:
    """The normal deviate that is as unlikely (Wilson and Hilferty 1931)."""
    if freedom <= 0 or not statistic > 0:
        return 0.0
    variance = 2 / (9 * freedom)
    return float(((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance))
