"""What is measured on a fitted network while its rows are still at hand, since a run holds no rows.

`columns.Diagnostics` is the entry point, and each of the other modules holds one method.
"""
