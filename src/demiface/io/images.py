"""Upright RGB pixels from a photo."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from demiface.errors import PhotoError
from demiface.types import Pixels

MAX_PIXELS = 250_000_000
# A larger photo is halved for as long as this many pixels remain.
WORKING_PIXELS = 11_000_000
# Pillow's other readers are not for photos, and one of them runs Ghostscript.
FORMATS = ("JPEG", "PNG", "HEIF", "BMP", "GIF", "PPM", "WEBP", "AVIF", "TIFF", "JPEG2000")
EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".heic", ".heif", ".hif", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".pnm", ".webp", ".avif", ".tif", ".tiff", ".jp2"}
)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# One at a time, or many cores would each hold a gigabyte.
_huge_decoding = threading.Lock()


@dataclass(frozen=True, eq=False)
class Decoded:
    """`pixels` show the upright photo, whose full width and height are `size`, `reduction` times smaller."""

    pixels: Pixels = field(repr=False)
    size: tuple[int, int]
    reduction: int = 1


def from_file(file: BinaryIO, reduction: int | None = None) -> Decoded:
    """Decode a photo. Unless told by how much, reduce it only if it is huge."""
    if not file.read(1):
        raise PhotoError("empty_file", "The file is empty. Save or copy the photo again.")
    with _pillow_errors():
        image = _open(file)
        _require_size(*image.size)
        reduction = reduction or _working_reduction(*image.size)
        size, drafted = image.size, 1
        if reduction > 1 and image.draft(None, (max(1, size[0] // reduction), max(1, size[1] // reduction))):
            drafted = round(max(size) / max(image.size))
        with _huge_decoding if image.width * image.height > 4 * WORKING_PIXELS else nullcontext():
            image.load()
            # Read after loading, since the TIFF reader turns the image itself and then drops the tag.
            orientation = _orientation(image)
            size = size if drafted > 1 else image.size
            image = _eight_bit(image)
            if reduction > drafted:
                image = image.reduce(reduction // drafted)
            pixels = _upright_rgb(image, orientation)
    return Decoded(pixels, (size[1], size[0]) if orientation >= 5 else size, max(reduction, drafted))


def from_pillow(image: Image.Image) -> Decoded:
    _require_size(*image.size)
    with _pillow_errors():
        image.load()
        pixels = _upright_rgb(_eight_bit(image), _orientation(image))
    return Decoded(pixels, (pixels.shape[1], pixels.shape[0]))


def from_array(array: np.ndarray) -> Decoded:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "uif" or not (
        array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    ):
        raise PhotoError(
            "not_an_image",
            f"An array of {array.dtype} with shape {array.shape} is no photo. "
            "Give numbers with shape (height, width, 3), in RGB order.",
        )
    _require_size(array.shape[1], array.shape[0])
    if array.dtype != np.uint8:
        array = _scaled(array)
    if array.shape[2:] != (3,):
        return from_pillow(Image.fromarray(array))
    return Decoded(np.ascontiguousarray(array), (array.shape[1], array.shape[0]))


def has_photo_header(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file, _pillow_errors():
            _open(file)
    except OSError:
        return False
    except PhotoError as error:
        return error.code == "too_large"
    return True


@cache
def _prepare_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)
    # Pillow's own limit is below a phone's 200 MP, and cannot be set for one call.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def _open(file: BinaryIO) -> Image.Image:
    _prepare_pillow()
    return Image.open(file, formats=FORMATS)


@contextmanager
def _pillow_errors() -> Iterator[None]:
    try:
        yield
    except PhotoError:
        raise
    except UnidentifiedImageError as error:
        raise PhotoError(
            "not_an_image",
            "This is no photo, or its start is damaged. Use JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP or GIF.",
        ) from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_large() from error
    except MemoryError as error:
        raise PhotoError("too_large", "There is not enough memory for this photo. Reduce it.") from error
    except Exception as error:  # the readers raise many kinds for a damaged file
        cause = " ".join(str(error).split())
        raise PhotoError(
            "damaged", f"The photo is cut short or damaged ({cause}). Save or copy it again."
        ) from error


def _too_large() -> PhotoError:
    return PhotoError(
        "too_large", f"The photo is over the limit of {MAX_PIXELS // 10**6} megapixels. Reduce it."
    )


def _require_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large()
    if width * height == 0:
        raise PhotoError("not_an_image", "The image has no pixels.")


def _working_reduction(width: int, height: int) -> int:
    reduction = 1
    while width * height >= WORKING_PIXELS * (2 * reduction) ** 2:
        reduction *= 2
    return reduction


def _orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return int(orientation) if orientation in _TURNS else 1


def _scaled(values: np.ndarray) -> Pixels:
    """Eight bits from deeper values. A sensor's 10 or 12 bits are often kept unscaled in 16."""
    real = values.dtype.kind == "f"
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    highest = float(values.max())
    # Resampling overshoots 1.0 a little, and 255.0 likewise.
    if real and highest < 512:
        top = 1 if highest < 2 else 255
    else:
        top = 2 ** max(8, int(highest).bit_length()) - 1
    values *= 255 / top
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)


def _eight_bit(image: Image.Image) -> Image.Image:
    """In grey or RGB, with anything transparent laid on white, as a viewer shows it."""
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(_scaled(np.asarray(image)))
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        paper = Image.new("RGB", image.size, "white")
        paper.paste(image, mask=image)
        return paper
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _upright_rgb(image: Image.Image, orientation: int) -> Pixels:
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
