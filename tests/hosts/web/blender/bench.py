"""Timings in a real window."""

import random
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import bpy
import numpy as np
import props
from harness import BIN, Server, module, preferences, status, waiting

TARGET_MS = 100
MOVES = 100


def report(what: str, seconds: list[float]) -> float:
    p50, p90, p99, most = 1000 * np.percentile(seconds, [50, 90, 99, 100])
    print(f"{what:<52} p50 {p50:6.1f}  p90 {p90:6.1f}  p99 {p99:6.1f}  max {most:6.1f} ms"
          f"  of {len(seconds)}", flush=True)
    return float(p99)


def pause(dice: random.Random) -> Iterator[None]:
    """So that moves fall anywhere in the server's tick."""
    end = time.monotonic() + dice.uniform(0.01, 0.06)
    return waiting(lambda: time.monotonic() > end)


def live() -> Iterator[None]:
    yield  # Blender evaluates its changes between timers.
    yield from waiting(lambda: status() == "Live")


def move_lamp(took_s: list[float], until: Callable[[], bool]) -> Iterator[None]:
    """From the assignment in Blender to the server's answer that the world has it."""
    channel, dice = module("server.channel").Channel, random.Random(1)
    edit, answers = channel.edit, []

    def timed(self: Any, edits: list[dict[str, Any]]) -> Any:
        result = edit(self, edits)
        if any("setLight" in one for one in edits):
            answers.append(time.monotonic())
        return result

    with mock.patch.object(channel, "edit", timed):
        while not until():
            yield from pause(dice)
            began = time.monotonic()
            bpy.data.objects["Light"].location.x = dice.uniform(3, 5)
            yield from waiting(lambda: answers)
            took_s.append(answers.pop() - began)


def compare_moves(server: Server, when: str, p99s_ms: list[float]) -> Iterator[None]:
    took_s: list[float] = []
    yield from move_lamp(took_s, lambda: len(took_s) == MOVES)
    p99s_ms.append(report(f"a lamp's move, {when}", took_s))
    dice, took_s = random.Random(1), []
    with server.connect() as connection:
        for _ in range(MOVES):
            yield from pause(dice)
            values = {"positionM": {"x": dice.uniform(3, 5), "y": 6}}
            began = time.monotonic()
            connection.call("Edit", [{"edits": [
                {"setLight": {"light": {"name": "Light"}, "values": values}}], "brief": True}])
            took_s.append(time.monotonic() - began)
    report("  a bare Edit call", took_s)


@contextmanager
def slices(what: str) -> Iterator[None]:
    """Times all that the add-on does on the main thread, waits for Python's lock included."""
    sharing, took_s, worked_s = module("sharing").Sharing, [], []

    def timing(method: Any) -> Any:
        def timed(*arguments: Any) -> Any:
            began, work = time.monotonic(), time.thread_time()
            result = method(*arguments)
            if time.thread_time() - work > 0.001:  # Idle calls would hide the others.
                took_s.append(time.monotonic() - began)
                worked_s.append(time.thread_time() - work)
            return result
        return timed

    began = time.monotonic()
    with mock.patch.multiple(sharing, **{
            name: timing(getattr(sharing, name)) for name in ("work", "notice", "refresh_panel")}):
        yield
    report(f"slices: {what}, sent in {time.monotonic() - began:.1f} s", took_s or [0])
    report("  the main thread's own time in them", worked_s or [0])


def send_large_scenes() -> Iterator[None]:
    ground = props.grid("Ground", 708)
    ground.data.polygons.foreach_set("use_smooth", np.ones(len(ground.data.polygons), np.bool_))
    bpy.context.view_layer.update()
    took_s: list[float] = []
    with slices("a million triangles"):
        yield from move_lamp(took_s, lambda: status() == "Live")
    report("  a lamp's move meanwhile", took_s)
    bpy.data.objects.remove(ground)

    mesh, things = bpy.data.meshes["Cube"], []
    for number in range(5000):
        things.append(props.add(f"Thing{number}", mesh.copy(), (number % 70, number // 70, -5)))
        things[-1].data.vertices[0].co.z += number / 5000
    bpy.context.view_layer.update()
    with slices("5,000 objects"):
        yield from live()
    bpy.data.batch_remove(things)
    yield from live()

    props.scatter(props.grid("Field", 99))
    bpy.context.view_layer.update()
    with slices("10,000 instances"):
        yield from live()


def script() -> Iterator[None]:
    # Without a GPU, to draw a 3D view would take the cores that are being measured.
    for area in bpy.context.window_manager.windows[0].screen.areas:
        area.type = "INFO"
    server, p99s_ms = Server("--empty"), list[float]()
    try:
        preferences().server = server.url
        bpy.ops.remora.share()
        yield from live()
        yield from compare_moves(server, "with no viewer", p99s_ms)
        with subprocess.Popen([BIN / "remora", "swarm", server.grpc, "--clients", "1",
                               "--seconds", "120"], stdout=subprocess.DEVNULL) as viewer:
            try:
                yield from compare_moves(server, "while the CPU traces for a viewer", p99s_ms)
            finally:
                viewer.kill()
        yield from send_large_scenes()
    finally:
        server.stop()
    verdict = "met" if max(p99s_ms) <= TARGET_MS else "MISSED"
    print(f"A move takes {max(p99s_ms):.0f} ms at p99. The target, {TARGET_MS} ms, is {verdict}.")
