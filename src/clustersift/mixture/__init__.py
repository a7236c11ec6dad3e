"""A mixture with a full model of each cluster."""
