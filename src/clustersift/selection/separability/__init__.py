"""Selection for a target (patent CN106022385A)."""
