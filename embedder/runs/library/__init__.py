"""The library, or run store: a folder of run files, with annotations and permissions beside them.

`folder` reads and changes it, `catalogue` lists it, `permissions` says who may do what, and
`sidecars` handles the small files beside each run.
"""

from embedder.runs.library.catalogue import Entry, Listing
from embedder.runs.library.folder import Added, Library

__all__ = ["Added", "Entry", "Library", "Listing"]
