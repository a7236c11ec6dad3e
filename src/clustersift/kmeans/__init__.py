"""Global k-means, with and without feature weights (CN102254020A)."""
