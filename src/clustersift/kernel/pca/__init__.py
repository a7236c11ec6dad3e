"""The patent's dense kernels, and their principal components."""
