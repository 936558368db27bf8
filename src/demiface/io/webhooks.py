"""Posting JSON to a URL, signed according to the Standard Webhooks specification."""

from __future__ import annotations

import base64
import hashlib
import hmac
import http.client
import ipaddress
import ssl
import string
import time
from contextlib import closing, suppress
from urllib.parse import quote, unquote_to_bytes, urlsplit

from demiface.errors import UsageError

SECONDS_TO_ANSWER = 15
LEAST_SECRET_BYTES = 16


class NotDelivered(Exception):
    """Its message holds nothing of the URL, and nothing that the receiver wrote."""


class Receiver:
    """A URL to post to. Any part of it but the host may be secret, so messages show only `title`.

    `digest` is a hash of the URL without its user name and password, so those can change.
    """

    def __init__(self, url: str, secret: str, plain_http: bool = False) -> None:
        try:
            parts = urlsplit(url.strip())
            self._host, self._is_tls = (parts.hostname or "").encode("idna").decode(), parts.scheme == "https"
            self._port = parts.port or (443 if self._is_tls else 80)
            http.client.HTTPConnection(self._host, self._port)  # only checks the host's characters
            self._target = quote(
                (parts.path or "/") + f"?{parts.query}" * bool(parts.query), string.punctuation
            )
            login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}") if parts.username else None
            # A raw /, ? or # in a password would make the text before it the host.
            is_unclear = ":" in parts.netloc and "@" in parts.path + parts.query + parts.fragment
            is_valid = parts.scheme in ("http", "https") and bool(self._host) and not is_unclear
        except (ValueError, http.client.InvalidURL):
            is_valid = False
        if not is_valid:
            raise UsageError(
                "bad_option",
                "The receiver's URL must be like https://hr.example.org/check-ins. "
                "In a password, write / as %2F, ? as %3F and # as %23. After a port, write @ as %40.",
            )
        self.title = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if not (self._is_tls or plain_http or _is_loopback(self._host)):
            raise UsageError(
                "bad_option",
                f"Names would cross the network to {self.title} in the clear. "
                "Use https, or `demiface forward --plain-http` on a network that you trust.",
            )
        self.digest = hashlib.sha256(
            f"{parts.scheme} {self._host} {self._port} {self._target}".encode()
        ).digest()
        self._key = _key_of(secret)
        self._tls = ssl.create_default_context() if self._is_tls else None
        self._headers = {"Content-Type": "application/json", "User-Agent": "demiface"}
        if login:
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"

    def post(self, message_id: str, body: bytes) -> None:
        """Raises NotDelivered unless the answer is 2xx. `http.client` follows no redirect."""
        now = str(int(time.time()))
        signature = hmac.digest(self._key, f"{message_id}.{now}.".encode() + body, "sha256")
        headers = self._headers | {
            "webhook-id": message_id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            with closing(self._connection()) as connection:
                connection.request("POST", self._target, body, headers)
                with connection.getresponse() as response:
                    status = response.status
        except TimeoutError:
            raise NotDelivered(f"it did not answer within {SECONDS_TO_ANSWER} s") from None
        except ssl.SSLCertVerificationError as error:
            raise NotDelivered(f"its certificate is not trusted ({error.verify_message})") from None
        except OSError as error:
            raise NotDelivered(error.strerror or "it closed the connection") from None
        except http.client.HTTPException:
            raise NotDelivered("its answer is not HTTP") from None
        if status // 100 != 2:
            raise NotDelivered(
                f"it answered {status}" + ", and redirects are not followed" * (status // 100 == 3)
            )

    def _connection(self) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection(
                self._host, self._port, timeout=SECONDS_TO_ANSWER, context=self._tls
            )
        return http.client.HTTPConnection(self._host, self._port, timeout=SECONDS_TO_ANSWER)


def _key_of(secret: str) -> bytes:
    encoded = secret.strip().removeprefix("whsec_")
    with suppress(ValueError):
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        if len(key) >= LEAST_SECRET_BYTES:
            return key
    raise UsageError(
        "bad_option",
        f"The signing secret, DEMIFACE_WEBHOOK_SECRET, must be whsec_ and then {LEAST_SECRET_BYTES} or more "
        "bytes in base64. `openssl rand -base64 32` makes such bytes. Give the receiver the same secret.",
    )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
