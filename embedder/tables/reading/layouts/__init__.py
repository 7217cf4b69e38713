"""Turns the layouts that people have into a table with a row for each case.

Each module recognises one layout and reshapes it. `reshaping` is the one step that applies those
that were chosen or that the file proves, and asks about the others.
"""
