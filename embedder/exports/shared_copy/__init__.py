"""The copy of a run that other people may see. All that leaves is made from `shared_copy`."""

from embedder.exports.shared_copy.annotations import shared_state
from embedder.exports.shared_copy.copy import people_of, shared_copy, shared_file
from embedder.exports.shared_copy.notice import what_is_left_out

__all__ = [
    "people_of",
    "shared_copy",
    "shared_file",
    "shared_state",
    "what_is_left_out",
]
