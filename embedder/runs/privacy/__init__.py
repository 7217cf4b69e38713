"""What a run's shared copy hides and rounds (statistical disclosure control).

The copy follows three rules, which docs/sharing.md explains to users:

1. It counts people, not rows, and has no figure of a column that names them: `people`.
2. It hides every category and cell of too few people, and those from which subtraction would
   give them back: `suppression`.
3. It rounds averages, so that no difference of totals gives one person's value: `rounding`.

`plan.CopyPlan` holds these decisions for one copy. `columns`, `manifest` and the modules of
figures apply them to the parts of a run. `target_copy` and `plain_copy` assemble a run with and
without a model.

The entry point is `embedder.exports.shared_copy`, which also filters findings and annotations.
"""
