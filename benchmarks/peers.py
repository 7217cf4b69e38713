"""Error, time and peak memory beside LightGBM, fastai and the paper's recipe in Keras."""

from typing import Any

import click

from benchmarks.contest import compete
from benchmarks.printing import print_header, print_row
from benchmarks.tasks import TASKS, has_rossmann

METRIC_NAMES = {"rmsle": "RMSLE", "mape": "MAPE", "auc": "AUC", "log_loss": "log loss"}
CONTESTANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "Embedder": ("ours", {}),
    "Embedder, fast": ("ours", {"preset": "fast"}),
    "LightGBM": ("boosted_trees", {}),
    "fastai": ("fastai_learner", {}),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TASKS)))
@click.option("--networks", default=5, help="The paper's networks, on Rossmann. 0 for none.")
def main(names: tuple[str, ...], networks: int) -> None:
    print_header("Task", "Contestant", "Score", "v ours", "Seconds", "v ours", "Peak GB", "v ours")
    for name in names or TASKS:
        task, contestants = TASKS[name], dict(CONTESTANTS)
        if name == "rossmann" and not has_rossmann():
            print("\nRossmann is skipped: set ROSSMANN to the folder of its files.")
            continue
        if name == "rossmann" and networks:
            contestants[f"paper in Keras, {networks} networks"] = (
                "paper_keras",
                {"networks": networks},
            )
        training, test = task.split()
        ours = None
        for title, (module, options) in contestants.items():
            score, used = compete(module, name, training, test, **options)
            our_score, our_use = ours = ours or (score, used)
            print_row(
                f"{name}, {METRIC_NAMES[task.metric]}" if used is our_use else "",
                title,
                f"{score:.4f}",
                f"{score - our_score:+.3f}"
                if task.metric == "auc"
                else f"{score / our_score:.2f}×",
                f"{used.seconds:.1f}",
                f"{used.seconds / our_use.seconds:.2f}×",
                f"{used.tree_gb:.2f}",
                f"{used.tree_gb / our_use.tree_gb:.2f}×",
            )


if __name__ == "__main__":
    main()
