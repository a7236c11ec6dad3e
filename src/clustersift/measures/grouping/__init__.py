"""Whether rows form groups at all."""
