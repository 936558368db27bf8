"""Enrolled people, and searches among them."""

from demiface.gallery.gallery import Gallery
from demiface.io.staff_lists import Entry

__all__ = ["Entry", "Gallery"]
