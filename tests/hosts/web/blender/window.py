"""The panel in a real window, with a real pointer and Blender's own timers."""

import subprocess
from collections.abc import Iterator

import bpy
import props
from harness import ROOT, Server, module, opened_links, preferences, waiting

# Pixels from the sidebar's top right corner. The tab is the last of four.
TAB, SHARE, REPLACE = (10, 180), (120, 117), (170, 196)


def pointer(*words: object) -> Iterator[None]:
    subprocess.run(["xdotool", *map(str, words)], check=True)
    yield from frames()


def frames() -> Iterator[None]:
    """Waits until Blender has handled its events, and drawn the sidebar."""
    for _ in range(2):
        drawn: list[int] = []
        space = bpy.types.SpaceView3D
        handle = space.draw_handler_add(drawn.append, (1,), "UI", "POST_PIXEL")
        sidebar().tag_redraw()
        yield from waiting(lambda: drawn)
        space.draw_handler_remove(handle, "UI")


def view() -> bpy.types.Area:
    areas = bpy.context.window_manager.windows[0].screen.areas
    return next(area for area in areas if area.type == "VIEW_3D")


def sidebar() -> bpy.types.Region:
    return next(region for region in view().regions if region.type == "UI")


def click(from_right: int, from_top: int) -> Iterator[None]:
    window, region = bpy.context.window_manager.windows[0], sidebar()
    x, y = region.x + region.width - from_right, region.y + region.height - from_top
    yield from pointer("mousemove", x, window.height - y)
    yield from pointer("click", 1)


def picture(name: str) -> Iterator[None]:
    yield from frames()
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
        bpy.ops.screen.screenshot(filepath=str(ROOT / "out" / f"blender-{name}.png"))


def script() -> Iterator[None]:
    server, sharing = Server(), module("sharing")
    try:
        preferences().server = server.url
        props.lamp("AREA", shape="DISK")
        view().spaces.active.show_region_ui = True
        yield from frames()
        yield from click(*TAB)
        yield from picture("idle")

        yield from click(*SHARE)
        yield from waiting(lambda: sharing.status and sharing.status.icon == "QUESTION")
        yield from picture("asking")
        yield from click(*REPLACE)
        yield from waiting(lambda: opened_links and sharing.status.text == "Live")
        assert opened_links[0].startswith(server.url), opened_links
        assert list(server.scene().named("nodes")) == ["Cube"]
        assert "its disk becomes a rectangle" in sharing.status.notes[0]
        yield from picture("live")

        # The cube is selected. The server must follow while it is still being dragged.
        def height() -> float:
            return float(server.scene().nodes.values.translation_m.y)

        yield from pointer("mousemove", 300, 400)
        for words in (("key", "g"), ("key", "z"), ("key", "2")):
            yield from pointer(*words)
        yield from waiting(lambda: height() == 2)
        yield from pointer("key", "Return")
        yield from pointer("key", "ctrl+z")
        yield from waiting(lambda: height() == 0)

        server.stop()
        yield from waiting(lambda: "Trying again" in sharing.status.text)
        yield from picture("offline")
        server.start()
        yield from waiting(lambda: list(server.scene().named("nodes")) == ["Cube"])
        print("window: passed")
    finally:
        server.stop()
