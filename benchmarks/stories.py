"""Check a run's findings on other rows, without using the product's own significance test."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import planted
from benchmarks.claims import Rows
from benchmarks.runs import trained_run
from embedder.analysis.differences import compared, pair
from embedder.analysis.segments.profiles import segment_profiles
from embedder.analysis.segments.segmentation import segment
from embedder.analysis.segments.space import space_of
from embedder.api.run import RunWithTarget


def all_claims(run: RunWithTarget) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, column in run.summary()["columns"].items():
        yield from ((name, claim) for claim in column["claims"])


def interactions(run: RunWithTarget, n_segments: int = 4) -> set[frozenset[str]]:
    """The pairs of columns that its findings, axes or segments' names say interact."""
    told = {frozenset((n, c["across"])) for n, c in all_claims(run) if c["kind"] == "response"}
    for name, column in run.embedded.items():
        for view in ("effect", "pattern") if len(column) >= n_segments else ():
            for own in segment_profiles(run, segment(space_of(column, view), n_segments)):
                claims = (found.as_json() for found in own.described().findings)
                told |= {frozenset((name, c["across"])) for c in claims if c["kind"] == "response"}
    return told


def main_effects_run(kind: str, seed: int, **settings: Any) -> RunWithTarget:
    frame = planted.main_effects(kind, seed)
    weight = "n" if "n" in frame else None
    return trained_run(frame, "y", weight=weight, seed=seed, **settings)


def pairs_with_a_story(run: RunWithTarget, kinds: pd.Series, *, alike: bool) -> int:
    """Of 100 pairs of stores that are of one kind, or of two, those told to respond otherwise."""
    column, rng = run.column("store"), np.random.default_rng(0)
    placed = kinds[np.array(column.labels)[~column.rare]]
    drawn = (placed.sample(2, random_state=rng) for _ in range(2_000))
    pairs = [own.index for own in drawn if (own.iloc[0] == own.iloc[1]) == alike][:100]
    found = (compared(pair(column, *own), *own) for own in pairs)
    return sum(any(finding.claim.kind == "response" for finding in own) for own in found)


def _gap(outcome: pd.Series, weights: pd.Series, first: pd.Series, second: pd.Series) -> float:
    means = [
        (outcome * weights)[own].sum() / (weights[own].sum() or np.nan) for own in (first, second)
    ]
    return float(means[0] - means[1])


def _held_equal(rows: Rows, run: RunWithTarget, name: str, outcome: pd.Series) -> pd.Series:
    """The target less what boosted trees make of the inputs that the run holds equal."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.preprocessing import TargetEncoder

    held, folds = run.column(name).facts.held_equal, KFold(5, shuffle=True, random_state=0)
    inputs = [rows.table.numbers(other)[:, None] for other in held if other not in rows.labels]
    if labels := [rows.labels[other] for other in held if other in rows.labels]:
        encoder = TargetEncoder(target_type="continuous", cv=folds)
        inputs.append(
            encoder.fit_transform(pd.concat(labels, axis=1, keys=range(len(labels))), outcome)
        )
    model = HistGradientBoostingRegressor(random_state=0)
    return outcome - cross_val_predict(model, np.hstack(inputs), outcome, cv=folds)


def directions_kept(run: RunWithTarget, other_rows: pd.DataFrame) -> list[tuple[str, bool]]:
    """Each claim, and whether a group-by of rows that the run never saw points the same way."""
    rows, found = Rows(run, other_rows), []
    for name, claim in all_claims(run):
        column, labels = run.column(name), rows.labels[name]
        classes = column.target.output_labels
        outcome = rows.outcome(column, classes.index(claim["class"]) if classes else 0)
        sides = labels.isin(claim["categories"]), labels.isin(claim["against"])
        gap = _gap(outcome, rows.weights, *sides)
        if claim["kind"] in ("adjusted", "cause"):
            adjusted = _gap(_held_equal(rows, run, name, outcome), rows.weights, *sides)
            gap = adjusted if claim["kind"] == "adjusted" else gap - adjusted
        elif claim["kind"] == "response":
            if (across := claim["across"]) in rows.labels:
                at_levels = rows.labels[across].isin(claim["levels"])
            else:
                bands = run.banded[across].labels
                spans = next(
                    b.breakdown for b in run.manifest.bands if b.breakdown.column == across
                )
                chosen = [bands.index(level) for level in claim["levels"]]
                at_levels = pd.Series(spans.range_of(rows.table.numbers(across))).isin(chosen)
            there, elsewhere = (
                _gap(outcome, rows.weights, sides[0] & own, sides[1] & own)
                for own in (at_levels, ~at_levels)
            )
            gap = there - elsewhere
        if np.isfinite(gap):
            found.append((f"{name}: {claim['text']}", bool(gap * claim["estimate"] > 0)))
    return found


def found_by_a_glm(run: RunWithTarget, frame: pd.DataFrame, most_levels: int = 100) -> list[str]:
    """The columns that a likelihood-ratio test finds at p < 1e-6, beside the run's other inputs."""
    import statsmodels.api as sm
    from scipy.stats import chi2

    # Nested columns make the design singular, and the fit then warns at every step.
    warnings.filterwarnings("ignore", module="statsmodels|benchmarks")

    rows, target = Rows(run, frame), run.manifest.encoder.target
    weights = rows.weights.to_numpy()
    terms = {
        name: pd.get_dummies(labels, drop_first=True).to_numpy(float)
        for name, labels in rows.labels.items()
        if labels.nunique() <= most_levels
    }
    for scale in run.manifest.encoder.numeric:
        values = np.nan_to_num(rows.table.numbers(scale.name), nan=scale.fill)
        terms[scale.name] = ((values - values.mean()) / (values.std() or 1))[:, None]
    family: Any = sm.families.Gaussian()
    if target.family.is_share:
        family = sm.families.Binomial()
    elif target.log:
        family = sm.families.Tweedie(var_power=1.0 if target.loss == "poisson" else 1.5)

    def fit(names: list[str]) -> Any:
        design = np.column_stack([np.ones(len(weights)), *(terms[name] for name in names)])
        return sm.GLM(rows.values, design, family, var_weights=weights).fit(maxiter=25, tol=1e-5)

    whole, found = fit(list(terms)), []
    for name in terms.keys() & rows.labels.keys():
        if run.column(name).facts.signal != "none":
            continue
        without = fit([other for other in terms if other != name])
        rise, freedom = without.deviance - whole.deviance, without.df_resid - whole.df_resid
        if freedom > 0 and chi2.sf(rise / whole.scale, freedom) < 1e-6:
            found.append(name)
    return found
