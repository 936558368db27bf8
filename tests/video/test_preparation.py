"""Frames from troubled cameras are made fit to examine, or left out."""

import itertools

import av
import cv2
import numpy as np
import pytest
from samples import encoded
from video_clips import frames, names, walk
from video_servers import ReplayCamera

import demiface
from demiface.demo import clip
from demiface.video.sources import open_source
from demiface.video.sources.interlacing import deinterlaced
from demiface.video.sources.live import Lag
from demiface.video.sources.preparation import StreamFrames

TS_PACKET = 188
QUIET_X265 = "log-level=none:pools=none:frame-threads=1"


def texture(seed, size=(192, 128)):
    noise = np.random.default_rng(seed).integers(40, 216, (size[1] // 8, size[0] // 8, 3), np.uint8)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def examined(source, fps=25):
    return [frame.pixels for frame in open_source(source, fps).frames]


def distance(one, other):
    return np.abs(one.astype(int) - other).mean()


def woven(earlier, later, first_row):
    frame = later.copy()
    frame[first_row::2] = earlier[first_row::2]
    return frame


@pytest.mark.parametrize("first_row", [0, 1], ids=["top first", "bottom first"])
@pytest.mark.parametrize("flags", ["+ilme+ildct", "-ildct"], ids=["flagged", "not flagged"])
@pytest.mark.slow
def test_people_who_move_in_interlaced_video_are_named(gallery, tmp_path, flags, first_row):
    shown = frames(walk("s5", 0, 1.2), walk("s16", 1.2, 2.4), walk("s6", 2.4, 3.6), fps=10, size=(480, 272))
    combed = [woven(frame, np.roll(frame, 14, axis=1), first_row) for frame in shown]
    clip.write(tmp_path / "door.mp4", combed, 10, "libx264", {"flags": flags, "qp": "18", "preset": "fast"})
    assert names(gallery.watch(tmp_path / "door.mp4")) == ["s5", None, "s6"]


@pytest.mark.parametrize("shift", [3, 20])
def test_only_what_moves_loses_a_field(shift):
    still = texture(0, (384, 128))
    later = still.copy()
    later[:, :128] = np.roll(still, shift, axis=1)[:, :128]
    (mended,) = examined([woven(still, later, 0)])
    assert distance(mended[:, :128], still[:, :128]) < 2
    assert np.array_equal(mended[:, 192:], still[:, 192:])


def test_a_progressive_frame_is_left_alone():
    noise = np.random.default_rng(0).normal(0, 6, (128, 192, 3))
    for frame in (texture(0), (texture(0) + noise).clip(0, 255).astype(np.uint8)):
        assert deinterlaced(frame) is frame


@pytest.mark.parametrize("lit_row", [0, 1])
def test_of_two_fields_the_lit_one_is_kept(lit_row):
    assert distance(deinterlaced(woven(texture(0), texture(0) // 8, lit_row)), texture(0)) < 2


@pytest.mark.parametrize(
    ("fps", "pattern"),
    [
        (30, "01"),
        (30, "10"),
        (30, "001"),
        (30, "000100"),
        (20, "0011"),
        (15, "010"),
        (60, "0001"),
        (10, "01"),
    ],
)
@pytest.mark.parametrize("reach", [slice(None), slice(64, 128)], ids=["all", "the middle"])
@pytest.mark.slow
def test_a_blinking_lamp_gives_lit_frames(tmp_path, fps, pattern, reach):
    lit, dark = texture(0), texture(0)
    dark[:, reach] //= 6
    shown = [lit if on == "1" else dark for on in itertools.islice(itertools.cycle(pattern), fps + 1)]
    clip.write(tmp_path / "lamp.mp4", shown, fps, "libx264", {"qp": "18", "preset": "ultrafast"})
    for source in (tmp_path / "lamp.mp4", shown):
        assert [distance(frame, lit) < 6 for frame in examined(source, fps)[1:]] == [True] * 5


def test_a_flash_that_blinds_is_not_preferred():
    plain = texture(0)
    blinded = cv2.multiply(plain, (3, 3, 3, 0))
    assert [distance(frame, plain) for frame in examined([blinded, plain] * 16, 30)[1:]] == [0] * 5


def test_a_live_mjpeg_source_does_not_skip_the_lit_frames_of_a_blinking_lamp(tmp_path):
    shown = ([texture(0) // 6] * 3 + [texture(0), texture(0) // 6]) * 4
    (tmp_path / "lamp.mjpeg").write_bytes(b"".join(encoded(frame, "JPEG") for frame in shown))
    with av.open(tmp_path / "lamp.mjpeg", format="mjpeg") as container:
        prepared, picked = StreamFrames(container.streams.video[0]), []
        for number, packet in enumerate(itertools.islice(container.demux(), len(shown))):
            if not prepared.may_skip(packet, number / 25):
                picked += prepared.frames_in(packet, lambda _, seconds=number / 25: seconds)
    assert [distance(frame.pixels, texture(0)) < 10 for frame in picked[1:]] == [True] * 3


def test_a_caller_may_decode_every_frame_into_one_array():
    def shown():
        buffer = texture(0)
        for number in range(31):
            buffer[:] = texture(0) // (1 if number % 2 else 6)
            yield buffer

    assert [distance(frame, texture(0)) for frame in examined(shown(), 30)[1:]] == [0] * 5


@pytest.mark.parametrize(
    "tag",
    [f"matrix_coefficients={number}" for number in (3, 8, 10, 11, 12, 13, 14, 15, 16, 17)]
    + ["transfer_characteristics=9", "colour_primaries=3"],
)
def test_any_colour_tag_is_read(tmp_path, tag):
    clip.write(tmp_path / "plain.ts", [texture(0)] * 10, 25, "libx264", {"qp": "10"})
    with av.open(tmp_path / "plain.ts") as plain, av.open(tmp_path / "tagged.ts", "w") as tagged:
        stream = tagged.add_stream_from_template(plain.streams.video[0])
        tagger = av.BitStreamFilterContext(f"h264_metadata={tag}", plain.streams.video[0], stream)
        for packet in plain.demux():
            for each in tagger.filter(packet) if packet.size else ():
                each.stream = stream
                tagged.mux(each)
    assert [distance(frame, texture(0)) < 8 for frame in examined(tmp_path / "tagged.ts")] == [True] * 2


def scenes_losing_packets(path, codec, damaged):
    """Four scenes of a second. The second one's key frame, or a later frame of it, loses its middle."""
    shown = [np.roll(texture(number // 25), number % 25, axis=1) for number in range(100)]
    options = {"g": "25", "bf": "0", "sc_threshold": "1000000000" if codec == "mpeg2video" else "0"}
    if codec == "libx265":
        options = {"x265-params": f"{QUIET_X265}:keyint=25:bframes=0:scenecut=0:open-gop=0:qp=8"}
    clip.write(path, shown, 25, codec, options | ({"qp": "8"} if codec == "libx264" else {"maxrate": "0"}))
    with av.open(path) as container:
        places = [packet.pos for packet in container.demux(video=0)]
    contents, cut = path.read_bytes(), places[damaged] + TS_PACKET
    path.write_bytes(contents[:cut] + contents[cut + 3 * TS_PACKET :])
    return shown


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
@pytest.mark.parametrize("damaged", [25, 33], ids=["key frame", "later frame"])
@pytest.mark.slow
def test_no_frame_is_examined_between_a_lost_packet_and_the_next_key_frame(tmp_path, codec, damaged):
    shown, seen = scenes_losing_packets(tmp_path / "lossy.ts", codec, damaged), {}
    with pytest.raises(demiface.VideoError, match="is damaged") as caught:
        for frame in open_source(tmp_path / "lossy.ts", 25).frames:
            seen[round(frame.seconds * 25)] = frame.pixels
    assert caught.value.code == "cut_short"
    assert list(seen) == [*range(0, damaged - 1, 5), *range(50, 100, 5)]
    assert all(distance(pixels, shown[number]) < 12 for number, pixels in seen.items())


@pytest.mark.slow
def test_a_stream_that_loses_packets_says_so_and_shows_no_stale_pixels(tmp_path, caplog, monkeypatch):
    # A busy machine must not skip over the damage.
    monkeypatch.setattr(Lag, "skips", lambda *_: False)
    shown = scenes_losing_packets(tmp_path / "lossy.ts", "libx265", 25)
    with ReplayCamera() as camera:
        camera.show(tmp_path / "lossy.ts")
        source = open_source(camera.url, 25)
        for frame in (frame for frame in source.frames if frame.pixels is not None):
            distances = [distance(frame.pixels, each) for each in shown]
            assert min(distances) < 8 and not 25 <= np.argmin(distances) < 50
            if np.argmin(distances) >= 50:
                break
        source.frames.close()
    assert caplog.text.count("arrives damaged") == 1


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", {"x264-params": "keyint=25:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}),
        ("libx264", {"x264-params": "keyint=25:intra-refresh=1:scenecut=0"}),
        ("libx265", {"x265-params": f"{QUIET_X265}:keyint=25:open-gop=1:scenecut=0"}),
        ("mpeg2video", {"g": "25", "bf": "2"}),
    ],
    ids=["open GOP", "intra refresh", "H.265", "MPEG-2"],
)
@pytest.mark.slow
def test_a_recording_that_begins_between_key_frames_is_whole(tmp_path, codec, options):
    path = tmp_path / "late.ts"
    clip.write(path, (np.roll(texture(0), number, axis=1) for number in range(125)), 25, codec, options)
    with av.open(path) as container:
        start = [packet.pos for packet in container.demux(video=0)][10]
    path.write_bytes(path.read_bytes()[start:])
    assert len(examined(path)) >= 14


def test_frames_that_a_decoder_would_drop_in_silence_count_as_damage(tmp_path):
    shown = (np.roll(texture(0), number, axis=1) for number in range(50))
    clip.write(tmp_path / "all.mkv", shown, 25, "libx265", {"x265-params": f"{QUIET_X265}:bframes=0"})
    with av.open(tmp_path / "all.mkv") as whole, av.open(tmp_path / "gap.mkv", "w") as gap:
        stream = gap.add_stream_from_template(whole.streams.video[0])
        for number, packet in enumerate(whole.demux()):
            if packet.size and number != 20:
                packet.stream = stream
                gap.mux(packet)
    with pytest.raises(demiface.VideoError, match=r"damaged or cut short at 0\.8 s"):
        examined(tmp_path / "gap.mkv")


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.slow
def test_a_camera_on_its_side_gives_the_same_names(gallery, turns):
    shown = frames(*(walk(who, 2 * n, 2 * n + 2, "mask") for n, who in enumerate(["s5", "s16", "s6", "s10"])))
    upright = list(gallery.watch(shown, fps=5))
    turned = list(gallery.watch((np.rot90(frame, turns) for frame in shown), fps=5))
    assert names(turned) == names(upright) and len(upright) == 4
    height, width = np.rot90(shown[0], turns).shape[:2]
    assert all(one.box[0] < width / 2 < one.box[2] and one.box[1] < height / 2 < one.box[3] for one in turned)


@pytest.mark.slow
def test_a_camera_that_is_turned_and_turned_back_is_followed(gallery):
    shown = frames(walk("s5", 0, 3), walk("s6", 3, 9), walk("s10", 9, 15), size=(360, 360))
    turned = [np.rot90(frame, 2 * (15 <= number < 45)) for number, frame in enumerate(shown)]
    assert names(gallery.watch(turned, fps=5)) == ["s5", "s6", "s10"]
