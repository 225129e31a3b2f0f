"""Follows a view layer: notes what Blender says has changed, and reads it when there is time."""

import time
from collections.abc import Callable, Generator, Hashable, Iterator
from typing import Any

import bpy

from ..things import NOTHING, Key, Thing, reason_for
from . import space
from .agenda import Agenda
from .ids import Gone, Name, find, name_of
from .images import Panoramas, Recipe, read_texture
from .materials import Needs, material_key, read_material, read_world
from .meshes import read_mesh
from .objects import Instances, Reading, Shape, may_have_instances, read_object, unrendered
from .stock import Stock

# Jobs are these, the Names of objects, and the Keys of materials, meshes and textures.
ROSTER, WORLD, INSTANCES = "Scene", "World", "Instances"
LAMP_TYPES = ("LIGHT", "CAMERA")
SKY = Key("sky", "World")
TOPICS = {"texture": "Image", "node": "Object", "light": "Object", "camera": "Object"}

# Fewer slow down the moves in a busy scene; more, its meshes.
SLICES_PER_REVERSAL = 4


def topic_of(job: Hashable) -> str:
    """What a note about this job or thing is headed with."""
    if isinstance(job, Key) and job != SKY:
        return f'{TOPICS.get(job.kind, job.kind.title())} "{job.name}"'
    return f'Object "{job.name}"' if isinstance(job, Name) else WORLD if job == SKY else str(job)


class Follower:
    def __init__(self, want: Callable[[Key, Thing | None], None]) -> None:
        self._stock = Stock(want, self._ask_for)
        # In the order of their turns. What is bulky waits while anything else is to be done.
        self._lamps = Agenda(self._run, rests=False)  # With cameras and tweaks of shaders.
        self._objects = Agenda(self._run, rests=False)
        self._surveys = Agenda(self._run, rests=True)
        self._bulk = Agenda(self._run, rests=True)
        self._depsgraph: Any = None  # Only within `work`.
        self._roster: dict[Name, str] = {}  # The types of the objects that are shown.
        self._settings: Any = None
        self._slices = 0
        self._shapes: dict[Key, Shape] = {}
        self._owned: dict[Hashable, dict[Name, set[Key]]] = {}  # Shapes, by job and owner.
        self._lost: set[Key] = set()  # Meshes to read once their shapes are known again.
        self._needs: dict[Key, Needs] = {}
        self._instances = Instances()
        self._panoramas = Panoramas()
        self.review(content=False)

    @property
    def backlog(self) -> int:
        agendas = self._lamps, self._objects, self._surveys, self._bulk
        return sum(map(len, agendas)) + self._stock.has_unused

    @property
    def notes(self) -> list[str]:
        return [note for notes in self._stock.notes.values() for note in notes]

    def review(self, content: bool) -> None:
        """Reads all again; meshes and images too if `content` is set."""
        self._settings = None
        self._surveys.add(ROSTER)
        self._review_shaders()
        if content:
            self._panoramas = Panoramas()
            for key in (*self._shapes, *self._keys("texture")):
                self._bulk.restart(key)

    def notice(self, depsgraph: Any) -> None:
        """For Blender's handlers. It reads nothing."""
        is_vague, has_lamp_data = True, False
        for update in depsgraph.updates:
            data, is_vague = update.id, False
            if isinstance(data, bpy.types.Object):
                self._notice_object(data, update.is_updated_geometry)
            elif isinstance(data, bpy.types.Material):
                if (key := material_key(data)) in self._stock.things:
                    self._lamps.add(key)
                else:  # It may be one of ours with a new name.
                    self._review_shaders()
            elif isinstance(data, bpy.types.Image):
                self._notice_image(name_of(data))
            elif isinstance(data, bpy.types.World):
                self._lamps.add(WORLD)
            elif isinstance(data, bpy.types.Scene):
                self._surveys.add(ROSTER)
            elif isinstance(data, bpy.types.Collection):  # What instances it is not listed.
                self._surveys.add(ROSTER)
                self._surveys.add(INSTANCES)
            elif isinstance(data, (bpy.types.Light, bpy.types.Camera)):
                has_lamp_data = True
        if has_lamp_data:  # Blender 3 does not list the objects whose data is animated.
            for name, type in self._roster.items():
                if type in LAMP_TYPES:
                    self._lamps.add(name)
        if is_vague:  # Before Blender 5, that is how a new colour space is told.
            self._review_shaders()

    def work(self, depsgraph: Any, seconds: float) -> bool:
        """Takes steps for about this long. Returns whether more could be taken at once."""
        self._slices += 1
        # Now and then the order is reversed, so that constant motion starves nothing.
        is_reversed = self._slices % SLICES_PER_REVERSAL == 0
        return self._repeat(
            lambda: is_reversed and (self._surveys.step() or self._bulk.step()) or self._step(),
            depsgraph, seconds)

    def hurry(self, depsgraph: Any, seconds: float) -> None:
        """As `work`, for lamps alone. Blender's handlers may call it."""
        self._repeat(self._lamps.step, depsgraph, seconds)

    def _repeat(self, step: Callable[[], bool], depsgraph: Any, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        self._depsgraph = depsgraph
        try:
            while step():
                if time.monotonic() >= deadline:
                    return True
            return False
        finally:
            self._depsgraph = None

    def _step(self) -> bool:
        if self._lamps.step() or self._objects.step() or self._surveys.step():
            return True
        # Only now, since a thing that lost its users may have found others by the jobs above.
        if self._stock.has_unused and not self._surveys:
            if key := self._stock.pop_unused():
                self._drop(key)
            return True
        return self._bulk.step()

    def _keys(self, kind: str) -> list[Key]:
        return [key for key in self._stock.things if key.kind == kind]

    def _notice_object(self, obj: Any, is_reshaped: bool) -> None:
        name = name_of(obj)
        if name in self._roster:
            self._queue_object(name, obj.type)
        else:
            self._surveys.add(ROSTER)
        if name in self._instances.involved:
            self._surveys.add(INSTANCES)
        if is_reshaped:
            self._reshape(name)

    def _queue_object(self, name: Name, type: str) -> None:
        (self._lamps if type in LAMP_TYPES else self._objects).add(name)

    def _reshape(self, name: Name) -> None:
        for job in (name, INSTANCES):
            for key in self._owned.get(job, {}).get(name, ()):
                self._bulk.restart(key)

    def _notice_image(self, name: Name) -> None:
        self._panoramas.forget(name)
        self._review_shaders()
        for key in self._keys("texture"):
            if isinstance(key.detail, Recipe) and name in key.detail.images:
                self._bulk.restart(key)

    def _review_shaders(self) -> None:
        for job in (WORLD, *self._needs):
            self._objects.add(job)

    def _ask_for(self, key: Key) -> None:
        (self._objects if key.kind == "material" else self._bulk).add(key)

    def _drop(self, key: Key) -> None:
        list(self._stock.replace(key, {}, {}))
        self._needs.pop(key, None)
        self._shapes.pop(key, None)
        self._lost.discard(key)

    def _run(self, job: Hashable) -> Iterator[None]:
        notes: list[str] = []
        reading = Reading(notes={topic_of(job): notes})
        if isinstance(job, Key) and not self._stock.users_of(job):
            return
        try:
            reading = yield from self._read(job, reading, notes)
        except Gone:
            if isinstance(job, Key):  # What uses it is read again, and then names another.
                for maker in self._stock.makers_of_users(job):
                    self._redo(maker, job)
                return
        except Exception as error:
            notes.append(reason_for(error))
            if isinstance(job, Key):
                reading.things[job] = NOTHING
        self._owned.pop(job, None)
        for key, shape in reading.shapes.items():
            self._shapes[key] = shape
            self._owned.setdefault(job, {}).setdefault(shape.owner, set()).add(key)
            if key in self._lost:
                self._lost.remove(key)
                self._bulk.add(key)
        yield from self._stock.replace(job, reading.things, reading.notes)

    def _redo(self, maker: Hashable, gone: Key) -> None:
        if isinstance(maker, Key) and maker.kind == "mesh":  # Its key names its materials.
            for user in self._stock.makers_of_users(maker):
                self._redo(user, maker)
            return
        (self._surveys if maker == INSTANCES else self._objects).add(maker)
        if gone.kind == "mesh":
            self._lost.add(gone)

    def _read(self, job: Hashable, reading: Reading,
              notes: list[str]) -> Generator[None, None, Reading]:
        if job == ROSTER:
            yield from self._read_roster()
        elif job == WORLD:
            reading.things[SKY] = read_world(
                self._depsgraph.scene.world, self._panoramas, notes)
        elif job == INSTANCES:
            return (yield from self._instances.read(self._depsgraph))
        elif isinstance(job, Name):
            return self._read_object(job)
        elif isinstance(job, Key) and isinstance(job.detail, Recipe):
            reading.things[job] = yield from read_texture(job.detail, notes)
        elif isinstance(job, Key) and job.kind == "material":
            reading.things[job] = self._read_material(job, notes)
        elif isinstance(job, Key):
            shape = self._shapes[job]
            materials = [(key, self._needs_of(key)) for key in shape.materials]
            reading.things[job] = yield from read_mesh(
                lambda: shape.find(self._depsgraph), materials, notes)
        return reading

    def _read_roster(self) -> Iterator[None]:
        """Finds the objects that have come and gone, which Blender does not report."""
        scene, render = self._depsgraph.scene, self._depsgraph.scene.render
        settings = (space.to_remora(scene), render.resolution_x, render.resolution_y,
                    render.pixel_aspect_x, render.pixel_aspect_y)
        is_all_new, self._settings = settings != self._settings, settings
        self._lamps.add(WORLD)
        shown = {name_of(obj): obj.type for obj in self._depsgraph.objects}
        yield
        # Those that show only their instances are not among the others.
        view_layer = self._depsgraph.view_layer
        shown.update((name_of(obj), obj.type) for obj in view_layer.objects
                     if obj.is_instancer and obj.visible_get(view_layer=view_layer))
        for name in unrendered(self._depsgraph.scene):
            if shown.get(name) != "CAMERA":
                shown.pop(name, None)
        before, self._roster = self._roster.keys(), shown
        changed = before | shown.keys() if is_all_new else before ^ shown.keys()
        for name in sorted(changed, key=lambda name: name.name):
            self._queue_object(name, shown.get(name, ""))
            if name in self._instances.involved:
                self._surveys.add(INSTANCES)
            yield

    def _read_object(self, name: Name) -> Reading:
        if name not in self._roster:
            return Reading()
        obj = find(bpy.data.objects, name).evaluated_get(self._depsgraph)
        if may_have_instances(obj):
            self._surveys.add(INSTANCES)
        return read_object(obj, self._depsgraph.scene)

    def _read_material(self, key: Key, notes: list[str]) -> Thing:
        thing, needs = read_material(key, notes)
        if needs != self._needs.setdefault(key, needs):
            self._needs[key] = needs
            for mesh in self._stock.users_of(key):
                self._bulk.restart(mesh)
        return thing

    def _needs_of(self, material: Key) -> Needs:
        if material not in self._needs:
            self._needs[material] = read_material(material, [])[1]
        return self._needs[material]
