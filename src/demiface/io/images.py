"""Decodes a photo to upright RGB pixels."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image, UnidentifiedImageError

from demiface.errors import PhotoError
from demiface.io import conversion
from demiface.types import Pixels

MAX_PIXELS = 250_000_000
# This is JPEG's own limit. A very long, thin photo would need far more memory than its pixels suggest.
MAX_SIDE = 65_535
# A larger photo is halved for as long as this many pixels remain.
WORKING_PIXELS = 11_000_000
# Pillow's other readers are not for photos, and one of them runs Ghostscript.
FORMATS = ("JPEG", "PNG", "HEIF", "BMP", "GIF", "PPM", "WEBP", "AVIF", "TIFF", "JPEG2000")
EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".heic", ".heif", ".hif", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".pnm", ".webp", ".avif", ".tif", ".tiff", ".jp2"}
)
# Huge photos are decoded one at a time, because each may take a gigabyte.
_huge_decoding = threading.Lock()


@dataclass(frozen=True, eq=False)
class Decoded:
    """`pixels` show the upright photo, `reduction` times smaller than its full width and height, `size`."""

    pixels: Pixels = field(repr=False)
    size: tuple[int, int]
    reduction: int = 1


@dataclass(frozen=True)
class AtLeast:
    """Allows any reduction that speeds up decoding and leaves the longer side at least `side` pixels long."""

    side: int


Reduction: TypeAlias = int | AtLeast | None


def from_file(file: BinaryIO, reduction: Reduction = None) -> Decoded:
    """Decode a photo, or raise PhotoError. Without a `reduction`, only a huge photo is reduced."""
    if not file.read(1):
        raise PhotoError("empty_file", "The file is empty. Save or copy the photo again.")
    with _pillow_errors():
        image = _open(file)
        _require_size(*image.size)
        reduction = _reduction_of(reduction, image)
        size, drafted = image.size, 1
        if reduction > 1 and image.draft(None, (max(1, size[0] // reduction), max(1, size[1] // reduction))):
            drafted = round(max(size) / max(image.size))
        with _huge_decoding if image.width * image.height > 4 * WORKING_PIXELS else nullcontext():
            image.load()
            # Read after loading, since the TIFF reader turns the image itself and then drops the tag.
            orientation = conversion.orientation_of(image)
            size = size if drafted > 1 else image.size
            pixels = conversion.upright_rgb(image, orientation, max(1, reduction // drafted))
            del image
    width, height = reversed(size) if orientation in conversion.SIDEWAYS else size
    return Decoded(pixels, (width, height), max(reduction, drafted))


def from_pillow(image: Image.Image) -> Decoded:
    _require_size(*image.size)
    with _pillow_errors():
        image.load()
        pixels = conversion.upright_rgb(image, conversion.orientation_of(image))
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
        array = conversion.to_bytes(array, conversion.white_of(array))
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
    warnings.filterwarnings(
        "ignore", "(Possibly )?corrupt EXIF|Metadata Warning|Truncated File Read", module="PIL"
    )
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
        raise PhotoError("damaged", "The photo is cut short or damaged. Save or copy it again.") from error


def _too_large() -> PhotoError:
    return PhotoError(
        "too_large", f"The photo is over the limit of {MAX_PIXELS // 10**6} megapixels. Reduce it."
    )


def _require_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large()
    if max(width, height) > MAX_SIDE:
        raise PhotoError(
            "too_large", f"A side of the photo is over the limit of {MAX_SIDE:,} pixels. Crop it."
        )
    if width * height == 0:
        raise PhotoError("not_an_image", "The image has no pixels.")


def _reduction_of(wanted: Reduction, image: Image.Image) -> int:
    if isinstance(wanted, int):
        return wanted
    reduction = 1
    while image.width * image.height >= WORKING_PIXELS * (2 * reduction) ** 2:
        reduction *= 2
    # Only JPEG can be decoded at a smaller size, and down to an eighth.
    if wanted and image.format in ("JPEG", "MPO"):
        while reduction < 8 and max(image.size) >= 2 * reduction * wanted.side:
            reduction *= 2
    return reduction
