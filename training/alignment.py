"""Trains the two landmark models: Kazemi and Sullivan's trees, and the network that refines any landmarks."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from demiface import geometry
from demiface.detection import aligner
from demiface.detection.scanning import box_on
from training import training
from training.samples import Samples
from training.training import convolution
from training.viewpoints import viewpoint
from training.workshop import Workshop
from demiface.models.runtime import standardised

STEPS = 11_000
FACES, THINGS = 52, 12
TREE_SAMPLES = 6_000


def fit_trees(shop: Workshop) -> None:
    import dlib

    samples, rng = Samples(shop), shop.rng("trees")
    images, shapes = [], []
    for row in rng.permutation(len(samples))[:TREE_SAMPLES]:
        turn = cv2.getRotationMatrix2D((112, 120), rng.normal(0, 10), 1)
        images.append(cv2.warpAffine(cv2.cvtColor(samples.pixels[row], cv2.COLOR_RGB2GRAY), turn, (224, 224)))
        landmarks = geometry.transform_points(samples.landmarks[row], np.asarray(turn, float))
        box = box_on(landmarks).reshape(2, 2)
        box = box.mean(0) + (box - box.mean(0)) * np.exp(rng.normal(0, 0.12)) + rng.normal(0, 8, 2)
        points = [dlib.point(*point) for point in np.round(landmarks).astype(int).tolist()]
        shapes.append([dlib.full_object_detection(dlib.rectangle(*box.astype(int).ravel().tolist()), points)])
    options = dlib.shape_predictor_training_options()
    options.cascade_depth, options.num_trees_per_cascade_level, options.tree_depth = 10, 150, 4
    options.oversampling_amount, options.oversampling_translation_jitter = 3, 0.05
    options.num_threads, options.random_seed = 2, str(shop.seed)
    dlib.train_shape_predictor(images, shapes, options).save(str(shop.out / "landmarks.dat"))


class _Aligner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [(3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 64, 2), (64, 64, 1), (64, 96, 2), (96, 96, 1)]
        self.body = nn.Sequential(*(convolution(*width) for width in widths), convolution(96, 48, size=1))
        self.neck = nn.Sequential(nn.Flatten(), nn.Linear(48 * 25, 128), nn.BatchNorm1d(128), nn.ReLU())
        self.head = nn.Linear(128, 11)

    def forward(self, view: Tensor) -> Tensor:
        features = self.neck(self.body(view))
        with torch.autocast("cpu", enabled=False):
            return self.head(features.float())


def fit_network(shop: Workshop) -> None:
    samples, rng = Samples(shop), shop.rng("aligner")
    halves = np.array([aligner.halved(pixels) for pixels in samples.pixels])
    things = np.array(shop.array("things-half")).reshape(-1, *halves.shape[1:])
    training.seed(rng)
    model = _Aligner()

    def batch() -> tuple[Tensor, Tensor]:
        views, offsets = [], []
        for row in rng.integers(len(samples), size=FACES):
            to_crop, landmarks = viewpoint(rng, rng.uniform(0.15, 1.2), samples.landmarks[row])
            views.append(aligner.view_of(halves[row], to_crop))
            offsets.append((landmarks - geometry.FRAME_LANDMARKS).ravel() / aligner.OFFSET_UNIT)
        for row in rng.integers(len(things), size=THINGS):
            views.append(aligner.view_of(things[row], viewpoint(rng, 0.6, geometry.FRAME_LANDMARKS)[0]))
        greyed = rng.random(len(views)) < 0.1
        views = [
            np.dstack([view[..., 1]] * 3) if grey else view for view, grey in zip(views, greyed, strict=True)
        ]
        return training.images([standardised(view) for view in views]), torch.tensor(
            np.array(offsets)
        ).float()

    is_face = torch.cat([torch.ones(FACES), torch.zeros(THINGS)])

    def loss() -> Tensor:
        views, offsets = batch()
        output = model(views)
        placing = functional.smooth_l1_loss(output[:FACES, :10], offsets, beta=0.05)
        return placing + 0.3 * functional.binary_cross_entropy_with_logits(output[:, 10], is_face)

    training.train(model, loss, STEPS, 4e-3)
    (shop.out / "aligner.onnx").write_bytes(training.exported(model, view=batch()[0][:1]))
