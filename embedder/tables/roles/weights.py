"""Recognise a column that says how much each row counts: a sample weight or an exposure.

A time at risk or a number of trials beside a count is its exposure. A count of cases beside a rate
or a mean is its weight. A name alone is seldom enough, and a sign in the values must vanish when
the column is shuffled.
"""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from embedder.base.text import quoted
from embedder.stats import significance
from embedder.stats.association import rank_correlation
from embedder.tables.reading import Table
from embedder.tables.roles import name_hints
from embedder.tables.roles.leakage.formulas import rounding_step
from embedder.tables.roles.profiles import profile_columns
from embedder.tables.roles.role import WEIGHING, Role, Suggestion
from embedder.tables.roles.sample import sample_of

# The power of the exposure that a count grows with. It is 1 in theory, but policies that end
# early are the riskier ones, so a column that is plainly named needs to show much less.
_POWERS_IF_PLAINLY_NAMED = (0.2, 1.5)
_POWERS = (0.6, 1.4)
# The groups of an export differ widely in size, as the guests of a booking do not.
_LEAST_SIZE_OF_LARGEST_GROUP = 15
_SCALED = (0.5, 2.5)
_NEARLY_ALL = 0.95
_FEWEST_ROWS = 12
_FEWEST_EVENTS = 20
# Enough rows to check a formula on, and few enough to try every pair of columns.
_ROWS_FOR_FORMULAS = 300
_MOST_PAIRED = 60
# A rate is for each unit, or for each hundred, thousand, and so on.
_RATE_SCALES = 10.0 ** np.arange(7)

Numbers = Mapping[str, np.ndarray]


def weighing_columns(numbers: Numbers, target: str, outcomes: np.ndarray) -> dict[str, Suggestion]:
    """Suggest at most one weight or exposure, and the column that would then give the target away.

    `numbers` are the other columns, and `outcomes` the target's values, in random order.
    """
    sizes = {name: values for name, values in numbers.items() if _could_weigh(values, outcomes)}
    suggested = _columns_of_a_rate(numbers, sizes, target, outcomes) or _weighing_column(
        sizes, target, outcomes
    )
    for base in [name for name, suggestion in suggested.items() if suggestion.role in WEIGHING]:
        # The other steps of a funnel are counted out of the same cases as the target is.
        for name, counts in numbers.items():
            usable = (numbers[base] > 0) & np.isfinite(counts)
            is_a_step = name_hints.names_events(name) or name_hints.names_trials(name, target)
            if (
                name not in suggested
                and is_a_step
                and usable.any()
                and _is_count(name, counts)
                and _grows_with(numbers[base][usable], counts[usable], _POWERS)
            ):
                reason = f"it counts the same cases as {quoted(base)}"
                suggested[name] = Suggestion("ignore", reason, is_outcome=True)
    return suggested


def frequency_column(table: Table, inputs: Mapping[str, Role]) -> dict[str, Suggestion]:
    """Suggest the count of a frequency table as its weight.

    Such a table has categories alone beside the count, and no two rows with the same ones. At
    least two columns are crossed in it.
    """
    sample = sample_of(table)
    counts = [n for n in inputs if name_hints.names_a_group_size(n) and n in sample.numbers]
    others = [name for name in table.columns if name not in counts]
    if len(counts) != 1 or any(inputs.get(name) in ("numeric", "date") for name in others):
        return {}
    rows = pd.DataFrame({name: sample.values(table, name) for name in others})
    # Each combination of the other columns comes once for each class of the last.
    keys = [name for name in others if name in inputs][: len(others) - 1]
    is_tally = len(others) == len(keys) + 1 > 1 and rows.duplicated(keys, keep=False).mean() > 0.5
    if (
        not is_tally
        or rows.duplicated().any()
        or not _is_count(counts[0], sample.numbers[counts[0]])
    ):
        return {}
    return {counts[0]: Suggestion("weight", "it counts the cases in each row")}


def weight_without_target(table: Table) -> dict[str, Suggestion]:
    """Suggest a count of cases, or a survey's weight, for a run with no target."""
    roles = {p.name: p.role for p in profile_columns(table) if p.role != "ignore"}
    if frequency := frequency_column(table, roles):
        return frequency
    for name, values in sample_of(table).numbers.items():
        # A plain "weight" is a survey's only if it is scaled to about 1, as no body's is.
        is_scaled = bool((values > 0).all() and _SCALED[0] < values.mean() < _SCALED[1])
        is_alone = list(roles.values()).count("numeric") == 1 and len(roles) > 2
        if name in roles and name_hints.names_a_survey_weight(
            name, is_scaled=is_scaled and is_alone
        ):
            return {name: Suggestion("weight", "it is a survey's weight")}
    return {}


def _weighing_column(sizes: Numbers, target: str, outcomes: np.ndarray) -> dict[str, Suggestion]:
    weights, exposures = [], []
    for name, values in sizes.items():
        usable = (values > 0) & np.isfinite(outcomes)
        if _is_weight(name, values[usable], target, outcomes[usable]):
            weights.append(name)
        elif _is_exposure(name, values[usable], target, outcomes[usable]):
            exposures.append(name)
    if exposures:
        # In a funnel of impressions, clicks and purchases, the widest step is the exposure.
        widest = max(
            exposures,
            key=lambda name: (name_hints.names_an_exposure(name), np.nanmean(sizes[name])),
        )
        return {widest: _exposure(target)}
    # Of several counts, nothing says which one a mean was taken over.
    return {weights[0]: _weight(target)} if len(weights) == 1 else {}


def _weight(target: str) -> Suggestion:
    return Suggestion("weight", f"it counts the cases behind each {quoted(target)}")


def _exposure(target: str) -> Suggestion:
    return Suggestion("exposure", f"{quoted(target)} grows in proportion to it")


def _could_weigh(values: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether the column varies, and is positive in nearly all the rows that have a target."""
    values = values[np.isfinite(outcomes) & ((outcomes != 0) | (values > 0))]
    is_positive = values > 0
    return bool(
        is_positive.sum() >= max(_FEWEST_ROWS, _NEARLY_ALL * len(values))
        and np.ptp(values[is_positive])
    )


def _are_whole(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(values - values.round()) < 1e-3)


def _is_count(name: str, values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return bool(
        (known >= 0).all() and _are_whole(known).all() and name_hints.names_what_is_counted(name)
    )


def _shuffled(values: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).permutation(values)


def _columns_of_a_rate(
    numbers: Numbers, sizes: Numbers, target: str, outcomes: np.ndarray
) -> dict[str, Suggestion]:
    """Return the suggestions for a rate, its numerator and its denominator, less the target.

    A price is a total over a quantity too. So the rate must be named as one, or be a share of
    whole numbers.
    """
    columns = {name: values[:_ROWS_FOR_FORMULAS] for name, values in numbers.items()}
    columns[target] = outcomes[:_ROWS_FOR_FORMULAS]
    is_count = {name: _is_count(name, values) for name, values in columns.items()}
    for other, denominator in permutations(list(numbers)[:_MOST_PAIRED], 2):
        if denominator not in sizes or not (
            is_count[denominator] or name_hints.names_an_exposure(denominator)
        ):
            continue
        for rate, numerator in ((target, other), (other, target)):
            is_share = is_count[numerator] and not (columns[numerator] > columns[denominator]).any()
            if (
                (is_share or name_hints.names_an_average(rate))
                and (rate == target or is_count[target])
                and not is_count[rate]
                and _is_ratio(columns[rate], columns[numerator], columns[denominator])
            ):
                above, below = quoted(numerator), quoted(denominator)
                reason = f"{quoted(rate) if rate == target else 'it'} is {above} over {below}"
                return {
                    denominator: _weight(target) if rate == target else _exposure(target),
                    other: Suggestion("ignore", reason, is_outcome=True),
                }
    return {}


def _is_ratio(rates: np.ndarray, numerators: np.ndarray, denominators: np.ndarray) -> bool:
    """Whether the rates are the ratios to within their rounding, and not so by chance."""
    known = (rates > 0) & (numerators > 0) & (denominators > 0)
    if known.sum() < _FEWEST_ROWS:
        return False
    rates, numerators, denominators = rates[known], numerators[known], denominators[known]
    factor = np.median(rates * denominators / numerators)
    scale = _RATE_SCALES[np.abs(np.log(_RATE_SCALES / factor)).argmin()]
    if abs(factor / scale - 1) > 0.05:
        return False
    tolerance = np.maximum(rounding_step(rates), 1e-4 * rates)
    fit, by_chance = (
        np.mean(np.abs(scale * numerators / below - rates) <= tolerance)
        for below in (denominators, _shuffled(denominators))
    )
    return bool(fit >= _NEARLY_ALL and by_chance < 0.5)


def _is_weight(name: str, sizes: np.ndarray, target: str, outcomes: np.ndarray) -> bool:
    """Whether the column holds the number of cases behind a target that is a rate or a mean."""
    if name_hints.names_an_exposure(name):
        return name_hints.names_an_average(target)
    if not _is_count(name, sizes) or sizes.max() < _LEAST_SIZE_OF_LARGEST_GROUP:
        return False
    if name_hints.names_an_average(target) and name_hints.names_cases(name):
        # The mean of many cases varies less than that of a few.
        deviations = np.abs(outcomes - np.median(outcomes))
        z = -rank_correlation(sizes, deviations) * np.sqrt(len(sizes) - 1)
        if name_hints.names_a_group_size(name) or significance.is_beyond_chance(z):
            return True
    # A rate times its cases gives back the whole number of events that it was made from.
    fractions = ~_are_whole(outcomes)
    if fractions.sum() < max(_FEWEST_ROWS, len(outcomes) / 4):
        return False
    fit, by_chance = (
        _are_whole(outcomes * cases)[fractions].mean() for cases in (sizes, _shuffled(sizes))
    )
    return bool(fit > _NEARLY_ALL and by_chance < 0.5)


def _is_exposure(name: str, spans: np.ndarray, target: str, outcomes: np.ndarray) -> bool:
    """Whether the column is named like an exposure, and the target grows in proportion to it."""
    if outcomes.min() < 0 or not name_hints.adds_up(target) or len(np.unique(outcomes)) <= 2:
        return False
    if name_hints.names_an_exposure(name):
        # A few events cannot speak against the name.
        has_few = int(np.count_nonzero(outcomes)) < _FEWEST_EVENTS
        return has_few or _grows_with(spans, outcomes, _POWERS_IF_PLAINLY_NAMED)
    is_named_so = _are_trials(name, spans, target, outcomes) or (
        name_hints.names_what_is_at_risk(name) and name_hints.names_events(target)
    )
    return is_named_so and _is_count(target, outcomes) and _grows_with(spans, outcomes, _POWERS)


def _grows_with(spans: np.ndarray, outcomes: np.ndarray, powers: tuple[float, float]) -> bool:
    """Whether the log-log slope between the short and the long spans lies within the `powers`."""
    least, most = powers
    is_long = spans > spans.mean()
    if not is_long.any():
        return False
    longer, shorter = outcomes[is_long].mean(), outcomes[~is_long].mean()
    if not longer > shorter > 0:
        return False
    power = np.log(longer / shorter) / np.log(spans[is_long].mean() / spans[~is_long].mean())
    return bool(least <= power <= most)


def _are_trials(name: str, trials: np.ndarray, target: str, counts: np.ndarray) -> bool:
    """Whether the column counts tries, of which the target counts some."""
    return bool(
        name_hints.names_trials(name, target)
        and _is_count(name, trials)
        and trials.max() >= _LEAST_SIZE_OF_LARGEST_GROUP
        and (counts <= trials).all()
    )
