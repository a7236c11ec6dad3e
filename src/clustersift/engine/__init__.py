"""Checked input as blocks of rows, and how work on blocks runs."""
