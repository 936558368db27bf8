"""Trains the aligner: landmarks, face or no face, the quarter turn, and distortion."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from demiface import geometry
from demiface.detection import aligner
from demiface.types import Floats, Pixels
from training import networks, quantisation, scenes, warps
from training.misalignment import jitters, misaligned
from training.networks import Residual, convolution
from training.run import Run
from training.samples import Samples

STEPS = 21_000
UPRIGHT, TURNED, NEGATIVES, THROUGH_LENS = 43, 6, 9, 6
"""How many samples of each kind a batch holds."""
LENSES = 3_000
UNDISTORTED, DISTORTED = 0.8, 3.5
"""The `warps.deformation`, in frame pixels, at which the target of `distortion` is 0 and 1."""


class _Aligner(nn.Module):
    """Each cell of a 10×10 grid votes for each landmark, and the votes are weighted by a softmax.

    So a landmark that is in view is placed by its own surroundings, and a hidden one by the rest.
    """

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Sequential(
            networks.Stem(aligner.SIDE, 32),
            Residual(convolution(32, 32)),
            convolution(32, 64, 2),
            Residual(convolution(64, 64)),
        )
        self.far = nn.Sequential(convolution(64, 96, 2), Residual(convolution(96, 96), convolution(96, 96)))
        self.whole = nn.Sequential(
            convolution(96, 32, size=1),
            nn.Flatten(),
            nn.Sequential(nn.Linear(32 * 25, 128, bias=False), nn.BatchNorm1d(128), nn.ReLU()),
        )
        self.verdicts = nn.Linear(128, 6)
        self.far_up, self.whole_up = convolution(96, 64, size=1), nn.Linear(128, 64)
        self.joined, self.votes = convolution(64, 64, size=1), nn.Linear(64, 15)
        cells = np.dstack(np.meshgrid(*[np.arange(10) * 8 + 3.5] * 2)).reshape(-1, 1, 2)
        offsets = geometry.transform_points(cells, aligner.VIEW_TO_FRAME) - geometry.FRAME_LANDMARKS
        self.cells = nn.Buffer(torch.from_numpy(offsets / aligner.OFFSET_UNIT).float())
        self.prior = nn.Parameter(-self.cells.square().sum(2, keepdim=True) / 12)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Offsets (n, 5, 2), classes (n, 5) and distortion (n,): logits in training, else probabilities."""
        near = self.near(views)
        far = self.far(near)
        whole = self.whole(far)
        joined = self.joined(
            near + networks.doubled(self.far_up(far)) + self.whole_up(whole)[..., None, None]
        )
        with torch.autocast("cpu", enabled=False):
            votes = self.votes(joined.permute(0, 2, 3, 1).float()).reshape(-1, 100, 5, 3)
            weights = (votes[..., 2:] + self.prior).softmax(1)
            offsets = (weights * (self.cells + votes[..., :2])).sum(1)
            classes, distortion = self.verdicts(whole.float()).split([5, 1], 1)
        if not self.training:
            classes, distortion = classes.softmax(1), distortion.sigmoid()
        return offsets, classes, distortion[:, 0]


def train(run: Run) -> None:
    samples, rng = Samples.load(run), run.rng("aligner")
    negatives = run.array("negatives-half").reshape(-1, *samples.half.shape[1:])
    frames, undeformed = _frames(samples), np.flatnonzero(samples.deformation == 0)
    lenses = [_lens(rng) for _ in range(run.scaled(LENSES))]
    torch.manual_seed(int(rng.integers(2**31)))
    model, rigid = _Aligner(), _rigid_part()

    def losses() -> dict[str, Tensor]:
        rows, others = (
            rng.integers(len(samples), size=UPRIGHT + TURNED),
            rng.integers(len(negatives), size=NEGATIVES),
        )
        turns = np.r_[np.zeros(UPRIGHT, int), rng.integers(1, 4, TURNED), rng.integers(4, size=NEGATIVES)]
        amounts = np.r_[
            rng.uniform(0.2, 1.1, UPRIGHT), rng.uniform(0.5, 1.4, TURNED), np.full(NEGATIVES, 0.6)
        ]
        is_tilted = rng.random(len(turns)) < np.where(turns, 0.3, 0.08)
        errors = _square(jitters(rng, amounts, is_tilted * rng.uniform(-0.75, 0.75, len(turns))))
        is_mirrored = rng.random(len(turns)) < 0.5
        true_frames = np.concatenate(
            [frames[rows], np.tile(_square(geometry.FRAME_TO_CROP), (NEGATIVES, 1, 1))]
        )
        true_frames[is_mirrored] @= _MIRROR
        to_crops = true_frames @ errors @ _TURNS[turns]
        views = _views([*(samples.half[row] for row in rows), *(negatives[row] for row in others)], to_crops)
        # The network could memorise the few lenses of the stored samples, so new ones are drawn here.
        origins, deformations = zip(
            *(lenses[row] for row in rng.integers(len(lenses), size=THROUGH_LENS)), strict=True
        )
        for row, own in zip(rng.choice(undeformed, THROUGH_LENS), origins, strict=True):
            in_half = cv2.transform(own, aligner.CROP_TO_HALF @ frames[row])
            views.append(
                cv2.remap(samples.half[row], in_half, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            )
        offsets, classes, distortion = model(networks.recoloured(views, rng))

        rows, landmarks = rows[:UPRIGHT], samples.crop_landmarks[rows[:UPRIGHT]]
        landmarks = np.where(
            is_mirrored[:UPRIGHT, None, None], landmarks[:, geometry.MIRRORED_LANDMARKS], landmarks
        )
        misses = offsets[:UPRIGHT] - torch.from_numpy(_offsets(landmarks, to_crops[:UPRIGHT])).float()
        turns[-NEGATIVES:] = aligner.NO_FACE
        turns = np.r_[turns, np.zeros(THROUGH_LENS, int)]
        distortion = torch.cat([distortion[:UPRIGHT], distortion[-THROUGH_LENS:]])
        strength = np.interp(np.r_[samples.deformation[rows], deformations], [UNDISTORTED, DISTORTED], [0, 1])
        with torch.autocast("cpu", enabled=False):
            return {
                "landmarks": _mean_length(misses),
                # The face network is affected only by the part of an error that moves the whole frame.
                "frame": _mean_length((misses.flatten(1) @ rigid).reshape(-1, 5, 2)),
                "class": 0.7 * functional.cross_entropy(classes, torch.from_numpy(turns)),
                "distortion": 0.8
                * functional.binary_cross_entropy_with_logits(distortion, torch.from_numpy(strength).float()),
            }

    networks.train(model, losses, run.scaled(STEPS))
    _report(model, Samples.load(run, "held-out"), rng)
    example = torch.zeros(2, aligner.SIDE, aligner.SIDE, 3, dtype=torch.uint8)
    in_floats = run.work / "aligner-in-floats.onnx"
    in_floats.write_bytes(networks.exported(model, ["offsets", "classes", "distortion"], views=example))
    quantisation.quantise(run, in_floats)


def _lens(rng: np.random.Generator) -> tuple[Floats, float]:
    """The point of the frame (80, 80, 2) that each pixel of a view shows, and the deformation."""
    margin = int(rng.integers(4, 45))
    landmarks = geometry.FRAME_LANDMARKS + np.array([margin + 8, margin])
    origins = warps.lens((geometry.HEAD_SIDE + 2 * margin,) * 2, landmarks, rng)
    frame = misaligned(rng, rng.uniform(0.1, 0.7), warps.located(landmarks, origins))
    view = aligner.view_of(origins, geometry.compose(aligner.VIEW_TO_FRAME, frame))
    return view - np.array([margin + 8, margin], np.float32), warps.deformation(origins, landmarks)


def _square(maps: Floats) -> Floats:
    """Affine maps (..., 2, 3) as (..., 3, 3), which multiply."""
    return np.concatenate([maps, np.broadcast_to([[0, 0, 1.0]], (*maps.shape[:-2], 1, 3))], axis=-2)


_MIRROR = _square(geometry.mirroring(geometry.FRAME_SIDE))
_TURNS = _square(np.array([geometry.quarter_turns(count) for count in range(4)]))


def _frames(samples: Samples) -> Floats:
    return _square(np.array([geometry.frame_on(landmarks) for landmarks in samples.crop_landmarks]))


def _views(halves: list[Pixels], to_crops: Floats) -> list[Pixels]:
    to_halves = aligner.CROP_TO_HALF @ to_crops @ _square(aligner.VIEW_TO_FRAME)
    return [aligner.view_of(*pair) for pair in zip(halves, to_halves, strict=True)]


def _offsets(landmarks: Floats, to_crops: Floats) -> Floats:
    to_frames = np.linalg.inv(to_crops)
    in_frames = landmarks @ to_frames[:, :2, :2].transpose(0, 2, 1) + to_frames[:, None, :2, 2]
    return (in_frames - geometry.FRAME_LANDMARKS) / aligner.OFFSET_UNIT


def _rigid_part() -> Tensor:
    """(10, 10): projects offsets onto those that a shift, a turn and a change of size can make."""
    x, y = geometry.FRAME_LANDMARKS.T
    motions = np.array([np.c_[x, y].ravel(), np.c_[-y, x].ravel(), [1, 0] * 5, [0, 1] * 5])
    return torch.from_numpy(np.linalg.pinv(motions) @ motions).float()


def _mean_length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 1e-3).sqrt().mean()


def _report(model: nn.Module, held_out: Samples, rng: np.random.Generator) -> None:
    """Print the errors after one pass on held-out people, starting from a detector's usual error."""
    to_crops = _frames(held_out) @ _square(jitters(rng, np.full(len(held_out), 0.4)))
    views = torch.from_numpy(np.array(_views(list(held_out.half), to_crops)))
    with torch.no_grad():
        offsets, classes, distortion = (
            torch.cat(each).numpy() for each in zip(*map(model, views.split(64)), strict=True)
        )
    misses = aligner.OFFSET_UNIT * np.linalg.norm(
        offsets - _offsets(held_out.crop_landmarks, to_crops), axis=2
    )
    for number, cover in enumerate(scenes.COVERS):
        if (rows := (held_out.cover == number) & (held_out.deformation == 0)).any():
            print(
                f"  held out, {cover}: landmarks {misses[rows].mean():.2f} px off, "
                f"{np.mean(classes[rows, 0] > 0.5):.1%} upright faces, "
                f"{np.mean(distortion[rows] > 0.5):.1%} distorted"
            )
    if (rows := held_out.deformation >= DISTORTED).any():
        print(f"  held out, through a strong lens: {np.mean(distortion[rows] > 0.5):.1%} distorted")
