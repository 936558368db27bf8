"""YuNet, run at the sizes that a photo needs."""

import threading
from pathlib import Path

import cv2
import numpy as np

from demiface.faces.scanning import Scan, distinct, faces_from
from demiface.types import Face, Floats, Pixels

CONFIDENCE = 0.5
# A glance finds, and places well, every face of more than about a tenth of the photo's longer side.
GLANCE_SIDE = 160
GLANCE_MARGIN = 16
GLANCE_SMALLEST = 22
# A closer look is for the rest: down to this many of the photo's pixels, if that takes no more than the limit.
SMALLEST_FACE = 40
SMALLEST_FOUND = 16
CLOSE_LOOK_PIXELS = 2_500_000


class YuNet:
    def __init__(self, model: Path) -> None:
        self._model = np.frombuffer(model.read_bytes(), np.uint8)
        self._local = threading.local()

    def find(self, pixels: Pixels) -> list[Face]:
        height, width = pixels.shape[:2]
        glance = GLANCE_SIDE / max(height, width)
        close = min(SMALLEST_FOUND / SMALLEST_FACE, (CLOSE_LOOK_PIXELS / (height * width)) ** 0.5)
        if close <= glance * 1.1:
            faces = self.scan(Scan.of(pixels, glance, GLANCE_MARGIN))
        else:
            detailed = Scan.of(pixels, close, GLANCE_MARGIN)
            glanced = self.scan(detailed.reduced(glance / close, GLANCE_MARGIN))
            large = [face for face in glanced if face.box[2] - face.box[0] >= GLANCE_SMALLEST / glance]
            faces = distinct([*large, *self.scan(detailed)])
        # A face that fills the frame is only seen with room around it.
        return faces or self.scan(Scan.of(pixels, glance * 0.6, GLANCE_SIDE * 3 // 10))

    def scan(self, scan: Scan) -> list[Face]:
        rows = self._detect(np.asarray(cv2.cvtColor(scan.pixels, cv2.COLOR_RGB2BGR)))
        boxes = np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]]
        return faces_from(scan, boxes, rows[:, 4:14].reshape(-1, 5, 2), rows[:, 14])

    def _detect(self, bgr: Pixels) -> Floats:
        if not hasattr(self._local, "detector"):
            cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
            nothing = np.empty(0, np.uint8)
            self._local.detector = cv2.FaceDetectorYN.create(
                "onnx", self._model, nothing, (320, 320), CONFIDENCE
            )
        self._local.detector.setInputSize(bgr.shape[1::-1])
        rows = self._local.detector.detect(bgr)[1]
        return np.empty((0, 15)) if rows is None else rows
