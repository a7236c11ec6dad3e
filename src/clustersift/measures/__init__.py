"""Numbers that several methods need."""
