"""The library: a folder of run files, with what people added and who may see each beside it."""

from embedder.runs.library.catalogue import Entry, Listing
from embedder.runs.library.folder import Added, Library

__all__ = ["Added", "Entry", "Library", "Listing"]
