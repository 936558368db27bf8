"""Recognises enrolled people when part of the face is covered."""
