"""YuNet, the `deep` recipe's detector."""

from pathlib import Path

import cv2
import numpy as np

from demiface.detection.finder import Reach
from demiface.detection.pool import Pool
from demiface.detection.scanning import Scan
from demiface.types import Face

# Far below YuNet's own threshold, which misses most masked faces. The aligner weeds out what that lets in.
LEAST_CONFIDENCE = 0.3


class YuNet:
    # A close look shows a 40-pixel face at 24, in up to 12 megapixels.
    reach = Reach(glance=160, close=0.6, most_pixels=4_500_000)

    def __init__(self, model: Path) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        weights, nothing = np.frombuffer(model.read_bytes(), np.uint8), np.empty(0, np.uint8)
        self._detectors = Pool(
            lambda: cv2.FaceDetectorYN.create("onnx", weights, nothing, (320, 320), LEAST_CONFIDENCE)
        )

    def scan(self, scan: Scan) -> list[Face]:
        with self._detectors.borrowed() as detector:
            detector.setInputSize(scan.pixels.shape[1::-1])
            rows = detector.detect(cv2.cvtColor(scan.pixels, cv2.COLOR_RGB2BGR))[1]
        if rows is None:
            return []
        found = np.asarray(rows, np.float32)
        boxes = np.c_[found[:, :2], found[:, :2] + found[:, 2:4]]
        return scan.faces(boxes, found[:, 4:14].reshape(-1, 5, 2), found[:, 14])

    def accept(self, proposed: float, confirmed: float) -> bool:
        return confirmed > (0.5 if proposed > 0.6 else 0.95)
