"""Recordings of every kind, whole and broken, through the command."""

import csv
import io
import os
import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from video_clips import frames, names, walk

from demiface.demo import clip
from demiface.video.frames import Pace
from demiface.video.sources import containers, open_source

FASTSTART = {"movflags": "faststart"}


@pytest.fixture(scope="module")
def queue(models):
    return frames(walk("s5", 0, 1.2), walk("s16", 1.2, 2.4), walk("s6", 3.6, 4.8), fps=25)


@pytest.fixture
def door(queue, tmp_path):
    clip.write(tmp_path / "door.mp4", queue, 25, **FASTSTART)
    return tmp_path / "door.mp4"


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("José at 9:30.MP4", "libx264"),
        ("%d.mov", "mjpeg"),
        ("door.mkv", "libx264"),
        ("door.webm", "libvpx"),
        ("door.mpg", "mpeg1video"),
        ("door.ts", "mpeg2video"),
        ("door.avi", "mpeg4"),
    ],
)
@pytest.mark.slow
def test_each_format_gives_the_same_visits(run, own_staff, queue, tmp_path, name, codec):
    options = {"color_range": "pc", "threads": "1"} | ({"deadline": "realtime"} if codec == "libvpx" else {})
    clip.write(tmp_path / name, queue, 25, codec, options)
    done = run("watch", own_staff, tmp_path / name, "--json")
    assert (done.status, done.err, names(done.lines)) == (0, "", ["s5", None, "s6"])
    assert sorted(line["start"] for line in done.lines) == pytest.approx([0, 1.2, 3.6], abs=0.25)


def test_the_command_and_the_library_agree(run, gallery, door):
    assert run("watch", gallery.path, door, "--json").lines == [one.to_dict() for one in gallery.watch(door)]


@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((0, 1, -1, 0), np.rot90),  # a phone held upright
        ((-1, 0, 0, -1), lambda frame: np.rot90(frame, 2)),
        ((0, -1, 1, 0), lambda frame: np.rot90(frame, 3)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_a_mov_is_shown_as_its_matrix_says(models, tmp_path, matrix, stored):
    upright, path = frames(walk("s5", 0, 0.4, x=0.3)), tmp_path / "phone.mov"
    clip.write(path, (np.ascontiguousarray(stored(frame)) for frame in upright), 5, "libx264")
    contents, (a, b, c, d) = bytearray(path.read_bytes()), (value << 16 for value in matrix)
    struct.pack_into(">5i", contents, contents.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(contents)
    for frame, expected in zip(open_source(path, 25).frames, upright, strict=True):
        assert np.abs(frame.pixels - expected.astype(int)).mean() < 3


def test_pixels_that_are_not_square_are_made_so(tmp_path):
    with av.open(str(tmp_path / "wide.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 25, width=240, height=180)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        container.mux([*stream.encode(av.VideoFrame(240, 180)), *stream.encode()])
    (frame,) = open_source(tmp_path / "wide.mp4", 25).frames
    assert frame.pixels.shape == (180, 320, 3)


def test_sound_that_outlasts_the_picture_is_no_cut(tmp_path):
    with av.open(str(tmp_path / "talk.mkv"), "w") as container:
        video = container.add_stream("mpeg4", 25, width=64, height=64)
        audio = container.add_stream("pcm_s16le", 8000, layout="mono")
        for _ in range(30):
            sound = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
            sound.rate = 8000
            container.mux(audio.encode(sound))
        container.mux([*video.encode(av.VideoFrame(64, 64)), *video.encode()])
    assert len(list(open_source(tmp_path / "talk.mkv", 25).frames)) == 1


@pytest.mark.slow
def test_time_runs_on_through_joined_files(gallery, queue, tmp_path):
    clip.write(tmp_path / "one.ts", queue, 25, "mpeg2video")
    (tmp_path / "two.ts").write_bytes((tmp_path / "one.ts").read_bytes() * 2)
    visits = list(gallery.watch(tmp_path / "two.ts"))
    assert names(visits) == ["s5", None, "s6"] * 2
    assert max(visit.start for visit in visits) == pytest.approx(8.4, abs=0.25)


@pytest.mark.parametrize("fps", [2, 5, 12, 15, 24, 29.97, 60])
def test_five_frames_a_second_are_examined(fps):
    pace = Pace()
    assert sum(pace.takes(number / fps) for number in range(round(10 * fps))) == min(50, 10 * fps)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("cut.mp4", "libx264"), ("cut.mkv", "libx264"), ("cut.avi", "mpeg4"), ("cut.mpg", "mpeg1video")],
)
@pytest.mark.slow
def test_a_clip_that_is_cut_short_gives_its_visits_and_an_error(run, own_staff, queue, tmp_path, name, codec):
    path = tmp_path / name
    clip.write(path, queue, 25, codec, **(FASTSTART if name.endswith("mp4") else {}))
    os.truncate(path, path.stat().st_size // 2)
    done = run("watch", own_staff, path, "--json", "--report", tmp_path / "report.html")
    assert (done.status, names(done.lines)) == (1, ["s5", None])
    assert name in done.err and "cut short" in done.err


@pytest.mark.slow
def test_damage_in_the_middle_costs_only_its_own_frames(run, own_staff, door):
    contents = bytearray(door.read_bytes())
    contents[len(contents) // 2 : len(contents) // 2 + 4000] = bytes(4000)
    door.write_bytes(contents)
    done = run("watch", own_staff, door, "--json")
    assert (done.status, [name for name in names(done.lines) if name]) == (1, ["s5", "s6"])
    assert "damaged" in done.err


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "not a video"), (b"Notes\n" * 999, "not a video"), (None, "no such file"), ("folder", "a folder")],
    ids=["empty", "text", "missing", "folder"],
)
def test_what_is_no_video_is_refused(run, own_staff, tmp_path, contents, cause):
    path = tmp_path / "door.mp4"
    if contents == "folder":
        path.mkdir()
    elif contents is not None:
        path.write_bytes(contents)
    done = run("watch", own_staff, path)
    assert (done.status, done.out) == (2, "") and str(path) in done.err and cause in done.err


def test_frames_over_the_limit_are_refused(run, own_staff, door, monkeypatch):
    monkeypatch.setattr(containers, "MAX_PIXELS", 100_000)
    done = run("watch", own_staff, door)
    assert done.status == 2 and "over the limit" in done.err


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
@pytest.mark.slow
def test_a_playlist_opens_no_other_file_or_host(run, own_staff, door, name):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port, header = server.getsockname()[1], "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n"
        for text in (
            f"ffconcat version 1.0\nfile {door.name}\n",
            f"{header}{door.name}\n#EXT-X-ENDLIST\n",
            f"{header}http://127.0.0.1:{port}/door.ts\n#EXT-X-ENDLIST\n",
        ):
            door.with_name(name).write_text(text)
            done = run("watch", own_staff, door.with_name(name))
            assert (done.status, done.out) == (2, "") and "not a video" in done.err
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.slow
def test_a_name_stays_text_and_the_report_pictures_no_stranger(run, gallery, door, tmp_path):
    gallery.update("s5", name="=1+1", label="<b>[bold]Ada")
    table = run("watch", gallery.path, door, "--report", tmp_path / "report.html", "--log").out
    assert "<b>[bold]Ada (=1+1)" in table and len(table.splitlines()) == 4
    assert [entry.person for entry in gallery.log()] == ["=1+1", "s6"]
    rows = list(csv.DictReader(io.StringIO(run("watch", gallery.path, door, "--csv").out.lstrip("\ufeff"))))
    assert len(rows) == 3 and rows[0]["person"] == "'=1+1"
    articles = (tmp_path / "report.html").read_text().split("<article")[1:]
    assert sorted("data:image" in article for article in articles) == [False, True, True]
    assert not any("<b>[bold]" in article for article in articles)


@pytest.mark.parametrize("name", ["door.mkv", "door.avi"])
def test_metadata_that_is_not_utf8_is_no_obstacle(tmp_path, name):
    path = tmp_path / name
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=64)
        container.metadata["title"] = stream.metadata["title"] = "Entr?e"
        container.mux([*stream.encode(av.VideoFrame(64, 64)), *stream.encode()])
    path.write_bytes(path.read_bytes().replace(b"Entr?e", "Entrée".encode("latin-1")))
    assert len(list(open_source(path, 25).frames)) == 1
