"""A generated table of store sales whose true similarities are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

WEEKDAYS = np.array("Mon Tue Wed Thu Fri Sat Sun".split())  # noqa: SIM905
MONTHS = np.array("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split())  # noqa: SIM905

# Each kind of store: the change in log sales at weekends, and under a promotion.
KINDS = {
    "office": (-0.4, 0.1),
    "commuter": (-0.4, 0.5),
    "leisure": (0.4, 0.1),
    "outlet": (0.4, 0.5),
}
LEVEL_SPREAD = 0.35
NOISE = 0.2
PROMOTION_SHARE = 0.4


@dataclass(frozen=True)
class Planted:
    """`truth` has a row per store; its distances are those of the noiseless log sales (RMS)."""

    table: pd.DataFrame
    truth: pd.DataFrame
    kinds: pd.DataFrame


def generate(
    *, n_rows: int = 60_000, n_stores: int = 300, n_chance: int = 40, seed: int = 0
) -> Planted:
    rng = np.random.default_rng(seed)
    names = np.array([f"S{number:03d}" for number in range(1, n_stores + 1)])
    level = rng.normal(0, LEVEL_SPREAD, n_stores)
    kind = rng.integers(len(KINDS), size=n_stores)
    weekend_lift, promotion_lift = np.array(list(KINDS.values()))[kind].T
    frequency = rng.lognormal(0, 1, n_stores)

    store = rng.choice(n_stores, n_rows, p=frequency / frequency.sum())
    weekday = rng.integers(7, size=n_rows)
    month = rng.integers(12, size=n_rows)
    promotion = rng.random(n_rows) < PROMOTION_SHARE
    log_sales = (
        7
        + level[store]
        + weekend_lift[store] * (weekday >= 5)
        + promotion_lift[store] * promotion
        + 0.2 * np.cos(2 * np.pi * (month - 11) / 12)
        + rng.normal(0, NOISE, n_rows)
    )
    table = pd.DataFrame(
        {
            "store": names[store],
            "weekday": WEEKDAYS[weekday],
            "month": MONTHS[month],
            "promotion": np.where(promotion, "yes", "no"),
            "lottery": [f"L{number:02d}" for number in rng.integers(n_chance, size=n_rows) + 1],
            "sales": np.exp(log_sales).round().astype(int),
        }
    )
    situations = [
        np.sqrt(weekend_share * promotion_share)
        * (level + weekend_lift * weekend + promotion_lift * promoted)
        for weekend, weekend_share in enumerate((5 / 7, 2 / 7))
        for promoted, promotion_share in enumerate((1 - PROMOTION_SHARE, PROMOTION_SHARE))
    ]
    return Planted(
        table=table,
        truth=pd.DataFrame(np.column_stack(situations), index=names),
        kinds=pd.DataFrame({"store": names, "kind": np.array(list(KINDS))[kind]}),
    )
