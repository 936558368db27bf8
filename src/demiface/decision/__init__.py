"""From a likeness to a score, a threshold and an outcome."""
