import io

import numpy as np
import pytest
from photo_files import AS_STORED, EVERY_KIND, IN_GREY, turned
from PIL import Image
from samples import encoded

import demiface
from demiface.io import images, sources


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
