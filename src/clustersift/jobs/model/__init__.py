"""What a job keeps of a fit, and its file."""
