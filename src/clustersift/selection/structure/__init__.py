"""Selection without a target (patent CN106503731A)."""
