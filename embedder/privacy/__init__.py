"""The copy of a run that other people may see. All that leaves is made from `shared_copy`."""

from embedder.privacy.annotations import shared_state
from embedder.privacy.copy import people_of, shared_copy, shared_file
from embedder.privacy.description import shared_filter
from embedder.privacy.notice import what_is_left_out
from embedder.privacy.people import markable_columns, marked_people

__all__ = [
    "markable_columns",
    "marked_people",
    "people_of",
    "shared_copy",
    "shared_file",
    "shared_filter",
    "shared_state",
    "what_is_left_out",
]
