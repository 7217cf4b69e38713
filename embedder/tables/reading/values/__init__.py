"""Converts a column's cells to numbers, dates or labels, as its role requires."""
