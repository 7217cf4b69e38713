"""Diamonds out of fold: the grid of `embedder evaluate`, with its default settings."""

from collections import defaultdict

from benchmarks.printing import print_header, print_row, spread
from benchmarks.tasks import N_SEEDS, TASKS
from embedder.evaluation import Plan, evaluate
from embedder.evaluation.encodings import ENCODINGS
from embedder.evaluation.models import MODELS
from embedder.reading import read_table
from embedder.roles import assign_roles
from embedder.settings import Settings
from embedder.training.table import TrainingTable

GRADES = {
    "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
    "color": list("JIHGFED"),
    "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
}


def main() -> None:
    task = TASKS["diamonds"]
    table = read_table(task.table())
    roles = assign_roles(table, task.target, categorical=task.categorical, numeric=task.numeric)
    source, scores = TrainingTable.in_memory(table), defaultdict(list)
    for seed in range(N_SEEDS):
        for cell in evaluate(source, roles, Settings(seed=seed), Plan(orders=GRADES)).cells:
            scores[cell.model, cell.encoding].append(cell.score("rmsle"))
    print_header("Diamonds, RMSLE", *ENCODINGS)
    for model in MODELS:
        print_row(model, *(spread(scores[model, encoding]) for encoding in ENCODINGS))


if __name__ == "__main__":
    main()
