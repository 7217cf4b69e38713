"""The Evaluate page, which tests whether embeddings help on the visitor's own table.

It compares four encodings of the categories in four kinds of model.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from embedder.analysis.evaluation import Evaluation, EvaluationPlan, evaluate
from embedder.dashboard.access import library
from embedder.dashboard.downloads import offer_table
from embedder.dashboard.launcher import scheduler_address
from embedder.dashboard.navigation import dead_end, link_to
from embedder.dashboard.setup.draft import Draft
from embedder.dashboard.setup.drafts import draft_control, shown_drafts, start_button
from embedder.dashboard.setup.settings_form import split_choice
from embedder.dashboard.setup.training import follow, get_ready, show_failure, start_job
from embedder.dashboard.state import State
from embedder.dashboard.text import EVALUATION_CONTROLS, md, show_notes, showing_errors
from embedder.dashboard.workspace import Started, workspace
from embedder.errors import EmbedderError
from embedder.plots.charts.model import evaluation_figure
from embedder.plots.charts.style import toolbar
from embedder.training.table import TrainingTable

EVALUATION = "evaluation"
MAX_LABELS_TO_ORDER = 30
ENCODINGS_EXPLAINED = """
A model needs numbers, and there are several ways to turn a category into them:

- **Integer codes** number the categories: 0, 1, 2.
- **One-hot** gives each category a column of its own, with 1 or 0.
- **Target encoding** puts each category's average target in its place.
- **Embeddings** are the short lists of numbers that Embedder learns, and draws its maps from.

Each is tried in four kinds of model, and scored on rows that neither the model nor the encoding
has seen.
"""
# The last evaluation that finished. It stays on the page while another runs, or fails.
LAST: State[Started | None] = State(EVALUATION, lambda: None, "visit", is_shared=True)


def declared_orders(draft: Draft) -> dict[str, tuple[str, ...]]:
    """Return the label orders set on the maps of the visitor's run, if it is of this table."""
    run_id, runs = workspace().run_id, library()
    if run_id is None or run_id not in runs:
        return {}
    run = runs.load(run_id)
    return run.annotations.orders if run.manifest.table_name == draft.table.name else {}


def column_orders(draft: Draft) -> dict[str, list[str]]:
    """Return the order of each column that can be given one. An empty list means alphabetical."""
    given, orders = declared_orders(draft) | dict(draft.evaluation.orders), {}
    for name in draft.roles.categorical:
        values = draft.rows.labels(name)
        if name in given or (
            not values.ordered and 2 < len(values.categories) <= MAX_LABELS_TO_ORDER
        ):
            orders[name] = [label for label in given.get(name, ()) if label in values.categories]
    return orders


def with_choices(draft: Draft, **choices: Any) -> Draft:
    return replace(draft, evaluation=replace(draft.evaluation, **choices))


def count_box(draft: Draft, name: str, option: str, explanation: str) -> None:
    """Draw the number box for the field `name` of the evaluation's choices."""
    shown = getattr(draft.evaluation, name)
    st.number_input(
        EVALUATION_CONTROLS[option],
        value=None,
        step=1,
        placeholder=f"{getattr(EvaluationPlan, name):,}",
        help=explanation,
        **draft_control(draft, name, shown, lambda now, value: with_choices(now, **{name: value})),
    )


def order_box(draft: Draft, name: str, order: list[str]) -> None:
    def ordered(now: Draft, labels: list[str]) -> Draft:
        return with_choices(now, orders={**now.evaluation.orders, name: tuple(labels)})

    st.multiselect(
        f"Order of {md(name)}, for its integer codes",
        draft.rows.labels(name).categories.tolist(),
        placeholder="Alphabetical. If it has an order, pick from first to last.",
        **draft_control(draft, f"order-{name}", order, ordered),
    )


def choices_form(draft: Draft) -> None:
    first, second, third = st.columns(3)
    with first:
        split_choice(draft)
    with second:
        count_box(draft, "n_folds", "folds", "Each fold tests on another part of the rows.")
    with third:
        count_box(draft, "max_rows", "max_rows", "A larger table is sampled.")
    for name, order in column_orders(draft).items():
        order_box(draft, name, order)


def plan_of(draft: Draft) -> EvaluationPlan:
    choices = draft.evaluation
    return EvaluationPlan(
        EvaluationPlan.n_folds if choices.n_folds is None else choices.n_folds,
        EvaluationPlan.max_rows if choices.max_rows is None else choices.max_rows,
        {name: order for name, order in column_orders(draft).items() if order},
    )


def start_evaluation(draft: Draft) -> None:
    rows, plan = TrainingTable.in_memory(draft.table), plan_of(draft)
    work = partial(evaluate, rows, draft.roles, draft.settings, plan, scheduler=scheduler_address())
    start_job(EVALUATION, draft, work)


def show_result(evaluated: Started, result: Evaluation) -> None:
    if evaluated.revision != drafts.revision:
        st.warning(
            f"This result is for {md(result.target.name)} in {md(evaluated.table_name)}, with your "
            "earlier choices. Compare again for the present ones.",
            icon=":material/history:",
        )
    (st.success if result.embeddings_win() else st.info)(f"**{md(result.conclusion())}**")
    left, right = st.columns([2, 3])
    right.dataframe(result.grid(), hide_index=True, row_height=25, height="content")
    with left:
        st.plotly_chart(evaluation_figure(result), config=toolbar("evaluation"))
        st.caption(
            f"{md(result.target.name)} in {md(evaluated.table_name)}: {md(result.footnote())}"
        )
        offer_table(
            result.predictions,
            f"{result.target.name} evaluation",
            "Download the predictions",
            "A line for each tested row, with its number in your table and every prediction.",
        )
    show_notes(result.notes)
    with st.expander("What is compared"):
        st.markdown(ENCODINGS_EXPLAINED)


def offer_start(draft: Draft, *, again: bool) -> None:
    """Draw the Compare button and its settings, or say why the draft cannot be evaluated."""
    try:
        _ = draft.roles
        draft.check()
    except EmbedderError as error:
        dead_end(md(error), "tag", "Tag the columns")
    top, plan = st.container(horizontal=True, vertical_alignment="center"), None
    with st.container(), showing_errors():
        plan = plan_of(draft)
    with st.expander("Expert settings"):
        choices_form(draft)
    with top:
        if start_button("Compare again" if again else "Compare", disabled=not plan):
            start_evaluation(draft)
            st.rerun()
        where = f", where {md(draft.roles.where_phrase)}" if draft.roles.where else ""
        st.caption(
            f"Predicts {md(draft.target)} in {md(draft.table.name)}{where}, with the columns as "
            "tagged. It takes a few minutes.",
            width="content",
        )
        link_to("tag", "Change the tags")
    get_ready()


space = workspace()
st.title("Do embeddings help here?")
drafts, started, is_busy = shown_drafts(), space.jobs.get(EVALUATION), space.is_busy(EVALUATION)
if started and started.job.result:
    LAST.set(started)
draft, evaluated = drafts.draft, LAST.get()
with st.container():
    if started and is_busy:
        follow(started.job)
    elif started and started.job.error and started.revision == drafts.revision:
        show_failure(started.job)
    if evaluated and evaluated.job.result:
        show_result(evaluated, evaluated.job.result)
    elif draft is not None:
        st.markdown(ENCODINGS_EXPLAINED)
if draft is None:
    dead_end("This comparison needs rows, and a run holds none. Upload a table, or take a sample.")
if not is_busy:
    offer_start(draft, again=evaluated is not None)
