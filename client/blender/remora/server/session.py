"""One sharing of a scene: takes over a world, gets its link, and keeps it up to date."""

import base64
import hashlib
import json
import secrets
import threading
import time
import traceback
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ..things import Json
from .address import Address
from .channel import Channel, Closed, Restarted
from .connection import CallError, Code, Connection
from .ledger import Lane, Ledger
from .sender import Sender

# The time between questions after the world. More finds a restart later; less makes more calls.
HEARTBEAT_S = 1.0

# A server gives daylight to a scene with no light, so this one has a light until it is loaded.
PLACEHOLDER = "Placeholder"
EMPTY_SCENE = json.dumps({
    "asset": {"version": "2.0"},
    "extensionsUsed": ["KHR_lights_punctual"],
    "extensions": {"KHR_lights_punctual": {"lights": [{"type": "point", "name": PLACEHOLDER}]}},
    "nodes": [{"name": PLACEHOLDER, "extensions": {"KHR_lights_punctual": {"light": 0}}}],
    "scenes": [{"nodes": [0]}],
}).encode()

ADVICE: dict[int, str] = {
    Code.UNAUTHENTICATED: "The server wants a valid token. Paste a new link from "
                          "`remora share --edit` as the server",
    Code.PERMISSION_DENIED: "This link can't edit that world. Paste one from "
                            "`remora share --edit` as the server",
}


class Failure(Exception):
    """Ends the session. Its text is for the user."""


def report_failure(error: Exception) -> str:
    """Prints a fault of the add-on itself, and returns the text for the panel."""
    traceback.print_exception(error)
    return f"The add-on has failed ({error!r}). The console has the details"


class Session:
    """Its public members are for the main thread, and none of them waits."""

    def __init__(self, address: Address, title: str, link_can_edit: bool) -> None:
        self.ledger = Ledger()
        self.link = ""  # Set once the world is ours.
        self.occupant = ""  # What the world holds, while the user is asked whether it may go.
        self.error = ""  # Why the session has ended, if it has.
        self._address = address
        self._link_can_edit = link_can_edit
        # The world bears this name, so that a session can tell that another has taken it over.
        self._title = title + "."
        self._scene_name = f"{title}.{secrets.token_hex(3)}.gltf"
        self._consent = threading.Event()
        self._stopped = threading.Event()
        self._channels: list[Channel] = []
        self._senders: list[Sender] = []
        threading.Thread(target=self._run, name="Remora edits", daemon=True).start()

    def consent(self) -> None:
        self.occupant = ""
        self._consent.set()

    def stop(self) -> None:
        self._stopped.set()
        self._consent.set()
        self._interrupt()

    @property
    def trouble(self) -> str:
        """What the session is waiting out."""
        return next((channel.trouble for channel in self._channels if channel.trouble), "")

    @property
    def save_error(self) -> str:
        return next((sender.save_error for sender in self._senders if sender.save_error), "")

    @property
    def bytes_left(self) -> int:
        return sum(sender.bytes_left for sender in self._senders)

    def _interrupt(self) -> None:
        for channel in self._channels:
            channel.close()
        for event in self.ledger.has_work.values():
            event.set()

    def _run(self) -> None:
        try:
            self._read_token()
            self._ask_for_world()
            while not self._stopped.is_set():
                self._serve()
        except CallError as error:
            self.error = f"{ADVICE[error.code]} ({error})" if error.code in ADVICE else str(error)
        except Failure as error:
            self.error = str(error)
        except Exception as error:
            self.error = report_failure(error)

    def _read_token(self) -> None:
        if not self._address.token and (path := self._address.token_file):
            try:
                self._address = replace(self._address, token=Path(path).read_text().strip())
            except (OSError, ValueError) as error:
                raise Failure(f"Can't read the token file: {error}") from error

    def _ask_for_world(self) -> None:
        """Tries once, so that a wrong address is an error and not an endless wait."""
        with closing(Connection(self._address)) as connection:
            listing = connection.call("ListWorlds", [{}])
            if listing.get("role") != "editor":
                raise CallError(Code.PERMISSION_DENIED, f"its role is {listing.get('role')}")
            triangles = int(connection.call("GetStats", [{}]).get("triangles", 0))
        scene = listing["worlds"][0].get("scene", "")
        if triangles and not scene.startswith(self._title):
            self.occupant = scene or f"a scene of {triangles:,} triangles"
            self._consent.wait()

    def _serve(self) -> None:
        """Returns when the session is stopped or the world is started anew."""
        quick = Channel(self._address)
        self._channels = [quick]
        endings: list[Exception] = []
        uploader = None
        try:
            if self._stopped.is_set():
                return
            self.ledger.start_over()
            self._empty_world(quick)
            self.link = quick.call("Share", {"edit": self._link_can_edit})["url"]
            bulk = Channel(self._address, quick.epoch)
            self._channels = [quick, bulk]
            self._senders = [
                Sender(self.ledger, lane, channel) for lane, channel in zip(Lane, self._channels)
            ]
            uploader = threading.Thread(
                target=self._upload, args=(bulk, endings), name="Remora uploads", daemon=True)
            uploader.start()
            self._edit(quick)
        except (Closed, Restarted):
            pass
        finally:
            if uploader:
                self._interrupt()
                uploader.join()
            for channel in self._channels:
                channel.disconnect()
        if endings:
            raise endings[0]

    def _empty_world(self, channel: Channel) -> None:
        # The push comes first: if it is refused, the world still has its scene and its edits.
        channel.persist(self._push_empty_scene)
        channel.edit([{"reset": {}}, {"removeNode": {"node": {"name": PLACEHOLDER}}}])

    def _push_empty_scene(self, connection: Connection) -> Json:
        digest = base64.b64encode(hashlib.sha256(EMPTY_SCENE).digest()).decode()
        file = {"path": self._scene_name, "size": len(EMPTY_SCENE), "sha256": digest}
        connection.begin("PushScene")
        connection.send({"offer": {"root": self._scene_name, "files": [file]}})
        if (connection.receive() or {}).get("wanted", {}).get("files"):
            connection.send({"data": base64.b64encode(EMPTY_SCENE).decode()})
        return connection.finish()

    def _edit(self, channel: Channel) -> None:
        sender, has_work = self._senders[Lane.QUICK.value], self.ledger.has_work[Lane.QUICK]
        next_beat = time.monotonic() + HEARTBEAT_S
        while not self._stopped.is_set() and not channel.is_closed:
            if not sender.send_some():
                has_work.wait(next_beat - time.monotonic())
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + HEARTBEAT_S
                scene = channel.call("ListWorlds", {})["worlds"][0].get("scene", "")
                if scene != self._scene_name:
                    raise Failure(f"Someone has put another scene into the world: {scene}")

    def _upload(self, channel: Channel, endings: list[Exception]) -> None:
        sender, has_work = self._senders[Lane.BULK.value], self.ledger.has_work[Lane.BULK]
        try:
            while not channel.is_closed:
                if not sender.send_some():
                    has_work.wait(HEARTBEAT_S)
        except (Closed, Restarted):
            pass
        except Exception as error:
            endings.append(error)
        self._interrupt()
