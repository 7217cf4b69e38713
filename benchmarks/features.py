"""Diamonds out of fold: the grid of `embedder evaluate`, with its default settings."""

from benchmarks.printing import print_header, print_row
from benchmarks.tasks import TASKS
from embedder.evaluation import Plan, evaluate
from embedder.evaluation.encodings import EMBEDDINGS, ENCODINGS
from embedder.evaluation.models import MODELS, NETWORK
from embedder.reading import read_table
from embedder.roles import assign_roles
from embedder.settings import Settings
from embedder.training.table import TrainingTable

TARGET_RMSLE, TUTORIAL_RMSLE = 0.095, 0.1127
GRADES = {
    "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
    "color": list("JIHGFED"),
    "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
}


def main() -> None:
    task = TASKS["diamonds"]
    table = read_table(task.table())
    roles = assign_roles(table, task.target, categorical=task.categorical, numeric=task.numeric)
    result = evaluate(TrainingTable.in_memory(table), roles, Settings(), Plan(orders=GRADES))
    cells = {(cell.model, cell.encoding): cell for cell in result.cells}
    print_header(f"Diamonds: {result.metric_line}", *ENCODINGS)
    for model in MODELS:
        print_row(model, *(result.shown(cells[model, encoding]) for encoding in ENCODINGS))
    ours = cells[NETWORK, EMBEDDINGS].score("rmsle")
    print(f"\n{result.n_rows:,} rows, scored on {result.split}. {result.conclusion()}")
    print(f"Ours: RMSLE {ours:.4f}. Target: {TARGET_RMSLE}. A Keras tutorial: {TUTORIAL_RMSLE}.")


if __name__ == "__main__":
    main()
