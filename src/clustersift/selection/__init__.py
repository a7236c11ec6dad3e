"""The supervised (CN106022385A) and unsupervised (CN106503731A) column selectors."""
