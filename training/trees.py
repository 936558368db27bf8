"""Fits Kazemi and Sullivan's regression trees, which give `classic` its first landmarks in a HOG box."""

import cv2
import dlib
import numpy as np

from demiface import geometry
from demiface.detection.boxes import box_on
from demiface.types import CROP_SIDE
from training.run import Run
from training.samples import Samples

SAMPLES, TREES_A_LEVEL = 9_000, 120


def fit(run: Run) -> None:
    samples, rng = Samples.load(run), run.rng("trees")
    images, shapes = [], []
    for row in rng.permutation(len(samples))[: run.scaled(SAMPLES)]:
        grey = cv2.resize(cv2.cvtColor(samples.half[row], cv2.COLOR_RGB2GRAY), (CROP_SIDE, CROP_SIDE))
        turn = np.asarray(cv2.getRotationMatrix2D((112, 120), rng.normal(0, 9), 1), float)
        images.append(cv2.warpAffine(grey, turn, (CROP_SIDE, CROP_SIDE)))
        landmarks = geometry.transform_points(samples.crop_landmarks[row], turn)
        box = box_on(landmarks).reshape(2, 2)
        box = box.mean(0) + (box - box.mean(0)) * np.exp(rng.normal(0, 0.12)) + rng.normal(0, 8, 2)
        points = [dlib.point(*point) for point in np.round(landmarks).astype(int).tolist()]
        shapes.append([dlib.full_object_detection(dlib.rectangle(*box.astype(int).ravel().tolist()), points)])
    options = dlib.shape_predictor_training_options()
    options.cascade_depth, options.tree_depth = 10, 4
    options.num_trees_per_cascade_level = run.scaled(TREES_A_LEVEL)
    options.oversampling_amount, options.oversampling_translation_jitter = 3, 0.05
    options.num_threads, options.random_seed = 1, str(run.seed)
    (model,) = dlib.train_shape_predictor(images, shapes, options).__getstate__()
    (run.out / "landmarks.dat").write_bytes(model)
