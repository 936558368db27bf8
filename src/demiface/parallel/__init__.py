"""Batches of photos, on threads or on any executor."""
