"""Finds the table in a grid, and notes each title, total or footnote that it leaves out."""
