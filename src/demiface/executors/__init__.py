"""Batches of photos on threads, on a Dask cluster, or on any other executor."""
