"""The peer: OpenCV's YuNet and SFace with nothing around them. One face a photo, and one cosine a person.

    python benchmarks/peer.py enrol GALLERY PEOPLE
    python benchmarks/peer.py identify GALLERY PHOTOS --json --face central

GALLERY is a folder. Enrolment puts the model files in it, so a search needs only NumPy and OpenCV.
"""

import argparse
import json
import shutil
from pathlib import Path

import cv2
import numpy as np

THRESHOLD = 0.363
"""The cosine that OpenCV's documentation gives for SFace."""
LONGER_SIDE, MARGIN = 256, 48
"""YuNet sees a reduced photo, with room around it for a face that fills the frame."""
DETECTOR, RECOGNISER, PEOPLE = "yunet.onnx", "sface.onnx", "people.npz"


def install_models(folder: Path) -> None:
    """Copy demiface's model files. SFace gets float weights, because OpenCV cannot load it as published."""
    import onnx

    from demiface.models import graphs, weights

    yunet, sface = weights.locate()
    model = onnx.load(sface)
    nodes, constants = graphs.with_float_weights(model.graph)
    read = {name for node in nodes for name in node.input}
    tensors = [onnx.numpy_helper.from_array(constants[name], name) for name in sorted(read & set(constants))]
    inputs = [each for each in model.graph.input if each.name in read - set(constants)]
    model.graph.CopyFrom(onnx.helper.make_graph(nodes, "sface", inputs, model.graph.output, tensors))
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / RECOGNISER)
    shutil.copyfile(yunet, folder / DETECTOR)


class Peer:
    """Only one thread may use a Peer."""

    def __init__(self, folder: Path) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._yunet = cv2.FaceDetectorYN.create(str(folder / DETECTOR), "", (32, 32), score_threshold=0.5)
        self._sface = cv2.FaceRecognizerSF.create(str(folder / RECOGNISER), "")

    def embedding(self, photo: Path) -> np.ndarray | None:
        """The central face's embedding, with unit length, or None if there is no face."""
        pixels = cv2.imread(str(photo))
        factor = min(1, LONGER_SIDE / max(pixels.shape))
        view = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        view = cv2.copyMakeBorder(view, *[MARGIN] * 4, cv2.BORDER_CONSTANT)
        height, width = view.shape[:2]
        self._yunet.setInputSize((width, height))
        _, faces = self._yunet.detect(view)
        if faces is None:
            return None
        face = min(faces, key=lambda row: np.hypot(*(2 * row[:2] + row[2:4] - (width, height))))
        # alignCrop reads only the five landmarks.
        face[4:14] = (face[4:14] - MARGIN) / factor
        values = self._sface.feature(self._sface.alignCrop(pixels, face)).ravel()
        return values / np.linalg.norm(values)


def enrol(gallery: Path, people: Path) -> None:
    install_models(gallery)
    peer = Peer(gallery)
    embedded = {photo: peer.embedding(photo) for photo in sorted(people.glob("*/*"))}
    found = {photo: embedding for photo, embedding in embedded.items() if embedding is not None}
    np.savez(gallery / PEOPLE, names=[photo.parent.name for photo in found], embeddings=list(found.values()))


def identify(gallery: Path, photos: Path) -> None:
    peer, people = Peer(gallery), dict(np.load(gallery / PEOPLE))
    for photo in sorted(photos.iterdir()):
        faces = []
        if (embedding := peer.embedding(photo)) is not None:
            cosines = people["embeddings"] @ embedding
            score, name = float(cosines.max()), people["names"][cosines.argmax()]
            faces.append({"person": name if score >= THRESHOLD else None, "score": score})
        print(json.dumps({"path": str(photo), "faces": faces}))


if __name__ == "__main__":
    commands = {"enrol": enrol, "identify": identify}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("gallery", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--json", action="store_true", help="there is no other output")
    parser.add_argument("--face", choices=["central"], help="there is no other choice")
    options = parser.parse_args()
    commands[options.command](options.gallery, options.folder)
