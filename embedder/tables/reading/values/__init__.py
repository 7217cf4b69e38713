"""A column to numbers, dates or labels, when a role asks."""
