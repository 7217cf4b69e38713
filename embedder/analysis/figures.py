"""The figures of a column's categories, as a map's colours and axes and as a table."""

import numpy as np
import pandas as pd

from embedder.analysis import figure_text
from embedder.analysis.profiles import main_output, profile, relative
from embedder.base.text import readable
from embedder.runs import BasketColumn, Column, TargetColumn
from embedder.runs.facts import JOINT_NAME

RANGE = ("adjusted, from", "adjusted, to")
RELATIVE = ("relative", "relative, from", "relative, to")
# More would make a map's list of colourings too long to read.
MAX_MEASURES = 40


def mean_key(output: int) -> str:
    """Return the key under which a link asks for a colouring by this output's mean."""
    return f"mean:{output}" if output else "mean"


def _figure(values: np.ndarray, title: str, *, is_share: bool) -> pd.Series:
    series = pd.Series(values, dtype=float, name=title)
    series.attrs["is_share"] = is_share
    return series


def target_figures(column: TargetColumn) -> dict[str, pd.Series]:
    """Return the target's plain and adjusted figures, by the key that a link carries."""
    target, output, is_share = column.target, main_output(column), column.family.is_share
    titles = [f"share with {target.name} {label}" for label in target.output_labels] or [
        figure_text.outcome(target) if target.exposure else f"mean {target.name}"
    ]
    means = {
        mean_key(position): _figure(column.means[:, position], title, is_share=is_share)
        for position, title in enumerate(titles)
    }
    title = f"adjusted {figure_text.outcome(target, output)}"
    return means | {"adjusted": _figure(profile(column, output).adjusted, title, is_share=is_share)}


def _profile_figures(column: Column) -> dict[str, pd.Series]:
    """Return the means of the other numbers, and the shares of the other yes/no columns."""
    figures, is_joint = {}, column.name == JOINT_NAME
    for measure in sorted(column.blocks, key=lambda measure: not measure.is_related):
        name, levels, means = measure.column, measure.levels, column.plain_means(measure).means
        is_target = isinstance(column, TargetColumn) and name == column.target.name
        if is_target or (not levels and name in column.facts.companions):
            continue
        titles = [f"share with {readable(name)} {level}" for level in levels] or [f"mean {name}"]
        # The only measure of the joint map is the target.
        keys = list(map(mean_key, range(len(titles)))) if is_joint else []
        keys = keys if len(titles) > 2 else keys[:1] or [f"profile:{name}"]
        for key, values, title in zip(keys, means.T[::-1], titles[::-1], strict=False):
            figures[key] = _figure(values, title, is_share=bool(levels))
    return dict(list(figures.items())[:MAX_MEASURES])


def all_figures(column: Column) -> dict[str, pd.Series]:
    """Return the figures that can colour a map or be its axes, by the key that a link carries.

    Each series is indexed by code and named by its title.
    """
    of_target = target_figures(column) if isinstance(column, TargetColumn) else {}
    return of_target | _profile_figures(column)


def usual_colour(column: Column) -> str:
    """Return the key of the figure that colours a map by default: the target, if there is one."""
    if isinstance(column, TargetColumn):
        return mean_key(main_output(column))
    return mean_key(0) if column.name == JOINT_NAME and column.blocks else "rows"


def _target_table(column: TargetColumn, *, as_text: bool) -> pd.DataFrame:
    """Return the target's figures. Of several classes, only one has adjusted figures."""
    target, table = column.target, pd.DataFrame(index=range(len(column)))
    by_category = profile(column, main_output(column))
    if target.is_weighted:
        table[figure_text.weight_title(target)] = column.weights
    ends = (
        pd.Series(end, name=t)
        for t, end in zip(RANGE, (by_category.low, by_category.high), strict=True)
    )
    for key, values in (*target_figures(column).items(), *(("adjusted", end) for end in ends)):
        if values.notna().any():
            word = figure_text.figure if key == "adjusted" else figure_text.plain_figure
            pairs = zip(values.tolist(), by_category.margin.tolist(), strict=True)
            table[values.name] = [word(target, *pair) for pair in pairs] if as_text else values
    if target.overall is not None and column.is_readable:
        for title, figures in zip(
            RELATIVE, (by_category.adjusted, by_category.low, by_category.high), strict=True
        ):
            table[title] = relative(column, figures)
    return table


def figure_table(column: Column, *, as_text: bool = False) -> pd.DataFrame:
    """Return each category's main figures, indexed by code."""
    if isinstance(column, TargetColumn):
        return _target_table(column, as_text=as_text)
    table = pd.DataFrame(index=range(len(column)))
    if isinstance(column, BasketColumn):
        baskets = pd.Series(column.arrays.baskets, dtype=np.int64)
        table["baskets"] = baskets.map("{:,}".format) if as_text else baskets
    elif (values := all_figures(column).get(usual_colour(column))) is not None:
        word = figure_text.percent if values.attrs["is_share"] else figure_text.number
        table[values.name] = values.map(word, "ignore") if as_text else values
    return table


def figures_meaning(column: Column, *, with_subject: bool = False) -> str:
    """Return an explanation of `figure_table`, and on request of what its figures are of."""
    if not isinstance(column, TargetColumn):
        return ""
    subject = f"The figures are of {figure_text.outcome(column.target, main_output(column))}. "
    return (subject if with_subject else "") + figure_text.adjusted_meaning(column)
