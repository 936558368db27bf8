"""Runs the application on a socket."""

from __future__ import annotations

import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from demiface.errors import UsageError


@dataclass(frozen=True)
class Address:
    """Where to listen. Any host but loopback needs TLS or `plain_http`, since faces would cross a network."""

    host: str = "127.0.0.1"
    port: int = 8000
    certificate: Path | None = None
    key: Path | None = None
    plain_http: bool = False

    def __post_init__(self) -> None:
        try:
            loopback = self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            raise UsageError(
                "bad_option",
                f"--host takes an IP address of this machine, not {self.host}. Give names by --allow-host.",
            ) from None
        if self.key and not self.certificate:
            raise UsageError("bad_option", "--tls-key needs --tls-cert.")
        if self.certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, "")
            except OSError as error:
                raise UsageError(
                    "bad_certificate",
                    f"{self.certificate} and its key cannot be used ({error.strerror}). "
                    "Give PEM files without a password.",
                ) from error
        if not (loopback or self.certificate or self.plain_http):
            raise UsageError(
                "needs_tls",
                f"On {self.host}, faces and tokens would cross the network in the clear. Give --tls-cert and "
                "--tls-key, or --plain-http if something in front of the service encrypts.",
            )

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise UsageError(
                "cannot_listen", f"{error.strerror}. Choose another --port or --host."
            ) from error
        # Connections inherit this. asyncio sets it only on sockets that it has opened itself.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, port: int) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http{'s' * bool(self.certificate)}://{f'[{host}]' if ':' in host else host}:{port}/"


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        assert isinstance(self.config.app, FastAPI)
        self.config.app.state.bodies.close()
        await super().shutdown(sockets)


def server_for(app: FastAPI, address: Address) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        lifespan="on",
        proxy_headers=False,
        server_header=False,
        ws="none",
        # Otherwise a client that never reads its answer would keep the service from stopping.
        timeout_graceful_shutdown=10,
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
    )
    return _Server(config)
