"""Takes a table and its roles through encoding and the network to a finished run."""
