"""A source to a grid of cells."""
