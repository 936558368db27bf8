"""Rebuilds every model asset that the package ships. Run it as `python -m training`."""
