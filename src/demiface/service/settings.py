"""The service's settings. The defaults are the safe choice."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property

from demiface.errors import UsageError
from demiface.executors.workers import cores
from demiface.pipeline.answers import Question
from demiface.types import SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
MOST_FRAMES = 30


@dataclass(frozen=True)
class Settings:
    """`workers` requests are worked on at once, and `queue` more may wait. The next gets 503.

    With `log`, each match is recorded in the gallery. With `attended`, someone watches every camera, so a
    match is a check-in without showing itself live.
    """

    token: str = field(repr=False)
    kiosk_token: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()
    most_bytes: int = 32_000_000
    workers: int = field(default_factory=cores)
    queue: int = 32
    upload_seconds: float = 60.0
    # Only the operator sets these rates. Otherwise a caller could lower the threshold for their own request.
    false_match: float = SEARCH_FALSE_MATCH
    verify_false_match: float = VERIFY_FALSE_MATCH
    log: bool = False
    attended: bool = False

    def __post_init__(self) -> None:
        for rate in self.false_match, self.verify_false_match:
            Question(rate)  # raises UsageError for a rate that is out of range
        for token in {self.token, self.kiosk_token}:
            if token is not None and not re.fullmatch(r"[!-~]+", token):
                raise UsageError(
                    "bad_token", "A token is ASCII letters, digits and punctuation, with no spaces."
                )
        if self.token == self.kiosk_token:
            raise UsageError(
                "bad_token",
                "DEMIFACE_KIOSK_TOKEN is the same as DEMIFACE_TOKEN, so a kiosk could change the gallery. "
                "Give it another.",
            )

    @cached_property
    def token_for_kiosk(self) -> str:
        """`kiosk_token`, or else a slow hash of `token`, which stays the same as long as `token` does."""
        return (
            self.kiosk_token
            or hashlib.pbkdf2_hmac("sha256", self.token.encode(), b"kiosk", 100_000, 24).hex()
        )
