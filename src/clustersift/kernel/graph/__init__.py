"""The default: a neighbour graph that tunes itself."""
