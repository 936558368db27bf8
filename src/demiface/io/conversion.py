"""Converts a Pillow image of any mode to upright RGB bytes. It works in strips, to save memory."""

from collections.abc import Iterator

import numpy as np
from PIL import ExifTags, Image

from demiface.types import Pixels

STRIP_PIXELS = 250_000
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)
_FIRST_ROW_LAST = (3, 4, 6, 7)


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation, from 1 to 8. Damaged EXIF data counts as 1, since the pixels are still usable."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        return int(orientation) if orientation in _TURNS else 1
    except Exception:  # Pillow's parser raises many kinds
        return 1


def upright_rgb(image: Image.Image, orientation: int, reduction: int = 1) -> Pixels:
    """A loaded image as bytes (height, width, 3), each the mean of `reduction` × `reduction` pixels."""
    white = None
    if image.mode.startswith(("I", "F")):
        white = max(white_of(np.asarray(strip)) for strip in _strips(image, reduction))
    width, height = (-(-side // reduction) for side in image.size)
    sideways = orientation in SIDEWAYS
    pixels = np.empty((width, height, 3) if sideways else (height, width, 3), np.uint8)
    done = 0
    for strip in _strips(image, reduction):
        strip = Image.fromarray(to_bytes(np.asarray(strip), white)) if white else _opaque(strip)
        strip = strip.reduce(reduction) if reduction > 1 else strip
        start = height - done - strip.height if orientation in _FIRST_ROW_LAST else done
        span, done = slice(start, start + strip.height), done + strip.height
        strip = strip.transpose(_TURNS[orientation]) if orientation in _TURNS else strip
        strip = strip if strip.mode == "RGB" else strip.convert("RGB")
        pixels[np.s_[:, span] if sideways else span] = np.asarray(strip)
    return pixels


def white_of(values: np.ndarray) -> int:
    """The value that stands for white. A sensor's 10 or 12 bits are often kept unscaled in 16."""
    highest = float(values.max(initial=0, where=np.isfinite(values)))
    # Resampling overshoots 1.0 a little, and 255.0 likewise.
    if values.dtype.kind == "f" and highest < 512:
        return 1 if highest < 2 else 255
    return 2 ** max(8, int(highest).bit_length()) - 1


def to_bytes(values: np.ndarray, white: int) -> Pixels:
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    values *= 255 / white
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)


def _strips(image: Image.Image, reduction: int) -> Iterator[Image.Image]:
    rows = reduction * max(1, STRIP_PIXELS // (image.width * reduction))
    if rows >= image.height:
        yield image
        return
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _opaque(image: Image.Image) -> Image.Image:
    """The image in grey or RGB, with a white background behind anything transparent, as in a viewer."""
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        paper = Image.new("RGB", image.size, "white")
        paper.paste(image, mask=image)
        return paper
    return image if image.mode in ("L", "RGB") else image.convert("RGB")
