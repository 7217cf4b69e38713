"""Cuts a column's categories into named segments, and finds controls for test categories."""
