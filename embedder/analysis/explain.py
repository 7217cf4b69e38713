"""Chooses the explainer for a run or a column, according to whether the run has a target."""

from functools import singledispatch

from embedder.analysis.cooccurrence_explainer import (
    CooccurrenceRunExplainer,
    cooccurrence_explainer_for,
)
from embedder.analysis.explainer import ColumnExplainer, RunExplainer
from embedder.analysis.target_explainer import TargetExplainer, TargetRunExplainer
from embedder.runs import (
    Column,
    CooccurrenceColumn,
    CooccurrenceRun,
    StoredRun,
    TargetColumn,
    TargetRun,
)


@singledispatch
def explain(column: Column) -> ColumnExplainer:
    """Return the object that describes this column in words and figures."""
    raise NotImplementedError


@singledispatch
def explain_run(run: StoredRun) -> RunExplainer:
    """Return the object that describes this run as a whole."""
    raise NotImplementedError


explain.register(TargetColumn, TargetExplainer)
explain.register(CooccurrenceColumn, cooccurrence_explainer_for)
explain_run.register(TargetRun, TargetRunExplainer)
explain_run.register(CooccurrenceRun, CooccurrenceRunExplainer)
