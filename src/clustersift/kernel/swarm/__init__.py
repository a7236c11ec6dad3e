"""The patent's particle swarm."""
