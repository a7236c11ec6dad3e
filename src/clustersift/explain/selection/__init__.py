"""What can be said about picked columns."""
