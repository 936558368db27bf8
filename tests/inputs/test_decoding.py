import io
import zlib

import numpy as np
import pytest
from photo_files import AS_STORED, EVERY_KIND, IN_GREY, turned
from PIL import Image
from samples import encoded

import demiface
from demiface.io import conversion, images, sources


@pytest.fixture(scope="module")
def colours():
    """Smooth, and different in every corner and channel."""
    corners = np.array([[[250, 20, 20], [20, 250, 20]], [[20, 20, 250], [250, 250, 250]]], np.uint8)
    return Image.fromarray(corners).resize((48, 64), Image.BILINEAR)


def difference(pixels, image):
    assert pixels.dtype == np.uint8
    assert pixels.shape == (image.height, image.width, 3)
    return np.abs(pixels - np.asarray(image.convert("RGB"), int)).mean()


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("name", EVERY_KIND)
def test_every_kind_of_file_gives_the_same_upright_pixels(name, colours):
    expected = colours.convert("L") if name in IN_GREY else colours
    assert difference(sources.read(EVERY_KIND[name](colours)), expected) < 6


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", AS_STORED)
def test_a_reduced_photo_is_upright_and_knows_its_full_size(format, orientation, colours, monkeypatch):
    monkeypatch.setattr(images, "WORKING_PIXELS", 48 * 64)
    decoded = images.from_file(io.BytesIO(turned(colours.resize((192, 256)), orientation, format)))
    assert (decoded.size, decoded.reduction) == ((192, 256), 4)
    assert difference(decoded.pixels, colours) < 6


def test_a_photo_may_be_a_path_bytes_a_file_an_image_or_an_array(colours, tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(turned(colours, 6, "PNG"))
    array = np.asarray(colours)
    with path.open("rb") as file, Image.open(path) as image:
        photos = [path, str(path), path.read_bytes(), bytearray(path.read_bytes()), file, image, array]
        photos += [array / 255, array.astype(np.float32), array.astype(np.uint16) * 257, array.astype(int)]
        photos += [
            np.asarray(colours.convert("RGBA")),
            np.asfortranarray(array),
            demiface.from_bgr(array[..., ::-1]),
        ]
        assert [difference(sources.read(photo), colours) for photo in photos] == [0] * len(photos)
        assert image.size == (64, 48), "the caller's image is left as it was"


def test_what_is_transparent_is_not_seen(colours):
    hidden = colours.convert("RGBA")
    hidden.putalpha(0)
    assert (sources.read(encoded(hidden)) == 255).all()


@pytest.mark.parametrize("shape", [(3, 40, 40), (40,), (0, 40, 3), (2, 40, 40, 3)])
def test_an_array_of_another_shape_is_refused(shape):
    with pytest.raises(demiface.PhotoError) as refusal:
        sources.read(np.zeros(shape, np.uint8))
    assert refusal.value.code == "not_an_image"


@pytest.mark.parametrize("thing", [None, 7, io.StringIO("text")])
def test_something_that_is_no_photo_is_named(thing):
    with pytest.raises(demiface.UsageError, match=type(thing).__name__):
        sources.read(thing)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", [name for name in EVERY_KIND if name not in ("multi-picture.jpg", "motion-photo.jpg")]
)
def test_a_file_cut_anywhere_is_refused_or_whole(name, colours):
    noisy = Image.blend(
        colours, Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 48, 3), np.uint8)), 0.3
    )
    data = EVERY_KIND[name](noisy)
    whole, refused = sources.read(data), 0
    for length in np.linspace(1, len(data) - 1, 12).astype(int):
        try:
            assert np.array_equal(sources.read(data[:length]), whole)
        except demiface.PhotoError as refusal:
            assert refusal.code in ("damaged", "not_an_image")
            refused += 1
    assert refused >= 10


@pytest.mark.parametrize("reduction", [1, 2])
@pytest.mark.parametrize("orientation", AS_STORED)
def test_strips_give_what_the_whole_image_gives(orientation, reduction, monkeypatch):
    stored = np.random.default_rng(0).integers(0, 256, (37, 23, 3), np.uint8)
    image = Image.fromarray(stored)
    monkeypatch.setattr(conversion, "STRIP_PIXELS", 100)
    pixels = conversion.upright_rgb(image, orientation, reduction)
    assert np.array_equal(AS_STORED[orientation](pixels), np.asarray(image.reduce(reduction)))


def test_every_strip_of_a_deep_image_has_the_same_white(monkeypatch):
    monkeypatch.setattr(conversion, "STRIP_PIXELS", 4)
    deep = np.repeat([[257], [65_535]], 4, axis=1).astype(np.uint16)
    assert sources.read(encoded(deep))[:, 0, 0].tolist() == [1, 255]


@pytest.mark.parametrize(
    ("format", "side", "reduction"), [("JPEG", 640, 1), ("JPEG", 256, 2), ("JPEG", 10, 8), ("PNG", 10, 1)]
)
def test_only_a_jpeg_is_decoded_smaller_to_save_time(format, side, reduction, colours):
    photo = turned(colours.resize((480, 640)), 6, format)
    decoded = images.from_file(io.BytesIO(photo), images.AtLeast(side))
    assert (decoded.size, decoded.reduction) == ((480, 640), reduction)
    assert difference(decoded.pixels, colours.resize((480 // reduction, 640 // reduction))) < 6


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_a_garbled_exif_block_leaves_the_photo_sound(format, colours):
    exif = Image.Exif()
    exif.update({0x010F: "A maker", 0x011A: 72.0, 0x0128: 2, 0x0131: "A program"})
    exif.get_ifd(0x8769)[0x9003] = "2020:01:01 00:00:00"
    block = exif.tobytes().removeprefix(b"Exif\0\0")
    sound = encoded(colours, format, exif=exif.tobytes())
    start, expected, rng = sound.index(block), sources.read(sound), np.random.default_rng(0)
    for place in range(len(block)):
        garbled = bytearray(sound)
        end = min(place + int(rng.choice([1, 4, 200])), len(block))
        garbled[start + place : start + end] = rng.bytes(end - place)
        if format == "PNG":
            checksum = zlib.crc32(garbled[start - 4 : start + len(block)])
            garbled[start + len(block) : start + len(block) + 4] = checksum.to_bytes(4)
        assert np.array_equal(sources.read(bytes(garbled)), expected), place
