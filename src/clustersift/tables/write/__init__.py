"""From cells to files."""
