"""The parts of the Segments and Matches pages."""
