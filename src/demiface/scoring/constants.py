"""The constants that turn measurements into a score. `python -m benchmarks.constants` chooses them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """Scores, and what is subtracted from them, are in standard deviations of an impostor's score."""

    skew: float
    """The skewness of impostors' scores. Look-alikes are more common than a normal distribution predicts."""
    prior_mean: float
    """The prior for an impostor's mean score, used when the cohort is small."""
    prior_people: float
    """The prior mean counts as this many people of the cohort, all captured unlike the probe."""
    prior_people_for_std: float
    """The reference's standard deviation counts as this many people of the cohort."""
    warping_weight: float
    """DICW's weight beside the embedding's, when the whole short list was captured alike."""
    most_lowered: float
    """DICW lowers a score by this much at most, because a change of light can spoil it for a mate."""
    least_likeness: float
    """A capture likeness up to this is what photos from different cameras have."""
    allowance: float
    """What is subtracted for two photos that were captured identically, when nobody in the cohort was."""
    most_allowed: float
    """The cap on that amount. The highest likenesses are those between two photos of one person."""
    residual_allowance: float
    """What is subtracted even if the whole cohort was captured so, since look-alikes then score higher."""
    reference_centring: float = 1
    """The share of the reference faces' mean that is taken from an embedding. It is not tuned."""
    likeness_under_covers: float = 0
    """The least likeness of two faces that hide the same part. It is not tuned."""
    needs_one_camera: bool = False
    """Whether a mate scores like a stranger when the two photos come from different cameras."""


NETWORK = Constants(
    skew=0.075,
    prior_mean=0.8,
    prior_people=10,
    prior_people_for_std=400,
    warping_weight=0.8,
    most_lowered=0.75,
    least_likeness=0.2,
    allowance=4,
    most_allowed=4,
    residual_allowance=0.25,
)
LOCAL_TEXTURE = Constants(
    skew=0.4,
    prior_mean=0.8,
    prior_people=0.5,
    prior_people_for_std=25,
    warping_weight=0.4,
    most_lowered=0.5,
    least_likeness=0.2,
    allowance=14,
    most_allowed=8,
    residual_allowance=0.5,
    # LBP is already centred on photos from many cameras, and the reference has only one.
    reference_centring=0,
    likeness_under_covers=0.7,
    needs_one_camera=True,
)
