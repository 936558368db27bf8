"""Enrolled people, and searches among them."""

from demiface.gallery.core import Gallery

__all__ = ["Gallery"]
