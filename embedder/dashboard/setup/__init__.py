"""The state and the forms behind the pages that work on a table: Data, Tag, Train and Evaluate."""
