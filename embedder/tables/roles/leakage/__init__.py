"""Checks for target leakage, which run before training.

They find inputs that give the target away, and rows whose target is fixed.
"""
