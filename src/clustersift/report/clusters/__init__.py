"""Clusters in words, as SQL and as a sheet."""
