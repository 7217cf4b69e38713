"""Encode a table as the arrays that the network takes.

Vocabularies and scales are fitted to the training rows, and stored to encode new rows alike.
"""
