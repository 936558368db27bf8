"""Evaluates any method, recipe or file of scores, on the user's protocol or in the papers' experiments."""

from demiface.evaluation.experiments import detection, protocol, split
from demiface.evaluation.presets import ar_detection, ar_recognition, blocks, realistic
from demiface.evaluation.protocols import Split
from demiface.evaluation.report import Evaluation
from demiface.evaluation.resampling import Figure
from demiface.evaluation.setup import Setup

__all__ = [
    "Evaluation",
    "Figure",
    "Setup",
    "Split",
    "ar_detection",
    "ar_recognition",
    "blocks",
    "detection",
    "protocol",
    "realistic",
    "split",
]
