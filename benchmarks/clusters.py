"""False findings where rows are not independent, and how often 95% ranges hold the truth.

The yardstick is a GLM from statsmodels with clustered errors. Name parts to run only those.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

import embedder
from benchmarks.printing import print_header, print_row
from benchmarks.runs import trained_run
from embedder.stats.significance import FALSE_CLAIMS

N_SEEDS = 20
ROWS_IN_A_CATEGORY = (8, 30, 200, 1_000)
N_CATEGORIES = 12


class Clustered(NamedTuple):
    """A table whose target is `y`. Its `facts` were drawn for each `cluster`, and only the first
    can have an effect."""

    frame: pd.DataFrame
    cluster: str
    facts: list[str]


def order_lines(seed: int, effect: float) -> Clustered:
    rng = np.random.default_rng(seed)
    orders = pd.DataFrame(
        {name: rng.choice(list("ABCD"), 500) for name in ("payment", "region", "channel")}
    )
    is_late = rng.random(500) < expit(-1 + 1.1 * effect * (orders["payment"] == "A"))
    orders = orders.assign(order_id=[f"O{n}" for n in range(500)], y=np.where(is_late, "yes", "no"))
    lines = orders.loc[orders.index.repeat(rng.integers(1, 24, 500))]
    lines = lines.assign(product=[f"P{n}" for n in rng.integers(30, size=len(lines))])
    return Clustered(lines, "order_id", ["payment", "region", "channel"])


def daily_shocks(seed: int, effect: float) -> Clustered:
    rng, dates = np.random.default_rng(seed), pd.date_range("2024", periods=180)
    luck = rng.normal(0, 15, 180) + 18 * effect * (dates.day_of_week == 5)
    sales = 200 + luck[:, None] + rng.normal(0, 30, 30) + rng.normal(0, 10, (180, 30))
    stores = [f"S{n}" for n in range(30)] * 180
    frame = pd.DataFrame({"date": dates.repeat(30), "store": stores, "y": sales.ravel()})
    return Clustered(frame, "date", ["date weekday", "date month"])


def _facts_about(name: str, n: int, n_rows: int, seed: int, effect: float) -> Clustered:
    rng = np.random.default_rng(seed)
    each = pd.DataFrame(
        {
            name: [f"N{number}" for number in range(n)],
            "kind": rng.choice(list("ABC"), n),
            "area": rng.choice(
                list("ABCDEFGH"), n, p=[0.3, 0.3, 0.2, 0.08, 0.04, 0.04, 0.02, 0.02]
            ),
            "y": rng.normal(200, 30, n),
        }
    )
    each["y"] += effect * 260 / np.sqrt(n) * (each["kind"] == "A")
    rows = each.loc[each.index.repeat(n_rows)]
    shifts = rng.choice(["early", "late", "night"], len(rows))
    rows = rows.assign(shift=shifts, y=rows["y"] + rng.normal(0, 10, len(rows)))
    return Clustered(rows, name, ["kind", "area"])


def store_facts(seed: int, effect: float) -> Clustered:
    return _facts_about("store", 60, 80, seed, effect)


def repeated_people(seed: int, effect: float) -> Clustered:
    return _facts_about("employee", 400, 8, seed, effect)


KINDS: tuple[Callable[[int, float], Clustered], ...] = (
    order_lines,
    daily_shocks,
    store_facts,
    repeated_people,
)


def said_of(table: Clustered, seed: int) -> dict[str, bool]:
    """For each fact, whether the run says that it matters or has a finding about it."""
    columns = trained_run(table.frame, "y", seed=seed).summary()["columns"]
    return {
        name: columns[name]["signal"] != "none" or bool(columns[name]["findings"])
        for name in table.facts
    }


def glm_finds(table: Clustered) -> bool:
    """Whether a GLM finds the first fact, at the same family-wise error rate."""
    frame = table.frame.reset_index(drop=True)
    if table.cluster == "date":
        dates = frame["date"].dt
        frame = frame.assign(**{"date weekday": dates.day_of_week, "date month": dates.month})
    is_class = not pd.api.types.is_numeric_dtype(frame["y"])
    frame["y"] = (frame["y"] == "yes") * 1 if is_class else frame["y"]
    terms = [f"C(Q('{name}'))" for name in table.facts]
    family = sm.families.Binomial() if is_class else sm.families.Gaussian()
    fit = smf.glm(f"y ~ {' + '.join(terms)}", frame, family=family).fit(
        cov_type="cluster", cov_kwds={"groups": pd.factorize(frame[table.cluster])[0]}, use_t=True
    )
    tested = np.eye(len(fit.params))[fit.params.index.str.startswith(terms[0])]
    return bool(fit.f_test(tested).pvalue < FALSE_CLAIMS / len(terms))


def findings() -> None:
    print_header(f"Seeds of {N_SEEDS}", "False finding", "Planted effect found", "By the GLM")
    for kind in KINDS:
        n_false = sum(any(said_of(kind(seed, 0), seed).values()) for seed in range(N_SEEDS))
        planted = [kind(seed, 1) for seed in range(N_SEEDS)]
        n_found = sum(said_of(table, seed)[table.facts[0]] for seed, table in enumerate(planted))
        print_row(kind.__name__.replace("_", " "), n_false, n_found, sum(map(glm_finds, planted)))


FAMILIES: dict[str, tuple[Any, Callable[[np.random.Generator, np.ndarray], np.ndarray], float]] = {
    "amounts": (sm.families.Gaussian(), lambda rng, mean: rng.normal(mean, 0.5), 10.0),
    "counts": (sm.families.Poisson(), lambda rng, mean: rng.poisson(mean), 1.0),
    "yes or no": (
        sm.families.Binomial(),
        lambda rng, mean: 1 * (rng.random(len(mean)) < mean),
        0.0,
    ),
}


def covered(name: str, n_rows: int, seed: int) -> tuple[np.ndarray, float]:
    """Which categories' ranges hold their true adjusted mean, and their width over the GLM's."""
    (family, draw, intercept), rng = FAMILIES[name], np.random.default_rng(seed)
    codes, effects = np.arange(N_CATEGORIES).repeat(n_rows), rng.normal(0, 0.4, N_CATEGORIES)
    size = rng.normal(0, 0.4, N_CATEGORIES)[codes] + rng.normal(size=len(codes))
    is_new = rng.random(len(codes)) < 0.5
    rest = intercept + 0.3 * size + 0.3 * is_new
    frame = pd.DataFrame({"group": [f"G{code:02d}" for code in codes], "size": size, "new": is_new})
    frame["y"] = draw(rng, family.link.inverse(effects[codes] + rest))
    truth = family.link.inverse(effects[:, None] + rest).mean(axis=1)
    task = "binary" if name == "yes or no" else "regression"
    ranges = trained_run(frame, "y", task=task, seed=seed).profile("group")
    fit = smf.glm("y ~ 0 + group + size + new", frame, family=family).fit()
    errors = []
    for code in range(N_CATEGORIES):
        design = fit.model.exog.copy()
        design[:, :N_CATEGORIES] = np.arange(N_CATEGORIES) == code
        gradient = family.link.inverse_deriv(design @ fit.params) @ design / len(design)
        errors.append(np.sqrt(gradient @ fit.cov_params() @ gradient))
    widths = (ranges["high"] - ranges["low"]) / (2 * 1.96 * np.array(errors))
    return ((ranges["low"] <= truth) & (truth <= ranges["high"])).to_numpy(), widths.median()


def ranges() -> None:
    print_header("Target", "Rows in a category", "Ranges that hold the truth", "Width over a GLM's")
    for name in FAMILIES:
        for n_rows in ROWS_IN_A_CATEGORY:
            holds, widths = zip(*(covered(name, n_rows, s) for s in range(N_SEEDS)), strict=True)
            print_row(name, n_rows, f"{np.mean(holds):.1%}", f"{np.mean(widths):.2f}")


PARTS = {part.__name__: part for part in (findings, ranges)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", embedder.EmbedderWarning)
    for wanted in [name for name in sys.argv[1:] if name in PARTS] or PARTS:
        PARTS[wanted]()
