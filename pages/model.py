"""The Model page shows how good the model is, which columns it relies on, and how it is built."""

import plotly.graph_objects as go
import streamlit as st

from embedder.analysis.figure_text import number
from embedder.analysis.verdicts import METRIC_NAMES, corrections_sentence
from embedder.base.text import counted
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import current_target_run, show_score
from embedder.dashboard.setup.training import offer_training_without
from embedder.dashboard.text import md, show_notes
from embedder.plots.charts import model
from embedder.plots.charts.style import toolbar
from embedder.runs import TargetRun
from embedder.runs.scores import HeldOutCharts

MEANINGS = {
    "deviance": "A miss as it counts for skewed amounts and for counts. Lower is better.",
    "mae": "The average size of a miss. Lower is better.",
    "rmse": "Like MAE, but large misses count for more. Lower is better.",
    "r2": "The share of the variation that the model explains: 1 is all, 0 is none.",
    "rmsle": "The miss in relative terms: 0.1 is about 10%. Lower is better.",
    "mape": "The average miss, as a share of the actual value. Lower is better.",
    "accuracy": "The share of rows whose class was predicted. Higher is better.",
    "auc": "How well it ranks cases above the other rows: 1 is perfect, 0.5 is guessing.",
    "log_loss": "How far the chances that it gives are from what happened. Lower is better.",
}


def format_score(metric: str, value: float) -> str:
    if metric in ("mape", "accuracy"):
        return f"{value:,.1%}"
    return f"{value:z,.3f}" if metric in ("r2", "auc") else number(value)


def show_scores(run: TargetRun) -> None:
    metrics = [metric for metric in MEANINGS if metric in run.metrics and metric in run.baseline]
    for place, metric in zip(st.columns(len(metrics)), metrics, strict=True):
        place.metric(
            METRIC_NAMES[metric],
            format_score(metric, run.metrics[metric]),
            delta_description=f"guessing: {format_score(metric, run.baseline[metric])}",
            help=MEANINGS[metric],
        )


def show_charts(*charts: tuple[str, str, go.Figure]) -> None:
    """Draw charts side by side, each with its title and a line on how to read it."""
    for place, (title, reading, figure) in zip(st.columns(len(charts)), charts, strict=True):
        with place.container(border=True, height="stretch", gap=None):
            st.markdown(f"**{title}**")
            st.plotly_chart(figure, config=toolbar(title.lower()), key=title)
            st.caption(reading)


def show_amounts(run: TargetRun, diagnostics: HeldOutCharts) -> None:
    """Draw the held-out charts for a numeric target."""
    predicted = (
        "Predicted against actual",
        "The nearer the dotted line, the better. A larger point stands for more rows.",
        model.predicted_figure(run.manifest.encoder.target, diagnostics),
    )
    if (residuals := diagnostics.residuals) is not None:
        reading = "Best is a narrow peak at zero. To the right, the model predicted too little."
        show_charts(predicted, ("Residuals", reading, model.residual_figure(residuals, run.target)))


def show_classes(run: TargetRun, diagnostics: HeldOutCharts) -> None:
    """Draw the held-out charts for a target of classes or shares."""
    reading = "Rows on the diagonal were predicted right. The rest show what is taken for what."
    figure = model.confusion_figure(run.manifest.encoder.target, diagnostics)
    confusion = ("Confusion matrix", reading, figure)
    curves = []
    if diagnostics.roc:
        reading = "Catching more cases costs more false alarms. The top left corner is perfect."
        curves.append(("ROC curve", reading, model.roc_figure(diagnostics.roc)))
    if diagnostics.calibration is not None:
        reading = "On the dotted line, a chance of 70% comes true 70% of the time."
        curves.append(("Calibration", reading, model.calibration_figure(diagnostics.calibration)))
    if len(diagnostics.grid) <= 5:
        show_charts(confusion, *curves)
        return
    if curves:
        show_charts(*curves)
    show_charts(confusion)


def show_network(run: TargetRun) -> None:
    network = run.manifest.network
    with st.container(border=True, gap=None):
        st.markdown("**The network**")
        st.container(key="network").plotly_chart(
            model.network_figure(run), config=toolbar("network")
        )
        averaged = (
            f" A prediction is the average of {network.members} such networks."
            if network.members > 1
            else ""
        )
        st.caption(
            "An embedding is a short list of numbers that the network learns for each category. "
            f"Categories that act alike on {md(run.target)} get similar lists, and the maps are "
            f"drawn from those.{averaged} {md(corrections_sentence(run))}"
        )


st.title("Model")
run = current_target_run("A model")
manifest = run.manifest
show_score(run)
show_scores(run)
if (diagnostics := manifest.scores.diagnostics) is None:
    st.caption("A copy to share has no charts of the held-out rows, which count single rows.")
else:
    (show_classes if run.family.is_share else show_amounts)(run, diagnostics)
is_cut = len(manifest.importance) > model.MAX_BARS
cut_note = f" These are the first {model.MAX_BARS}." if is_cut else ""
show_charts(
    (
        "Which columns matter",
        "How much worse the model gets when a column is shuffled. Columns that repeat each other "
        f"share the credit.{cut_note}",
        model.importance_figure(run),
    ),
    (
        "Loss during training",
        "Training stops when the held-out rows no longer improve, and keeps its best point."
        if manifest.settings.preset != "paper"
        else "The paper's recipe trains for a fixed number of epochs, and keeps the last.",
        model.loss_figure(manifest.network.curve, manifest.network.best_epoch),
    ),
)
if manifest.has_model:
    show_network(run)
show_notes(run.notes)
st.caption(
    f"Scores and charts come from {counted(manifest.scores.n_rows, 'held-out row')} "
    f"({md(manifest.scores.held_out)}), each predicted by a network that was not fitted on it. "
    "Those rows also chose when to stop, so new rows may score a little worse."
)
with st.container(horizontal=True, vertical_alignment="center"):
    link_to("predict", "Use this model on new rows", {"run": run.id})
    offer_training_without(run, manifest.encoder.sources)
