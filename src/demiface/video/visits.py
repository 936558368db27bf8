from demiface.video.results import View, Visit

__all__ = ["View", "Visit"]
