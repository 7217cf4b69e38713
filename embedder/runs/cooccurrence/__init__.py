"""Vectors from co-occurrence, for runs with no target and no neural network.

`baskets` places items by the other items in their baskets, and `pair_tests` tests that structure
against chance. `correspondence` places categories by the other columns in their rows.
"""
