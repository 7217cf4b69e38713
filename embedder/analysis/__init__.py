"""Reads a stored run, and works out its neighbours, groups, segments and findings in plain words.

Interfaces get their words from `map_text`, `map_findings`, `run_text` and `summary`. `evaluation`
is the one part that needs the table itself.
"""
