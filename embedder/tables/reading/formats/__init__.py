"""The readers of file formats and DataFrames. Each turns a source into a `Grid` of cells."""
