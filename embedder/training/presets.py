"""Turns the user's settings into a network and a training recipe."""

from dataclasses import replace

import numpy as np

from embedder.network.encoding.target import Target
from embedder.network.specification import Architecture, Hyperparameters
from embedder.settings import Preset, Settings

# Training waits out a plateau in the loss for so many epochs, or so many rows if that is less.
PLATEAU_EPOCHS = 30
PLATEAU_ROWS = 1_000_000
LAYERS: dict[Preset, tuple[int, ...]] = {
    "fast": (128, 64),
    "balanced": (128, 64),
    "paper": (1000, 500),
}
RECIPES: dict[Preset, Hyperparameters] = {
    "fast": Hyperparameters(members=2, min_steps=500, patience=0.2, min_gain=0.01),
    "balanced": Hyperparameters(),
    # Plain Adam for ten epochs, keeping the last weights, with Keras's starting values.
    "paper": Hyperparameters(
        members=5,
        batch_size=128,
        rate=0.001,
        beta2=0.999,
        weight_decay=0,
        warmup_steps=1,
        averaging=1e12,
        embedding_spread=0.03,
        embedding_penalty=0,
        max_epochs=10,
        stops_itself=False,
        corrects=False,
    ),
}


def n_members(settings: Settings) -> int:
    return settings.members or RECIPES[settings.preset].members


def batch_size(n_rows: int, n_categories: int) -> int:
    """Return the default batch size, a power of two.

    Every step updates the whole embedding table, so a large one needs large batches.
    """
    usual = 256 if n_rows < 25_000 else 512 if n_rows < 100_000 else 1024
    wanted = max(usual, min(n_categories / 16, n_rows / 200), n_rows / 2000)
    return int(min(8192, 2 ** round(np.log2(wanted)), max(16, 2 ** int(np.log2(n_rows / 2)))))


def steps_to_wait(n_rows: int, n_batch: int) -> int:
    """Return the least number of steps before early stopping.

    On a table of middle size the plateau outlasts the usual wait, and waiting is still cheap.
    """
    return min(PLATEAU_EPOCHS * n_rows, PLATEAU_ROWS) // n_batch


def recipe_for(settings: Settings, n_rows: int, n_categories: int) -> Hyperparameters:
    """Return the preset's hyperparameters, fitted to the user's settings and the table's size."""
    recipe = RECIPES[settings.preset]
    usual = recipe.batch_size if settings.preset == "paper" else batch_size(n_rows, n_categories)
    plateau = steps_to_wait(n_rows, usual) if settings.preset == "balanced" else 0
    return replace(
        recipe,
        members=n_members(settings),
        batch_size=min(settings.batch_size or usual, n_rows),
        min_steps=max(recipe.min_steps, plateau),
        max_epochs=settings.epochs or recipe.max_epochs,
    )


def architecture_for(
    settings: Settings, target: Target, widths: tuple[int, ...], n_numbers: int
) -> Architecture:
    paper = settings.preset == "paper"
    return Architecture(
        widths=widths,
        n_numbers=n_numbers,
        layers=settings.layers or LAYERS[settings.preset],
        n_outputs=target.n_outputs,
        family=type(target.family),
        dropout=settings.dropout,
        sigmoid_output=paper and not (target.family.is_share or target.family.has_log_link),
    )
