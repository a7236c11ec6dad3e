"""The clustering job."""
