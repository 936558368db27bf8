"""One picture, saved in each of the ways that cameras and editors save it."""

import struct
import zlib
from functools import partial

import numpy as np
import pillow_heif
from PIL import Image
from samples import encoded

pillow_heif.register_heif_opener()

# How a camera held each way stores the pixels, written from the EXIF standard's rows and columns.
AS_STORED = {
    1: lambda upright: upright,
    2: lambda upright: upright[:, ::-1],
    3: lambda upright: upright[::-1, ::-1],
    4: lambda upright: upright[::-1],
    5: lambda upright: upright.swapaxes(0, 1),
    6: lambda upright: upright[:, ::-1].swapaxes(0, 1),
    7: lambda upright: upright[::-1, ::-1].swapaxes(0, 1),
    8: lambda upright: upright[::-1].swapaxes(0, 1),
}


def turned(image, orientation, format="JPEG", **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.ascontiguousarray(AS_STORED[orientation](np.asarray(image)))
    return encoded(stored, format, exif=exif.tobytes(), **options)


def deep_grey(image, format, bits=16):
    grey = np.asarray(image.convert("L"), np.float64) * (2**bits - 1) / 255
    return encoded(np.rint(grey).astype(np.uint16), format)


def png(width, height, depth, colour_type, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def deep_colour_png(image):
    rows = (np.asarray(image, np.uint16) * 257).astype(">u2")
    return png(*image.size, 16, 2, b"".join(b"\0" + row.tobytes() for row in rows))


def claiming(width, height):
    """A small file whose header claims this size."""
    return png(width, height, 8, 2, bytes(100))


jpeg = partial(encoded, format="JPEG", quality=95)

IN_COLOUR = {
    "clean.jpg": jpeg,
    **{f"orientation-{n}.jpg": partial(turned, orientation=n, quality=95) for n in AS_STORED},
    **{
        f"turned.{format.lower()}": partial(turned, orientation=6, format=format, **options)
        for format, options in {
            "PNG": {},
            "TIFF": {},
            "WEBP": {"quality": 95},
            "AVIF": {"quality": 95},
        }.items()
    },
    "turned.heic": partial(turned, orientation=6, format="HEIF", quality=90),
    "a.heic": partial(encoded, format="HEIF", quality=90),
    "a.webp": partial(encoded, format="WEBP", quality=95),
    "a.avif": partial(encoded, format="AVIF", quality=95),
    "a.png": encoded,
    "a.tiff": partial(encoded, format="TIFF", compression="tiff_lzw"),
    "a.bmp": partial(encoded, format="BMP"),
    "a.gif": partial(encoded, format="GIF"),
    "a.ppm": partial(encoded, format="PPM"),
    "really-png.jpg": encoded,
    "really-heic.jpeg": partial(encoded, format="HEIF", quality=90),
    "really-jpeg.heic": jpeg,
    "really-jpeg.txt": jpeg,
    "no-extension": jpeg,
    "UPPER.JPG": jpeg,
    "palette.png": lambda image: encoded(image.quantize()),
    "cmyk.jpg": lambda image: jpeg(image.convert("CMYK")),
    "cmyk.tif": lambda image: encoded(image.convert("CMYK"), "TIFF"),
    "progressive.jpg": partial(jpeg, progressive=True),
    "alpha.png": lambda image: encoded(image.convert("RGBA")),
    "alpha.webp": lambda image: encoded(image.convert("RGBA"), "WEBP", lossless=True),
    "16-bit-colour.png": deep_colour_png,
    "multi-picture.jpg": lambda image: jpeg(
        image, format="MPO", save_all=True, append_images=[image.reduce(4)]
    ),
    "motion-photo.jpg": lambda image: jpeg(image) + b"\0\0\0\x18ftypmp42" + bytes(5000),
    "broken-exif.jpg": partial(jpeg, exif=b"Exif\0\0II*\0\xff\xff\xff\x7fnonsense"),
    "with spaces, José and 山田.jpg": jpeg,
}
IN_GREY = {
    "grey.jpg": lambda image: jpeg(image.convert("L")),
    "grey.pgm": lambda image: encoded(image.convert("L"), "PPM"),
    "grey-alpha.png": lambda image: encoded(image.convert("LA")),
    "16-bit.png": partial(deep_grey, format="PNG"),
    "16-bit.tif": partial(deep_grey, format="TIFF"),
    "16-bit.pgm": partial(deep_grey, format="PPM"),
    "12-bits-in-16.tif": partial(deep_grey, format="TIFF", bits=12),
    "float.tif": lambda image: encoded(np.asarray(image.convert("L"), np.float32) / 255, "TIFF"),
}
EVERY_KIND = IN_COLOUR | IN_GREY
