"""A connection to one start of a world, which mends itself."""

import secrets
import threading
from collections.abc import Callable
from contextlib import closing

from ..things import Json
from .address import Address
from .connection import CallError, Code, Connection

# The wait before another try doubles between these. Less hammers a server that is down; more is
# slow to find it back.
FIRST_WAIT_S = 0.05
LONGEST_WAIT_S = 2.0

PASSING = (Code.UNAVAILABLE, Code.RESOURCE_EXHAUSTED, Code.DEADLINE_EXCEEDED)


class Closed(Exception):
    """The channel was closed by another thread."""


class Restarted(Exception):
    """The world has been started anew, and may lack what it was sent."""


class Refusal(CallError):
    """The server won't take something that a call holds. Other calls may do well."""


def _epoch_of(address: Address) -> str:
    with closing(Connection(address)) as connection:
        connection.begin("Subscribe")
        connection.send({"hello": {"brickFormat": 1}})
        return str((connection.receive() or {}).get("welcome", {}).get("epoch"))


class Channel:
    """For one thread. Only `close` and `trouble` are for others."""

    def __init__(self, address: Address, epoch: str | None = None) -> None:
        """Without an epoch, it takes that of the world that it first reaches."""
        self.epoch = epoch
        self.trouble = ""  # Why the present call is being tried again.
        self._address = address
        self._client = secrets.token_hex(16)
        self._batches = 0
        self._connection: Connection | None = None
        self._closed = threading.Event()

    def close(self) -> None:
        self._closed.set()
        if connection := self._connection:
            connection.interrupt()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def call(self, method: str, request: Json) -> Json:
        return self.persist(lambda connection: connection.call(method, [request]))

    def edit(self, edits: list[Json]) -> Json:
        """Applies a batch exactly once, however often the connection is lost."""
        self._batches += 1
        result = self.call("Edit", {"edits": edits, "number": self._batches, "brief": True})
        if refusal := result.get("refusal"):
            raise Refusal(refusal["code"], refusal.get("message", ""))
        return result

    def persist(self, call: Callable[[Connection], Json]) -> Json:
        """Makes a call, and makes it again for as long as its error may pass."""
        wait_s = FIRST_WAIT_S
        while not self.is_closed:
            try:
                response = call(self._connection or self._connect())
                self.trouble = ""
                return response
            except CallError as error:
                if error.code in (Code.INVALID_ARGUMENT, Code.OUT_OF_RANGE):
                    self.trouble = ""
                    raise Refusal(error.code, str(error)) from error
                if error.code not in PASSING:
                    raise
                self.trouble = str(error)
            self.disconnect()
            self._closed.wait(wait_s)
            wait_s = min(2 * wait_s, LONGEST_WAIT_S)
        raise Closed

    def _connect(self) -> Connection:
        # In this order, the connection can't be to a later start than the epoch is of.
        self._connection = connection = Connection(self._address, self._client)
        epoch = _epoch_of(self._address)
        if self.is_closed:
            raise Closed
        if self.epoch not in (None, epoch):
            raise Restarted
        self.epoch = epoch
        return connection
