"""Coordinate systems, and the maps between them.

- The face frame is the aligned 112×112 square that face networks such as ArcFace take as input.
- The head is a 128×128 square around the frame, at the same scale. It includes the chin.
- The mask covers the head with 64×64 pixels, and says what is hidden.
- The crop is a 224×224 upright cut from the photo, with a margin. A gallery stores it.

Every map is a 2×3 affine matrix that acts on (x, y). `to_photo` is a map into the photo's pixels.
"""

import math
import operator

import cv2
import numpy as np

from demiface.types import CROP_SIDE, AlignedFace, Box, Crop, Face, Floats, Mask, Pixels

FRAME_SIDE = 112
FRAME_LANDMARKS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
FRAME_EYE_DISTANCE = 35.24
MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
# The crop shows the frame at 1.4 times its size, with 24 of its pixels to spare on each side.
FRAME_TO_CROP = np.array([[1.4, 0.0, 33.6], [0.0, 1.4, 33.6]])
HEAD_SIDE = 128
HEAD_TO_FRAME = np.array([[1.0, 0.0, -8.0], [0.0, 1.0, 0.0]])
MASK_SIDE = 64
MASK_TO_FRAME = np.array([[2.0, 0.0, -7.5], [0.0, 2.0, 0.5]])
# If a view's pixels lie further apart than this in the photo, the photo is reduced first to avoid aliasing.
# Cubic interpolation is used for stored crops, and so has the stricter limit.
LONGEST_STEP = {cv2.INTER_CUBIC: 1.25, cv2.INTER_LINEAR: 2.0}
_UNIT_SQUARE = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])


def transform_points(points: Floats, mapping: Floats) -> Floats:
    return points @ mapping[:, :2].T + mapping[:, 2]


def inverse(mapping: Floats) -> Floats:
    """The map that undoes this one. OpenCV's function would release the GIL, which costs more than this."""
    (a, b, x), (c, d, y) = mapping.tolist()
    factor = 1 / (a * d - b * c or math.inf)
    a, b, c, d = d * factor, -b * factor, -c * factor, a * factor
    return np.array([[a, b, -a * x - b * y], [c, d, -c * x - d * y]])


def compose(first: Floats, then: Floats) -> Floats:
    """The map that applies `first` and then `then`."""
    both = then[:, :2] @ first
    both[:, 2] += then[:, 2]
    return both


def scale_of(mapping: Floats) -> float:
    return math.hypot(mapping[0, 0], mapping[1, 0])


def resizing(factor: float) -> Floats:
    """The map from an image to a copy that is `factor` times as large."""
    shift = (factor - 1) / 2
    return np.array([[factor, 0.0, shift], [0.0, factor, shift]])


def stretching(factors: Floats, shift: Floats) -> Floats:
    """The map that multiplies x and y by their own `factors`, and then adds `shift`."""
    return np.array([[factors[0], 0.0, shift[0]], [0.0, factors[1], shift[1]]])


def mirroring(width: int) -> Floats:
    return np.array([[-1.0, 0.0, width - 1.0], [0.0, 1.0, 0.0]])


def quarter_turns(count: int) -> Floats:
    """The map that turns the face frame about the middle of the head, by `count` times 90°."""
    return np.asarray(cv2.getRotationMatrix2D((55.5, 63.5), 90 * count, 1), np.float64)


def turned_upright(pixels: Pixels, count: int) -> tuple[Pixels, Floats]:
    """The image after `count` quarter turns anticlockwise, and the map from it back to the original."""
    if not count:
        return pixels, np.eye(2, 3)
    code = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)[count - 1]
    turned, back = np.asarray(cv2.rotate(pixels, code), np.uint8), quarter_turns(-count)[:, :2].round()
    middle, turned_middle = ((np.array(each.shape[1::-1]) - 1) / 2 for each in (pixels, turned))
    return turned, np.c_[back, middle - back @ turned_middle]


def similarity(source: Floats, target: Floats) -> Floats:
    """The rotation, scale and shift that take `source` points closest to `target`."""
    # As complex numbers, the rotation and scale are one factor. Plain Python beats NumPy on five points.
    here, there = ([complex(x, y) for x, y in points.tolist()] for points in (source, target))
    middle = sum(here) / len(here)
    conjugates = [(point - middle).conjugate() for point in here]
    turn = sum(map(operator.mul, conjugates, there)) / (
        sum(abs(each) ** 2 for each in conjugates) or math.nan
    )
    shift = sum(there) / len(there) - turn * middle
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def frame_on(landmarks: Floats) -> Floats:
    """The map from the face frame to the image that these landmarks (5, 2) are in."""
    return inverse(similarity(landmarks, FRAME_LANDMARKS))


def head_of(pixels: Pixels, frame_to_crop: Floats) -> Pixels:
    return warp(pixels, compose(HEAD_TO_FRAME, frame_to_crop), (HEAD_SIDE, HEAD_SIDE))


def on_grid(mask: Floats, grid_to_frame: Floats, side: int) -> Floats:
    """The mean of a mask over each cell of an upright square grid: (side * side,), in raster order."""
    to_mask = compose(grid_to_frame, inverse(MASK_TO_FRAME))
    corners = transform_points(np.array([[-0.5, -0.5], [side - 0.5, side - 0.5]]), to_mask)
    (left, top), (right, bottom) = np.round(corners + 0.5).astype(int)
    cells = cv2.resize(mask[top:bottom, left:right], (side, side), interpolation=cv2.INTER_AREA)
    return np.asarray(cells, np.float32).ravel()


def frame_in(head: Pixels) -> Pixels:
    """The face frame's pixels (112, 112, 3) within a head."""
    left = -int(HEAD_TO_FRAME[0, 2])
    return head[:FRAME_SIDE, left : left + FRAME_SIDE]


def warp(
    image: np.ndarray, to_image: Floats, size: tuple[int, int], interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """A view of this width and height. `to_image` maps it to the image, and it is black outside the image."""
    return cv2.warpAffine(image, to_image, size, flags=interpolation | cv2.WARP_INVERSE_MAP)


def crop_on(landmarks: Floats) -> Floats:
    """The map from a face's crop to the photo that its landmarks (5, 2) are in."""
    return compose(inverse(FRAME_TO_CROP), frame_on(landmarks))


def cut(pixels: Pixels, face: Face) -> Crop:
    """Cut a face out of a photo, upright and with a margin."""
    to_photo = crop_on(face.landmarks)
    upright = region(pixels, to_photo, CROP_SIDE, cv2.INTER_CUBIC)
    return Crop(
        upright,
        transform_points(face.landmarks, inverse(to_photo)),
        to_photo,
        (pixels.shape[1], pixels.shape[0]),
    )


def region(pixels: Pixels, to_photo: Floats, side: int, interpolation: int) -> Pixels:
    """A square view (side, side, channels) of a photo. A large region is reduced without aliasing."""
    scale = scale_of(to_photo)
    is_large = scale > LONGEST_STEP[interpolation]
    if not is_large and interpolation == cv2.INTER_LINEAR:
        return warp(pixels, to_photo, (side, side))
    # Keep only the part of the photo that the view reads. A cubic kernel reaches two pixels.
    size, margin = np.array(pixels.shape[1::-1]), scale if is_large else 3
    corners = transform_points(_UNIT_SQUARE * side, to_photo)
    start = np.clip(corners.min(0) - margin, 0, size - 1).astype(int)
    end = np.clip(corners.max(0) + margin, start + 1, size).astype(int)
    pixels, factor = pixels[start[1] : end[1], start[0] : end[0]], np.ones(2)
    if is_large:
        reduced = np.maximum(1, np.round((end - start) / scale)).astype(int)
        pixels = np.asarray(cv2.resize(pixels, reduced.tolist(), interpolation=cv2.INTER_AREA))
        factor = reduced / (end - start)
    to_pixels = compose(to_photo, stretching(factor, (0.5 - start) * factor - 0.5))
    if interpolation == cv2.INTER_LINEAR:
        return warp(pixels, to_pixels, (side, side))
    # OpenCV's cubic warp is twice as fast on floats as on bytes. `addWeighted` rounds back to bytes.
    view = warp(pixels.astype(np.float32), to_pixels, (side, side), interpolation)
    return np.asarray(cv2.addWeighted(view, 1, view, 0, 0, dtype=cv2.CV_8U))


def landmarks_in_photo(face: AlignedFace) -> Floats:
    """The aligner's landmarks (5, 2), in the photo's pixels."""
    return transform_points(face.landmarks, compose(face.to_crop, face.crop.to_photo))


def in_photo(crop: Crop, to_crop: Floats, size: tuple[int, int]) -> Mask:
    """Which pixels of a view lie inside the photo. `to_crop` maps the view, of this `size`, to the crop."""
    mapping = compose(to_crop, crop.to_photo).astype(np.float32)
    corners = transform_points(_UNIT_SQUARE * size, mapping)
    if corners.min() >= 0 and (corners < crop.photo_size - np.ones(2)).all():
        return np.ones(size[::-1], bool)
    columns, rows = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    x, y = (across * columns + (down * rows + shift) for across, down, shift in mapping)
    width, height = crop.photo_size
    return (x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5)


def paint(canvas: Pixels, crop: Crop, outline: Mask) -> None:
    """Set 255 in `canvas`, which has the photo's size, wherever `outline` is true in the crop."""
    smooth = cv2.warpAffine(outline.astype(np.uint8) * 255, crop.to_photo, crop.photo_size)
    canvas[smooth > 127] = 255


def area(box: Box) -> int:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def shared_area(first: Box, second: Box) -> int:
    left, top = map(max, first[:2], second[:2])
    right, bottom = map(min, first[2:], second[2:])
    return area((left, top, right, bottom))


def overlap(first: Box, second: Box) -> float:
    """The area of two boxes' intersection, as a share of the area of their union."""
    shared = shared_area(first, second)
    return shared / max(1, area(first) + area(second) - shared)
