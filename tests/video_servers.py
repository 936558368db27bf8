"""Cameras on loopback, which a test starts and stops."""

import base64
import itertools
import re
import socket
import struct
import threading
import time
from contextlib import suppress

import av
from samples import encoded

FPS = 25
USER, PASSWORD = "admin", "hunter2"
_UNAUTHORIZED = b'401 Unauthorized\r\nWWW-Authenticate: Basic realm="camera"\r\n'


class Camera:
    """Shows its frames in a loop, to one client at a time. It keeps its port while it is stopped."""

    scheme = ""

    def __init__(self, tls=None, password=PASSWORD):
        self._credentials = base64.b64encode(f"{USER}:{password}".encode())
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(0.05)
        self._tls, self._frames, self._closed = tls, None, False
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        self.url = f"{self.scheme}{'s' if tls else ''}://{USER}:{password}@{self.address}/door?key={PASSWORD}"
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._closed, self._frames = True, None
        self._thread.join()
        self._server.close()

    def show(self, frames):
        self._frames = self._encoded(frames)

    def freeze(self):
        """Send nothing more, but keep the connection open."""
        self._is_frozen = True

    def stop(self):
        self._frames = None

    def _serve(self):
        while not self._closed:
            with suppress(OSError):
                connection = self._server.accept()[0]
                connection.settimeout(5)
                with (
                    self._tls.wrap_socket(connection, server_side=True) if self._tls else connection as client
                ):
                    if self._frames and self._greeted(client):
                        self._stream(client)

    def _stream(self, client):
        began, self._is_frozen = time.monotonic(), False
        for number in itertools.count():
            time.sleep(max(0, began + number / FPS - time.monotonic()))
            if not (frames := self._frames):
                return
            if not self._is_frozen:
                client.sendall(self._wrapped(frames[number % len(frames)], number))


def _request(client):
    request = b""
    while not request.endswith(b"\r\n\r\n"):
        if not (more := client.recv(4096)):
            raise ConnectionError
        request += more
    return request


class MjpegCamera(Camera):
    scheme = "http"

    def _encoded(self, frames):
        return [encoded(frame, "JPEG", quality=85) for frame in frames]

    def _greeted(self, client):
        is_known = self._credentials in _request(client)
        accepted = b"200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n"
        client.sendall(b"HTTP/1.0 %b\r\n" % (accepted if is_known else _UNAUTHORIZED))
        return is_known

    def _wrapped(self, jpeg, number):
        return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


class ReplayCamera(Camera):
    """Sends an MPEG-TS file of 25 frames a second over HTTP, byte for byte."""

    scheme = "http"

    def _encoded(self, path):
        with av.open(path) as container:
            places = [packet.pos for packet in container.demux(video=0) if packet.pos]
        contents = path.read_bytes()
        return [contents[start:end] for start, end in itertools.pairwise([0, *places[1:], None])]

    def _greeted(self, client):
        _request(client)
        client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: video/mp2t\r\n\r\n")
        return True

    def _wrapped(self, piece, number):
        return piece


class RtspCamera(Camera):
    """H.264 in RTP, one unit to a packet, interleaved in the RTSP connection (RFC 2326 and RFC 6184)."""

    scheme = "rtsp"
    _DESCRIPTION = b"v=0\r\ns=door\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"

    def _encoded(self, frames):
        codec = av.CodecContext.create("libx264", "w")
        codec.height, codec.width = frames[0].shape[:2]
        codec.pix_fmt, codec.options = "yuv420p", {"tune": "zerolatency", "preset": "ultrafast", "g": "10"}
        packets = [packet for frame in frames for packet in codec.encode(av.VideoFrame.from_ndarray(frame))]
        return [re.split(b"\0?\0\0\1", bytes(packet))[1:] for packet in packets]

    def _greeted(self, client):
        self._sequence = itertools.count()
        while True:
            request = _request(client)
            reply, body = b"200 OK\r\nSession: 1\r\n", b""
            if self._credentials not in request:
                reply = _UNAUTHORIZED
            elif request.startswith(b"DESCRIBE"):
                body = self._DESCRIPTION
            elif request.startswith(b"SETUP"):
                reply += b"Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            number = re.search(rb"CSeq: (\d+)", request)[1]
            client.sendall(
                b"RTSP/1.0 %bCSeq: %b\r\nContent-Length: %d\r\n\r\n%b" % (reply, number, len(body), body)
            )
            if request.startswith(b"PLAY"):
                return True

    def _wrapped(self, units, number):
        packets = b""
        for unit in units:
            kind, sequence = 96 | 128 * (unit is units[-1]), next(self._sequence) % 65536
            packet = struct.pack(">BBHII", 128, kind, sequence, number * 90000 // FPS, 1) + unit
            packets += struct.pack(">cBH", b"$", 0, len(packet)) + packet
        return packets
