"""Folds, and scores on held-out rows."""
