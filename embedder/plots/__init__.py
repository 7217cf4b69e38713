"""From a column's vectors to a picture: the projection, its axes, and all that it shows."""
