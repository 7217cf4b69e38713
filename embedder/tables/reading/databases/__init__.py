"""Reads a table or a query of a database as a grid.

An `address` says where the database is, `connections` open it for reading only, and `fetching` runs
the query once into a `snapshot`. Every later reading is of that snapshot, and needs no password.
"""
