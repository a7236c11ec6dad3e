"""The default for many columns of one kind: vectors, counts and words."""
