"""A finished training: one immutable `Run`, one file. Look-up and prediction need NumPy only."""

from embedder.run.column import Column
from embedder.run.manifest import DEFAULT_VIEW, VIEWS, View
from embedder.run.run import Run

__all__ = ["DEFAULT_VIEW", "VIEWS", "Column", "Run", "View"]
