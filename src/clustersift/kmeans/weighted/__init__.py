"""Global k-means with feature weights (patent CN102254020A)."""
