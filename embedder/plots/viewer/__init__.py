"""The interactive map: its scripts (in js/), and the data that Python sends to them."""
