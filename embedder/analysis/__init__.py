"""Reads a stored run, and works out its neighbours, groups, segments and findings in plain words.

Start at `explain.py`. `evaluation` is the one part that needs the table itself.
"""
