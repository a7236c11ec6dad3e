"""What can be said about a clustering."""
