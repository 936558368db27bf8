"""The limit of each quality measure.

A limit lies where two photos of one person begin not to match, or photos of different people begin to match.
"""

from collections.abc import Mapping

LEAST_BRIGHTNESS = 25.0
MOST_CLIPPED = 0.65
LEAST_CONTRAST = 0.17
LEAST_DYNAMIC_RANGE = 3.5
LEAST_EYE_DISTANCE = 12.0
LEAST_RESOLUTION = 6.8
MOST_BLOCKINESS = 0.15
LEAST_SHARPNESS = -8.8
MOST_ECHO = 0.17
MOST_NOISE = 12.0
MOST_STRIPES = 0.08
MOST_YAW = 62.0
MOST_DISTORTION = 0.8
"""This limit is high, because a broad or turned face looks like mild lens distortion."""


def problems_of(measures: Mapping[str, float]) -> tuple[str, ...]:
    """The problems, as keys of `types.QUALITY_ADVICE`. One that spoils other measures is reported alone."""
    if measures["eye_distance"] < LEAST_EYE_DISTANCE:
        return ("too_small",)
    exposure = {
        "too_dark": measures["brightness"] <= LEAST_BRIGHTNESS,
        "too_bright": measures["clipped"] > MOST_CLIPPED,
        "low_contrast": measures["contrast"] < LEAST_CONTRAST
        or measures["dynamic_range"] < LEAST_DYNAMIC_RANGE,
    }
    for problem, found in exposure.items():
        if found:
            return (problem,)
    others = {
        "blurred": measures["sharpness"] < LEAST_SHARPNESS or measures["echo"] > MOST_ECHO,
        "too_small": measures["resolution"] < LEAST_RESOLUTION or measures["blockiness"] > MOST_BLOCKINESS,
        "noisy": measures["noise"] > MOST_NOISE or measures["stripes"] > MOST_STRIPES,
        "turned_away": abs(measures["yaw"]) > MOST_YAW,
        "distorted": measures["distortion"] > MOST_DISTORTION,
    }
    return tuple(problem for problem, found in others.items() if found)
