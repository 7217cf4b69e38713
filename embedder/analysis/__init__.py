"""A run in; maps, neighbours, groups and plain words about them out."""
