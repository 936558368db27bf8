"""Shows the reasons for a result: as a picture, as a report, or as HTML for a notebook or the service.

This package only draws results that were made with `explain=True`. It decides nothing.
"""

from demiface.explain.markup import html
from demiface.explain.pictures import picture, save_picture
from demiface.explain.report import Report

__all__ = ["Report", "html", "picture", "save_picture"]
