"""A run in; files for other people and other programs out."""
