import pytest


def same(lines):
    """Equal to these JSON values, but for rounding: threads inside BLAS may move a score's last digits."""
    if isinstance(lines, dict):
        return {key: same(value) for key, value in lines.items()}
    if isinstance(lines, list):
        return list(map(same, lines))
    return pytest.approx(lines, abs=1e-3) if isinstance(lines, float) else lines
