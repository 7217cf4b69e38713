"""Finding the table in a grid, with a note on each thing that is left out."""
