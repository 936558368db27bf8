"""Rebuilds every aggregate that the recipes ship with. Run it as `python -m training`."""
