"""Vectors with no target and no network, from the company that each category keeps."""
