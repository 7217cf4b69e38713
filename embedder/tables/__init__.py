"""From a file or a database to a table whose columns have roles."""
