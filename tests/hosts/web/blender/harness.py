"""The installed add-on, a real server, and what that server says that it holds."""

import ast
import base64
import importlib
import os
import subprocess
import sys
import tempfile
import time
import traceback
import unittest
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest import mock

import bpy

ROOT = Path(__file__).resolve().parents[4]
BIN = Path(os.environ["REMORA_BIN"]).resolve()
PACKAGE = "bl_ext.user_default.remora" if bpy.app.version >= (4, 2) else "remora"
PATIENCE_S = 90

opened_links: list[str] = []


def install() -> None:
    archive = str(Path(os.environ["REMORA_ZIP"]).resolve())
    if bpy.app.version >= (4, 2):
        bpy.ops.extensions.package_install_files(
            filepath=archive, repo="user_default", enable_on_install=True)
    else:
        bpy.ops.preferences.addon_install(filepath=archive)
        bpy.ops.preferences.addon_enable(module=PACKAGE)
    assert module("sharing").__file__.startswith(os.environ["BLENDER_USER_RESOURCES"])
    preferences().server = ""  # The default may be someone's server.
    mock.patch.object(webbrowser, "open", opened_links.append).start()


def module(name: str) -> Any:
    return importlib.import_module(f"{PACKAGE}.{name}")


def preferences() -> Any:
    return bpy.context.preferences.addons[PACKAGE].preferences


def status() -> str:
    sharing = module("sharing")
    shown = sharing.current.status() if sharing.current else sharing.status
    return str(shown.text) if shown else ""


def waiting(condition: Callable[[], Any]) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting; the add-on says: {status()}"
        yield


def play(script: Callable[[], Iterator[None]]) -> None:
    """Steps through a script from a timer of a real window, and then ends Blender."""
    steps = script()

    def step() -> float:
        code = 0
        try:
            next(steps)
            return 0.002
        except StopIteration:
            pass
        except BaseException:
            traceback.print_exc()
            code = 1
        sys.stdout.flush()
        os._exit(code)  # Blender's own way to quit has no status.

    bpy.context.preferences.view.show_splash = False
    install()
    bpy.app.timers.register(step, persistent=True)


class Message:
    """From the text format: `m["nodes"]` is all values of a field, and `m.name` the first."""

    def __init__(self) -> None:
        self._fields: dict[str, list[Any]] = {}

    def __getitem__(self, field: str) -> list[Any]:
        return self._fields.setdefault(field, [])

    def __getattr__(self, field: str) -> Any:
        return (self[field] or [0])[0]

    def named(self, field: str) -> dict[str, "Message"]:
        return {entry.name.decode(): entry for entry in self[field] if entry.name}


def _decode(type: str, frame: bytes) -> Message:
    data = subprocess.check_output(["zstd", "-dq"], input=frame)
    text = subprocess.check_output(
        ["protoc", f"-I{ROOT}/proto", f"--decode=remora.v1.{type}", "remora/v1/scene.proto"],
        input=data)
    stack = [Message()]
    for line in map(str.strip, text.decode().splitlines()):
        if line == "}":
            stack.pop()
        elif line.endswith("{"):
            stack.append(Message())
            stack[-2][line[:-2]].append(stack[-1])
        else:
            field, value = line.split(": ", 1)
            stack[-1][field].append(
                ast.literal_eval("b" + value) if value[0] == '"' else
                {"true": True, "false": False}.get(value, value) if value[0].isalpha() else
                float(value))
    return stack[0]


class Server:
    def __init__(self, *flags: str, token: str = "", ca_file: str = "") -> None:
        self._flags, self._token, self._ca_file = flags, token, ca_file
        self.start("127.0.0.1:0")

    def start(self, web: str = "") -> None:
        """By default on the port that it had."""
        self._process = subprocess.Popen([
            BIN / "remora-server", "--listen", "127.0.0.1:0", "--backend", "cpu",
            "--web", web or self.url.partition("://")[2], "--cell-size", "0.125",
            "--cells", "131072", "--log-level", "error", *self._flags,
        ], stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        self.grpc = self._process.stdout.readline().split()[-1]
        self.url: str = self._process.stdout.readline().split()[-1].rstrip("/")

    def stop(self) -> None:
        self._process.terminate()
        self._process.communicate()

    def connect(self) -> Any:
        address = module("server.address").Address(
            self.url, token=self._token, ca_file=self._ca_file)
        return closing(module("server.connection").Connection(address))

    def remora(self, command: str, *flags: str, input: str = "") -> str:
        tls = ["--tls-ca", self._ca_file] if self._ca_file else []
        return subprocess.check_output(
            [BIN / "remora", command, self.grpc, *tls, *flags], input=input, text=True,
            env={**os.environ, "REMORA_TOKEN": self._token})

    def scene(self) -> Message:
        return self._fetch("SceneState", {})

    def asset(self, id: bytes) -> Message:
        return self._fetch("Asset", {"assetIds": [base64.b64encode(id).decode()]})

    def _fetch(self, type: str, request: dict[str, Any]) -> Message:
        with self.connect() as connection:
            connection.begin("GetScene")
            connection.send(request)
            chunks: Iterator[Any] = iter(connection.receive, None)
            return _decode(type, b"".join(base64.b64decode(chunk["data"]) for chunk in chunks))


class SharingTest(unittest.TestCase):
    """Starts with an empty Blender scene, and a server that has not been sent it."""

    flags: tuple[str, ...] = ("--empty",)

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.sharing = module("sharing")
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        self.server = self.serve()
        self.addCleanup(lambda: self.server.stop())
        self.addCleanup(self.sharing.stop)
        settings = preferences()
        settings.server, settings.world = self.server.url, "default"
        settings.token_file = settings.ca_file = ""
        settings.link_can_edit = False
        opened_links.clear()

        self.requests: list[dict[str, Any]] = []  # All that went out, as it did.
        connection = module("server.connection").Connection
        send = connection.send

        def spy(sender: Any, request: dict[str, Any]) -> None:
            self.requests.append(request)
            send(sender, request)

        self.patch(connection, "send", spy)

    def serve(self) -> Server:
        return Server(*self.flags)

    def patch(self, owner: Any, name: str, value: Any) -> None:
        patch = mock.patch.object(owner, name, value)
        patch.start()
        self.addCleanup(patch.stop)

    def wait(self, condition: Callable[[], Any]) -> None:
        """Stands in for Blender's loop, which a Blender with no window lacks."""
        bpy.context.view_layer.update()
        for _ in waiting(condition):
            time.sleep(self.sharing.tick() or 0.01)

    def share(self) -> Message:
        bpy.ops.remora.share()
        return self.sync()

    def sync(self) -> Message:
        """Waits until the server has all. `requests` then has what that took."""
        self.requests.clear()
        self.wait(lambda: status() == "Live" or not self.sharing.current)
        self.assertEqual(status(), "Live")
        return self.server.scene()

    def ending(self) -> str:
        self.wait(lambda: not self.sharing.current)
        return status()

    def edits(self) -> list[str]:
        return sorted(kind for r in self.requests for edit in r.get("edits", ()) for kind in edit)

    def uploads(self) -> int:
        return len({request["assetId"] for request in self.requests if "assetId" in request})

    def notes(self) -> str:
        return "\n".join(self.sharing.current.status().notes)
