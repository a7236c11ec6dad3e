"""The default criterion of both selectors."""
