"""The parts of the pages that work on a table: Data, Tag, Train and Evaluate."""
