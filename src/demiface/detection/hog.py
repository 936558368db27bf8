"""The `classic` recipe's detector: dlib's HOG detector, followed by a Kazemi–Sullivan landmark model."""

from pathlib import Path

import cv2
import dlib
import numpy as np

from demiface.detection.pool import Pool
from demiface.detection.scanning import Reach, Scan
from demiface.types import Face, Floats, Pixels

# dlib's own threshold of zero misses half of all masked faces. The aligner rejects the false proposals.
THRESHOLD = -1.3
FEWEST_PROPOSALS, PROPOSALS_PER_MEGAPIXEL = 4, 40


class BoxDetector:
    """Dalal and Triggs's detector, as dlib trained it. Threads may share one."""

    def __init__(self) -> None:
        self._detectors = Pool(dlib.get_frontal_face_detector)

    def __call__(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """Boxes (n, 4) and their scores, the best first."""
        with self._detectors.borrowed() as detector:
            rectangles, scores, _ = detector.run(pixels, 0, THRESHOLD)
        megapixels = pixels.shape[0] * pixels.shape[1] / 1e6
        most = max(FEWEST_PROPOSALS, round(PROPOSALS_PER_MEGAPIXEL * megapixels))
        boxes = [[box.left(), box.top(), box.right(), box.bottom()] for box in rectangles]
        return np.array(boxes[:most], np.float64).reshape(-1, 4), np.array(scores[:most])


class Hog:
    # The detector sees no face under 80 pixels, so a glance enlarges a small photo.
    reach = Reach(glance=240, smallest=80, close=1.0, most_pixels=3_000_000)

    def __init__(self, landmark_model: Path) -> None:
        # On Windows, dlib cannot open every Unicode path. So the file's bytes are loaded as a pickled state.
        self._predictor = dlib.shape_predictor.__new__(dlib.shape_predictor)
        self._predictor.__setstate__((landmark_model.read_bytes(),))
        self._boxes = BoxDetector()

    def scan(self, scan: Scan) -> list[Face]:
        boxes, scores = self._boxes(scan.pixels)
        grey = cv2.cvtColor(scan.pixels, cv2.COLOR_RGB2GRAY)
        shapes = [self._predictor(grey, dlib.rectangle(*box)).parts() for box in boxes.astype(int).tolist()]
        landmarks = np.array([[(point.x, point.y) for point in shape] for shape in shapes], np.float64)
        return scan.faces(boxes, landmarks.reshape(-1, 5, 2), scores)

    def accept(self, proposed: float, confirmed: float) -> bool:
        return confirmed > (0.9 if proposed > 0 else 0.998)
