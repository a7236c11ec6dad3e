"""Dask collections. Only this folder imports Dask."""
