"""Describing faces and comparing them."""
