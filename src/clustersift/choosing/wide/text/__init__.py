"""The search for words."""
