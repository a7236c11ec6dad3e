"""Which method, which number of clusters, and whether the groups are real."""
