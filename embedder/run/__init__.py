"""A finished training, as it is stored: one file. Look-up and prediction need NumPy only."""

from embedder.run.column import Column
from embedder.run.manifest import DEFAULT_VIEW, VIEWS, View
from embedder.run.stored import StoredRun

__all__ = ["DEFAULT_VIEW", "VIEWS", "Column", "StoredRun", "View"]
