"""Plotly figures: one set for the pages and the report."""
