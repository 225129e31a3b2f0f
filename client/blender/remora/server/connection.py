"""The calls of service.proto over one WebSocket, as web.proto has them, in JSON."""

import json
import socket
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import Any
from urllib.parse import urlsplit

from ..things import Json
# The build puts the library websocket-client into the add-on.
from ..websocket import (
    ABNF,
    WebSocketBadStatusException,
    WebSocketException,
    WebSocketTimeoutException,
    create_connection,
)
from .address import Address

# A server that is silent for this long gets a ping, and as long again to answer it. Less gives up
# on a slow link; more notices a dead one later.
SILENCE_S = 15.0


class Code(IntEnum):
    """gRPC's status codes."""

    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    OUT_OF_RANGE = 11
    UNAVAILABLE = 14
    UNAUTHENTICATED = 16


class CallError(Exception):
    """A call has ended with an error. A lost connection is UNAVAILABLE."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise CallError(Code.UNAVAILABLE, (
            f"The certificate of {url} is not trusted ({error.verify_message}). "
            "If it is your own, give its CA file in the preferences")) from error
    except WebSocketBadStatusException as error:
        raise CallError(Code.UNAVAILABLE, (
            f"{url} answers with HTTP status {error.status_code}. "
            "Is it the address that the server has as --web?")) from error
    except (OSError, WebSocketException, ValueError, IndexError) as error:
        # The last two come from a port that speaks something else, such as gRPC.
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise CallError(Code.UNAVAILABLE, (
            f"Can't reach {url} ({cause}). Is a server running with that --web address?"
        )) from error


def _open(address: Address) -> Any:
    parts = urlsplit(address.url)
    tls = None
    if parts.scheme == "https":
        try:
            tls = ssl.create_default_context(cafile=address.ca_file or None)
        except OSError as error:
            raise CallError(Code.INVALID_ARGUMENT,
                            f"Can't read the CA file {address.ca_file}: {error}") from error
    direct = None
    if address.is_loopback:  # The library would ask a proxy, if the environment names one.
        port = parts.port or (443 if tls else 80)
        direct = socket.create_connection((parts.hostname, port), SILENCE_S)
        direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            direct = tls.wrap_socket(direct, server_hostname=parts.hostname)
    opened = create_connection(
        "ws" + address.url.removeprefix("http") + "/ws", timeout=SILENCE_S, socket=direct,
        subprotocols=["remora.v1"], sslopt={"context": tls}, suppress_origin=True,
        skip_utf8_validation=True, redirect_limit=0)  # A redirect would get the token.
    if opened.getstatus() != 101:
        opened.shutdown()
        raise ValueError("it redirects to another address")
    return opened


class Connection:
    """Carries one call at a time. Only `interrupt` is for other threads."""

    def __init__(self, address: Address, client: str = "") -> None:
        self._url = address.url
        self._call = {
            "world": address.world, "token": address.token, "client": client, "json": True,
        }
        with _explained(self._url):
            self._socket = _open(address)

    def close(self) -> None:
        self._socket.shutdown()

    def interrupt(self) -> None:
        with suppress(OSError, AttributeError):  # It may be closed already.
            self._socket.abort()

    def call(self, method: str, requests: Iterable[Json]) -> Json:
        """Makes a call that has one response."""
        self.begin(method)
        for request in requests:
            self.send(request)
        return self.finish()

    def begin(self, method: str) -> None:
        self._write({"call": {"method": method, **self._call}}, ABNF.OPCODE_TEXT)

    def send(self, request: Json) -> None:
        self._write(request, ABNF.OPCODE_BINARY)

    def finish(self) -> Json:
        """Waits for the end of the call, and returns its last response."""
        self._write({"done": True}, ABNF.OPCODE_TEXT)
        last: Json = {}
        while (response := self.receive()) is not None:
            last = response
        return last

    def receive(self) -> Json | None:
        """The next response, or None once the call has ended well."""
        while True:
            is_response, message = self._read()
            if is_response:
                return message
            if "end" in message:
                if code := message["end"].get("code"):
                    raise CallError(code, message["end"].get("message", ""))
                return None

    def _write(self, message: Json, opcode: int) -> None:
        with _explained(self._url):
            self._socket.send(json.dumps(message, separators=(",", ":")).encode(), opcode)

    def _read(self) -> tuple[bool, Json]:
        with _explained(self._url):
            try:
                opcode, data = self._socket.recv_data()
            except WebSocketTimeoutException:
                self._write({"ping": True}, ABNF.OPCODE_TEXT)
                opcode, data = self._socket.recv_data()
            if opcode == ABNF.OPCODE_CLOSE:
                raise ConnectionError("the server closed the connection")
            return opcode == ABNF.OPCODE_BINARY, json.loads(data)
