"""The global search, which adds and swaps centres."""
