"""The map in a browser: its scripts (js/), and the data that they are sent."""
