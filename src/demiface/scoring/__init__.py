"""From templates to a verdict. docs/scoring.md has the equations, and the reason for each constant."""

from demiface.scoring.searcher import Searcher as Searcher
