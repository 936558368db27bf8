"""Shows why: pictures, a report, and HTML for a notebook or the service's page.

Everything here draws results that were made with `explain=True`, and decides nothing.
"""

from demiface.explain.markup import html
from demiface.explain.pictures import picture, save_picture
from demiface.explain.report import Report

__all__ = ["Report", "html", "picture", "save_picture"]
