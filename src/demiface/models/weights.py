"""Finds the `deep` recipe's model files in a folder or on the Hugging Face hub, and checks their hashes."""

from __future__ import annotations

import errno
import logging
import os
import stat
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

from demiface.errors import ModelError
from demiface.models.fingerprints import sha256_of
from demiface.types import FaceNetwork, NetworkChoice

Asking: TypeAlias = Literal["patiently", "once", "never"]
"""How to ask the hub: with its client's retries, with none, or not at all."""

HUB_TIMEOUT_SECONDS = 4


@dataclass(frozen=True)
class ModelFile:
    name: str
    repository: str
    sha256: str

    def is_at(self, path: Path) -> bool:
        return sha256_of(path) == self.sha256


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


def find(model: ModelFile, models: Path | None = None, ask: Asking = "patiently") -> Path:
    """The file in `models`, else in DEMIFACE_MODELS, else from the hub's cache or the hub."""
    if folder := _pinned or models or os.environ.get("DEMIFACE_MODELS"):
        return _in_folder(model, Path(folder))
    return _from_hub(model, ask)


def locate(models: Path | None = None, ask: Asking = "patiently") -> tuple[Path, Path]:
    """YuNet's and SFace's files."""
    return find(YUNET, models, ask), find(SFACE, models, ask)


def identified(network: NetworkChoice) -> FaceNetwork | None:
    """A user's network with its absolute path, and the hash that its file has now."""
    if network is None:
        return None
    network = network if isinstance(network, FaceNetwork) else FaceNetwork(network)
    path = Path(network.path).expanduser().absolute()
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ModelError("bad_network", f"The face network {path} is not a file.")
        return replace(network, path=path, sha256=sha256_of(path))
    except OSError as error:
        raise ModelError(
            "models_missing", f"The face network {path} cannot be read: {error.strerror}."
        ) from error


def network_file(network: FaceNetwork) -> Path:
    """Where the network lies. Raises ModelError unless the file still has its hash."""
    path = _pinned / f"{network.sha256}.onnx" if _pinned else Path(network.path)
    now = identified(path)
    if now is None or now.sha256 != network.sha256:
        raise ModelError("models_altered", f"The face network {path} has changed.")
    return path


def pin(folder: Path) -> None:
    """Take all model files from `folder` from now on. A cluster's worker cannot use its client's paths."""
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


def _from_hub(model: ModelFile, ask: Asking) -> Path:
    from huggingface_hub import constants

    # Asking the hub's client for a file that it already holds would double the time of a cold start.
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{model.repository.replace('/', '--')}", "snapshots")
    held = [path for path in snapshots.glob(f"*/{model.name}") if path.is_file()]
    for path in held:
        if model.is_at(path):
            return path
    if ask == "never":
        raise ModelError("models_missing", f"{model.name} is not in the hub's cache.")
    path = _download(model, bool(held), ask)
    if not model.is_at(path):
        raise ModelError(
            "models_altered",
            f"The hub's {model.name} has the wrong SHA-256. "
            "Name a folder with the right file in DEMIFACE_MODELS.",
        )
    return path


def _download(model: ModelFile, again: bool, ask: Asking) -> Path:
    import huggingface_hub as hub

    # The hub's client reads its environment variable only at import, which may have happened already.
    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        try:
            url = hub.hf_hub_url(model.repository, model.name)
            hub.get_hf_file_metadata(url, token=False, timeout=HUB_TIMEOUT_SECONDS)
        except Exception as error:
            # Go on to the download, which retries, only if the failure may be temporary.
            if ask == "once" or not _is_temporary(error):
                raise
        logging.getLogger("demiface").info("Downloading %s from %s.", model.name, model.repository)
        return Path(hub.hf_hub_download(model.repository, model.name, token=False, force_download=again))
    except Exception as error:  # the client, its HTTP library and the disk each raise their own errors
        raise ModelError(
            "models_missing",
            f"{model.name} could not be downloaded: {_cause(error, hub.constants.HF_HUB_CACHE)} "
            "Or name a folder with the model files in DEMIFACE_MODELS.",
        ) from error


def _chain(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_chain(error.__cause__)]


def _status(error: BaseException) -> int | None:
    responses = (getattr(each, "response", None) for each in _chain(error))
    return next((response.status_code for response in responses if response is not None), None)


def _kinds(error: BaseException) -> str:
    """The class names of an error and its causes. Releases of the client use different HTTP libraries."""
    return " ".join(type(each).__name__ for each in _chain(error))


def _is_temporary(error: Exception) -> bool:
    status = _status(error) or 0
    temporary = ("ReadTimeout", "ReadError", "RemoteProtocolError")
    return status in (408, 429) or status >= 500 or any(kind in _kinds(error) for kind in temporary)


def _cause(error: Exception, cache: str) -> str:
    from urllib.request import getproxies

    kinds, root = _kinds(error), _chain(error)[-1]
    if "OfflineMode" in kinds:
        return "HF_HUB_OFFLINE is set. Unset it once."
    if status := _status(error):
        later = "Try again later." if _is_temporary(error) else "A proxy or a firewall may be in the way."
        return f"the hub answered with HTTP {status}. {later}"
    if "Proxy" in kinds or ("Connect" in kinds and getproxies().keys() & {"http", "https", "all"}):
        return f"there is no way through the proxy ({root}). Check HTTPS_PROXY."
    if "CERTIFICATE" in str(root):
        return "the hub's certificate is not trusted. If a proxy inspects traffic, set SSL_CERT_FILE."
    if "Timeout" in kinds:
        return "the hub did not answer in time. Try again later."
    if isinstance(root, OSError) and (root.filename or root.errno == errno.ENOSPC):
        return f"the cache {cache} cannot be written ({root.strerror}). Set HF_HOME to a folder that can."
    return f"the hub cannot be reached ({root}). Connect to huggingface.co once."
