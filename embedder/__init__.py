"""Embedder learns entity embeddings for the categorical columns of a table.

The names in `__all__` are public. Everything else in the package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from embedder.errors import EmbedderError, EmbedderWarning, UnseenCategoryWarning

if TYPE_CHECKING:
    from embedder.api.loading import load
    from embedder.api.run import Run
    from embedder.api.training import train
    from embedder.exports.notebook import plot
    from embedder.tables.reading import read_table
    from embedder.transformer import EntityEmbedder

__version__ = "0.2.0"

__all__ = [
    "EmbedderError",
    "EmbedderWarning",
    "EntityEmbedder",
    "Run",
    "UnseenCategoryWarning",
    "load",
    "plot",
    "read_table",
    "train",
]

# These are imported on first use, so that `embedder --help` and the training process start at once.
_MODULE_OF = {
    "EntityEmbedder": "transformer",
    "Run": "api.run",
    "load": "api.loading",
    "plot": "exports.notebook",
    "read_table": "tables.reading",
    "train": "api.training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'embedder' has no attribute {name!r}")
    return getattr(import_module(f"embedder.{_MODULE_OF[name]}"), name)


def _run_from_bytes(data: bytes) -> "Run":
    """Rebuild a pickled run from the bytes of its file.

    Pickles name this function, so it must keep its name and its place in every release.
    """
    run: Run = __getattr__("Run").from_file(data)
    return run


def __dir__() -> list[str]:
    return __all__
