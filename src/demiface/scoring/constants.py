"""The constants that turn measurements into a score. `python -m benchmarks.constants` chooses them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """Scores, and all that is taken from them, are in standard deviations of an impostor's score."""

    skew: float
    """The skewness of impostors' scores. Look-alikes are more common than a normal distribution has them."""
    prior_mean: float
    """An impostor's mean score while the cohort is small. Any population has something in common."""
    prior_people: float
    """The prior mean counts as this many people of the cohort, all captured unlike the probe."""
    prior_people_for_std: float
    """The reference's standard deviation counts as this many people of the cohort."""
    warping_weight: float
    """DICW's weight beside the embedding's, when the whole short list was captured alike."""
    most_lowered: float
    """DICW lowers a score by this much at most, because a turned head spoils it for a mate too."""
    least_likeness: float
    """A capture likeness up to this is what photos from different cameras have."""
    allowance: float
    """What is taken from two photos that were captured identically, when nobody in the cohort was."""
    most_allowed: float
    """That part of the allowance stops here, because likeness beyond it comes from the person."""
    residual_allowance: float
    """What is taken from them in any case, because one camera makes look-alikes more alike."""
    reference_centring: float = 1
    """The share of the reference faces' mean that is taken from an embedding. It is not tuned."""
    needs_one_camera: bool = False
    """Whether a mate scores like a stranger when the two photos come from different cameras."""


NETWORK = Constants(
    skew=0.1,
    prior_mean=0.8,
    prior_people=10,
    prior_people_for_std=400,
    warping_weight=0.6,
    most_lowered=0.75,
    least_likeness=0.2,
    allowance=4,
    most_allowed=4,
    residual_allowance=0.25,
)
LOCAL_TEXTURE = Constants(
    skew=0.5,
    prior_mean=0.8,
    prior_people=0.5,
    prior_people_for_std=100,
    warping_weight=0.6,
    most_lowered=0.75,
    least_likeness=0.2,
    allowance=14,
    most_allowed=9,
    residual_allowance=0.5,
    # LBP is already centred on photos from many cameras, and the reference has only one.
    reference_centring=0,
    needs_one_camera=True,
)
