"""From cells to typed columns with roles."""
