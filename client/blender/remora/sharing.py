"""The one sharing that may be under way: Blender's handlers and timer, joined to a session."""

import gc
import math
import threading
import time
import webbrowser
from typing import Any, NamedTuple

import bpy

from .scene.follower import Follower, topic_of
from .scene.lamps import read_camera
from .scene.space import to_remora
from .server.address import Address
from .server.session import Session, report_failure

# The main thread works for this long at a time, and then pauses. Longer slices make Blender
# stutter, and shorter ones send a large scene more slowly.
SLICE_S = 0.008
BUSY_PAUSE_S = 0.001
# Lamps are read for this long as soon as they change, since the timer comes only after a redraw.
HURRY_S = 0.002
# The timer's pause when there is no work. A change waits for half of it on average.
IDLE_PAUSE_S = 0.01
# How often the panel is brought up to date. More makes its progress jump.
REDRAW_S = 0.2
# The link opens once the scene is sent, so that the page shows it whole, or after this time.
OPEN_AFTER_S = 10.0
# With more things than this to send, Python's collector is put off. More lets it halt Blender late
# in a large send; less keeps the garbage of other add-ons during small ones too.
LARGE_BACKLOG = 500


class Status(NamedTuple):
    text: str
    icon: str
    notes: tuple[str, ...] = ()


class Sharing:
    def __init__(self, address: Address, link_can_edit: bool) -> None:
        self.session = Session(
            address, bpy.path.basename(bpy.data.filepath) or "untitled.blend", link_can_edit)
        self.follower = Follower(self.session.ledger.want)
        self.path = bpy.data.filepath
        self._layer = 0
        self._open_at: float | None = None
        self._has_opened = False
        self._redraw_at = 0.0

    @property
    def backlog(self) -> int:
        return self.follower.backlog + self.session.ledger.backlog + (not self._layer)

    def status(self) -> Status:
        session = self.session
        refusals = session.ledger.refusals.copy()  # At once, as other threads write to it.
        notes = tuple(sorted({
            *self.follower.notes, *(f"{topic_of(key)}: {why}" for key, why in refusals.items())}))
        if session.error:
            return Status(session.error, "ERROR")
        if session.trouble:
            return Status(f"Trying again. {session.trouble}", "ERROR", notes)
        if not session.link:
            return Status("Connecting", "TIME", notes)
        if backlog := self.backlog:
            upload = f", uploading {session.bytes_left / 1e6:.1f} MB" if session.bytes_left else ""
            return Status(f"Sending: {backlog:,} to go{upload}", "EXPORT", notes)
        if session.save_error:
            return Status(f"Live, but the server can't save: {session.save_error}", "ERROR", notes)
        return Status("Live", "CHECKMARK", notes)

    def work(self) -> bool:
        """One slice. Returns whether there is more to do at once."""
        # While the interface is locked, a job may own the depsgraph.
        if not self.session.link or bpy.context.window_manager.is_interface_locked:
            return False
        self._open_when_sent()
        if self.backlog > LARGE_BACKLOG:
            _put_off_collection()
        layer = _view_layer()
        if layer.as_pointer() != self._layer:
            self._layer = layer.as_pointer()
            self.follower.review(content=True)
        if not self.follower.backlog:
            return False
        layer.update()  # Has the handlers tell of all changes before anything is read.
        return self.follower.work(layer.depsgraph, SLICE_S)

    def notice(self, depsgraph: Any) -> None:
        if threading.get_ident() != threading.main_thread().ident:
            return  # A render or a bake.
        # Exporters and other windows have depsgraphs of their own, perhaps at another frame.
        layer = depsgraph.view_layer
        if layer.as_pointer() == self._layer and depsgraph == layer.depsgraph:
            self.follower.notice(depsgraph)
            self.follower.hurry(depsgraph, HURRY_S)

    def forget_layer(self) -> None:
        """All will be read again, from the view layer that is shown then."""
        self._layer = 0

    def refresh_panel(self) -> None:
        if time.monotonic() >= self._redraw_at:
            self._redraw_at = time.monotonic() + REDRAW_S
            _show(self.status() if not self.session.occupant else Status("", "QUESTION"))

    def link(self) -> str:
        """It starts at the scene's camera."""
        scene = _view_layer().id_data
        if not scene.camera or scene.camera.type != "CAMERA":
            return self.session.link
        view = read_camera(scene.camera, to_remora(scene) @ scene.camera.matrix_world, scene, [])
        numbers = [x for part in ("positionM", "forward", "up") for x in view.values[part].values()]
        numbers.append(min(max(math.degrees(view.values["verticalFovRad"]), 5), 140))  # The page's.
        return f"{self.session.link}&camera={','.join(f'{number:.4f}' for number in numbers)}"

    def open_link(self) -> None:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(self.link(),), daemon=True).start()

    def _open_when_sent(self) -> None:
        self._open_at = self._open_at or time.monotonic() + OPEN_AFTER_S
        if not self._has_opened and (not self.backlog or time.monotonic() > self._open_at):
            self._has_opened = True
            self.open_link()


current: Sharing | None = None
status: Status | None = None  # What the panel shows. With no sharing, why the last one ended.


def start(address: Address, link_can_edit: bool) -> None:
    global current
    stop()
    current = Sharing(address, link_can_edit)
    current.refresh_panel()
    for handlers, handler in _handlers():
        handlers.append(bpy.app.handlers.persistent(handler))
    if not bpy.app.timers.is_registered(tick):
        bpy.app.timers.register(tick, persistent=True)


def stop(error: str = "") -> None:
    """The world keeps what it was sent."""
    global current
    if current:
        current.session.stop()
        current = None
        for handlers, handler in _handlers():
            if handler in handlers:  # Scripts often clear these lists.
                handlers.remove(handler)
    _show(Status(error, "ERROR") if error else None)


def unregister() -> None:
    stop()
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)


def tick() -> float | None:
    """The timer."""
    if current and current.session.error:
        stop(current.session.error)
    if not current:
        return None
    try:
        is_busy = current.work()
        current.refresh_panel()
    except Exception as error:  # Blender would drop the timer, and the panel go on saying "Live".
        stop(report_failure(error))
        return None
    return BUSY_PAUSE_S if is_busy else IDLE_PAUSE_S


def _put_off_collection() -> None:
    """A full collection halts Blender for 0.1 s or more, and a large send would set off several.

    This counts all objects as old, and starts the collector's count anew. No setting is changed
    and nothing stays frozen, so the next full collection finds all garbage.
    """
    gc.freeze()
    gc.unfreeze()


def _view_layer() -> Any:
    """A timer has no window of its own, and so its context may have another view layer."""
    windows = bpy.context.window_manager.windows
    return windows[0].view_layer if windows else bpy.context.view_layer


def _show(new: Status | None) -> None:
    global status
    if new == status:
        return
    status = new
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "VIEW_3D" and region.type == "UI":
                    region.tag_redraw()


def _on_update(_scene: Any, depsgraph: Any) -> None:
    if current and depsgraph:
        current.notice(depsgraph)


def _on_undo(*_: Any) -> None:
    if current:
        current.follower.review(content=False)


def _on_save(*_: Any) -> None:
    if current:
        current.path = bpy.data.filepath


def _on_load(*_: Any) -> None:
    if current:
        current.forget_layer()
        if not current.path or current.path != bpy.data.filepath:
            # Those who have the link were not meant to see it. The timer ends the sharing, since
            # a handler that removes itself makes Blender skip the next one.
            current.session.error = "Sharing has stopped, because another file was opened"


def _handlers() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    return [
        (handlers.depsgraph_update_post, _on_update), (handlers.frame_change_post, _on_update),
        (handlers.undo_post, _on_undo), (handlers.redo_post, _on_undo),
        (handlers.save_post, _on_save), (handlers.load_post, _on_load),
    ]
