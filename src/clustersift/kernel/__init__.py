"""Kernel PCA with particle swarm clustering (CN101894294A)."""
