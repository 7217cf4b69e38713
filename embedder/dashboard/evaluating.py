"""A visitor's evaluation: its choices, and its job."""

from dataclasses import dataclass

import streamlit as st

from embedder.dashboard.launcher import scheduler_address
from embedder.dashboard.runs import load_run, run_titles
from embedder.dashboard.text import md
from embedder.dashboard.workspace import Workspace
from embedder.evaluation import Evaluation, Plan, evaluate
from embedder.evaluation.plan import MAX_FOLDS, MIN_ROWS_TO_EVALUATE
from embedder.progress import Listener
from embedder.reading import Table
from embedder.roles import Roles
from embedder.settings import Settings
from embedder.training.table import TrainingTable

EVALUATION = "evaluation"
MAX_LABELS_TO_ORDER = 30


@dataclass(frozen=True)
class Evaluated:
    """It names its table, since the visitor may have gone on to another."""

    table_name: str
    result: Evaluation


def _declared_orders(space: Workspace, table: Table) -> dict[str, tuple[str, ...]]:
    """Those given on the maps of the visitor's run, if it was trained on this table."""
    if space.run_id is None or space.run_id not in run_titles():
        return {}
    run = load_run(space.run_id)
    return run.annotations.orders if run.manifest.table_name == table.name else {}


def _orders_form(space: Workspace, table: Table, roles: Roles) -> dict[str, list[str]]:
    declared, orders = _declared_orders(space, table), {}
    for name in roles.categorical:
        values = table.labels(name)
        unordered = not values.ordered and 2 < len(values.categories) <= MAX_LABELS_TO_ORDER
        if unordered or name in declared:
            labels = values.categories.tolist()
            orders[name] = st.multiselect(
                f"Order of {md(name)}, for its integer codes",
                labels,
                [label for label in declared.get(name, ()) if label in labels],
                placeholder="Alphabetical. If it has an order, pick from first to last.",
                key=f"order-{id(table)}-{name}",
            )
    return {name: order for name, order in orders.items() if order}


def choices_form(space: Workspace, table: Table, roles: Roles) -> tuple[Settings, Plan]:
    first, second, third = st.columns(3)
    columns = [name for name in table.columns if name != roles.target]
    split_by = first.selectbox(
        "Test by time or group",
        columns,
        columns.index(space.settings.split_by) if space.settings.split_by in columns else None,
        placeholder="Random rows",
        help="A date or number tests on later rows. A category tests on whole unseen groups.",
    )
    n_folds = second.number_input(
        "Folds", 2, MAX_FOLDS, Plan.n_folds, help="Each fold tests on another part of the rows."
    )
    max_rows = third.number_input(
        "Most rows to use",
        MIN_ROWS_TO_EVALUATE,
        value=Plan.max_rows,
        step=10_000,
        help="A larger table is sampled.",
    )
    plan = Plan(n_folds, max_rows, _orders_form(space, table, roles))
    return space.settings.model_copy(update={"split_by": split_by}), plan


def start_evaluation(
    space: Workspace, table: Table, roles: Roles, settings: Settings, plan: Plan
) -> None:
    def work(listener: Listener) -> Evaluated:
        source = TrainingTable.in_memory(table)
        result = evaluate(source, roles, settings, plan, listener, scheduler_address())
        return Evaluated(table.name, result)

    space.start(EVALUATION, work)
