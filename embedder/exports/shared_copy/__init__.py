"""The copy of a run that other people may see. Start at the function `shared_copy`.

Reports, saved maps, shared files and a viewer's pages are all made from this copy. What it hides
follows three rules, each in a module of `embedder.runs.privacy`:

1. It counts people, not rows, and has no figure of a column that names them: `privacy.people`.
2. It hides every category and cell of too few people, and those from which subtraction would
   give them back: `privacy.suppression`.
3. It rounds averages, so that no difference of totals gives one person's value:
   `privacy.rounding`.

This package applies them (`copy`), and then removes the findings (`findings`) and the saved views,
segments and look-ups (`annotations`) that name anything hidden (`mentions`). `notice` tells the
run's owner what was left out. docs/sharing.md explains the rules to users.
"""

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
