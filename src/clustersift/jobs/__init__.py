"""The two whole jobs, their results and the model file."""
