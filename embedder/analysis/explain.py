"""The explainer that fits a run or a column."""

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
    raise NotImplementedError


@singledispatch
def explain_run(run: StoredRun) -> RunExplainer:
    raise NotImplementedError


explain.register(TargetColumn, TargetExplainer)
explain.register(CooccurrenceColumn, cooccurrence_explainer_for)
explain_run.register(TargetRun, TargetRunExplainer)
explain_run.register(CooccurrenceRun, CooccurrenceRunExplainer)
