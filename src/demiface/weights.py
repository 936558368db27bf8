"""The two model files of the `deep` recipe, from a folder or the hub, checked either way."""

from __future__ import annotations

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from demiface.errors import ModelError

HUB_TIMEOUT_SECONDS = 4


@dataclass(frozen=True)
class ModelFile:
    name: str
    repository: str
    sha256: str

    def is_at(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


YUNET = ModelFile(
    "face_detection_yunet_2023mar_int8bq.onnx",
    "opencv/face_detection_yunet",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = ModelFile(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "opencv/face_recognition_sface",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
_pinned: Path | None = None


def locate(models: Path | None = None) -> tuple[Path, Path]:
    """YuNet's and SFace's files: in `models`, else in DEMIFACE_MODELS, else from the hub."""
    if folder := _pinned or models or os.environ.get("DEMIFACE_MODELS"):
        return _in_folder(YUNET, Path(folder)), _in_folder(SFACE, Path(folder))
    return _from_hub(YUNET), _from_hub(SFACE)


def pin(folder: Path) -> None:
    """Make this process use `folder` whatever it is asked for: a client's paths mean nothing on a worker."""
    global _pinned
    _pinned = folder


def _in_folder(model: ModelFile, folder: Path) -> Path:
    path = folder.expanduser() / model.name
    origin = f"https://huggingface.co/{model.repository}"
    try:
        genuine = model.is_at(path)
    except OSError as error:
        raise ModelError(
            "models_missing", f"{path} cannot be read ({error.strerror}). Download it from {origin}."
        ) from error
    if not genuine:
        raise ModelError("models_altered", f"{path} has the wrong SHA-256. Download it again from {origin}.")
    return path


def _from_hub(model: ModelFile) -> Path:
    from huggingface_hub import constants

    # Asking the hub's client for a file that it already holds would double the time of a cold start.
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{model.repository.replace('/', '--')}", "snapshots")
    held = [path for path in snapshots.glob(f"*/{model.name}") if path.is_file()]
    for path in held:
        if model.is_at(path):
            return path
    path = _download(model, again=bool(held))
    if not model.is_at(path):
        raise ModelError(
            "models_altered",
            f"The hub's {model.name} has the wrong SHA-256. Name a folder with the right file by --models.",
        )
    return path


def _download(model: ModelFile, again: bool) -> Path:
    import huggingface_hub as hub

    # The variable is read only at import, which the calling program may have done already.
    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        # The download retries for a long while; this one request shows at once that there is no network.
        url = hub.hf_hub_url(model.repository, model.name)
        hub.get_hf_file_metadata(url, token=False, timeout=HUB_TIMEOUT_SECONDS)
        logging.getLogger("demiface").info("Downloading %s from %s.", model.name, model.repository)
        return Path(hub.hf_hub_download(model.repository, model.name, token=False, force_download=again))
    except Exception as error:  # the client raises its own kinds, its HTTP library's and the disk's
        raise ModelError(
            "models_missing",
            f"{model.name} could not be downloaded from the hub ({type(error).__name__}). "
            "Connect to huggingface.co once, or name a folder with the model files by --models or "
            "DEMIFACE_MODELS.",
        ) from error
