"""A receiver of webhooks on loopback, which checks signatures with the specification's own library."""

import base64
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"a secret that is only for tests!").decode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers.get("Content-Length", -1))
        if length < 0 or len(body := self.rfile.read(length)) < length:  # the sender was killed
            return
        entry = Webhook(SECRET).verify(body, dict(self.headers))
        self.server.requests.append((self.path, self.headers, entry))
        status = self.server.answer(entry)
        if status is None:
            return
        if status // 100 == 2:
            self.server.accepted.append(entry)
            self.server.has_accepted.set()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Location", "/moved")
            self.end_headers()

    def do_GET(self):
        self.server.requests.append((self.path, self.headers, None))

    def log_message(self, *_):
        pass


@contextmanager
def receiving(answer=lambda entry: 204, certificate=None):
    """`answer` gives each request's status, or None to hang up without one."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests, server.accepted, server.has_accepted = (
            answer,
            [],
            [],
            threading.Event(),
        )
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
