"""Drawn covers and simulated cameras: for matched covers, the reference faces, the demo and training."""
