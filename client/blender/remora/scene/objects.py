"""Objects and their instances, as nodes, lights and cameras in the world's space."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from .. import assets
from ..things import Deferred, Json, Key, Thing, Untranslatable
from . import space
from .ids import Gone, Name, find, name_of
from .lamps import read_camera, read_lamp
from .materials import DEFAULT_MATERIAL, material_key

# Blender lists the meshes of these among the instances.
SHAPED_TYPES = ("CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD", "VOLUME")
LOST_TYPES = {
    "CURVES": "hair", "POINTCLOUD": "point clouds", "VOLUME": "volumes",
    "GPENCIL": "grease pencil", "GREASEPENCIL": "grease pencil",
}
# Blender lists instances only all at once. More hold it up for longer; fewer lose scenery.
MAX_INSTANCES = 100_000
# Placements that differ by no more are the same. More loses small moves; with less, rounding has
# them sent again whenever their parent moves.
PLACEMENT_TOLERANCE = 1e-4


class Shape(NamedTuple):
    """How to read a mesh later."""

    key: Key
    owner: Name  # The mesh changes when this object's geometry does.
    materials: tuple[Key, ...]
    find: Callable[[Any], tuple[Any, bool]]  # From the depsgraph, as `read_mesh` wants it.


@dataclass
class Reading:
    things: dict[Key, Thing] = field(default_factory=dict)
    shapes: dict[Key, Shape] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)  # By what they are about.

    def notes_on(self, name: Name) -> list[str]:
        return self.notes.setdefault(f'Object "{name.name}"', [])

    def add_node(self, key: Key, shape: Shape, values: Json, casts_shadow: bool) -> None:
        self.shapes[shape.key] = shape
        self.things[key] = Thing(
            {**values, "mesh": shape.key, "noShadow": not casts_shadow}, frozenset([shape.key]))


def may_have_instances(obj: Any) -> bool:
    return obj.is_instancer or obj.type in SHAPED_TYPES or any(
        modifier.type in ("NODES", "PARTICLE_SYSTEM") for modifier in obj.modifiers)


def unrendered(scene: Any) -> set[Name]:
    """The objects that are only in collections which are disabled in renders."""
    objects: set[Any] = set()
    rendered = [scene.original.collection]
    for collection in rendered:  # It grows meanwhile.
        for child in collection.children:
            if child.hide_render:
                objects.update(child.all_objects)
            else:
                rendered.append(child)
    for collection in rendered if objects else ():
        objects.difference_update(collection.objects)
    return set(map(name_of, objects))


def _materials(obj: Any) -> tuple[Key, ...]:
    return tuple(material_key(slot.material) for slot in obj.material_slots) or (DEFAULT_MATERIAL,)


def _own_shape(obj: Any) -> Shape:
    """Linked duplicates share a key, unless modifiers or materials set them apart."""
    name, original, materials = name_of(obj), obj.original, _materials(obj)
    is_deformed = original.parent and original.parent_type in ("ARMATURE", "LATTICE")
    source = original if original.modifiers or is_deformed else original.data

    def find_mesh(depsgraph: Any) -> tuple[Any, bool]:
        found = find(bpy.data.objects, name)
        evaluated = found.evaluated_get(depsgraph)
        if found.type != "MESH" or not evaluated.is_evaluated or _own_shape(evaluated).key != key:
            raise Gone
        return (evaluated.to_mesh(), True) if found.data.is_editmode else (evaluated.data, False)

    key = Key("mesh", original.data.name, (source.as_pointer(), materials))
    return Shape(key, name, materials, find_mesh)


def read_object(obj: Any, scene: Any) -> Reading:
    """`obj` is evaluated."""
    reading, name, to_remora = Reading(), name_of(obj), space.to_remora(scene)
    matrix = to_remora @ obj.matrix_world
    if obj.type == "CAMERA":
        reading.things[Key("camera", obj.original.name_full)] = read_camera(
            obj, matrix, scene, reading.notes_on(name))
    elif obj.hide_render:
        pass
    elif obj.type == "LIGHT":
        _add_lamp(reading, Key("light", name.name, name), obj, matrix, to_remora)
    elif obj.type == "MESH" and (obj.show_instancer_for_render or not obj.is_instancer):
        if obj.original.data.is_editmode or obj.data.polygons:
            reading.add_node(Key("node", name.name, name), _own_shape(obj), space.place(matrix),
                             obj.visible_shadow)
        if any(system.settings.type == "HAIR" and system.settings.render_type == "PATH"
               for system in obj.particle_systems):
            reading.notes_on(name).append("Remora has no hair")
    elif obj.type in LOST_TYPES:
        reading.notes_on(name).append(f"Remora has no {LOST_TYPES[obj.type]}")
    return reading


def _add_lamp(reading: Reading, key: Key, obj: Any, matrix: Matrix, to_remora: Matrix) -> None:
    notes = reading.notes_on(name_of(obj))
    try:
        reading.things[key] = read_lamp(obj, matrix, to_remora[0][0], notes)
    except Untranslatable as error:
        notes.append(str(error))


@dataclass
class _Group:
    """The instances of one mesh that one object makes."""

    key: Key
    shape: Shape
    parent_matrix: Matrix
    casts_shadow: bool
    matrices: list[Matrix] = field(default_factory=list)


class Instances:
    def __init__(self) -> None:
        self.involved: set[Name] = set()  # The objects whose changes may change the instances.
        self._placements: dict[Key, tuple[assets.Array, Deferred]] = {}

    def read(self, depsgraph: Any) -> Generator[None, None, Reading]:
        """Only the first step touches Blender's data."""
        reading, to_remora = Reading(), space.to_remora(depsgraph.scene)
        groups = self._list(depsgraph, reading, to_remora)
        last, self._placements = self._placements, {}
        for group in groups:
            yield
            if len(group.matrices) == 1:
                values = space.place(to_remora @ group.matrices[0])
            else:
                frame = space.frame_of(to_remora @ group.parent_matrix)
                to_node, rows = frame.inverted_safe() @ to_remora, []
                while group.matrices:
                    rows.append(np.array([
                        (to_node @ matrix)[:] for matrix in group.matrices[:200]], np.float32))
                    del group.matrices[:200]
                    yield
                placements = self._keep(group.key, np.concatenate(rows), last)
                values = {**space.pose(frame), "placements": placements}
            reading.add_node(group.key, group.shape, values, group.casts_shadow)
        return reading

    def _keep(self, key: Key, matrices: assets.Array,
              last: dict[Key, tuple[assets.Array, Deferred]]) -> Deferred:
        kept = last.get(key)
        if not kept or kept[0].shape != matrices.shape or not (
                np.abs(kept[0] - matrices).max() <= PLACEMENT_TOLERANCE):
            kept = matrices, Deferred(lambda: assets.placements(matrices))
        self._placements[key] = kept
        return kept[1]

    def _list(self, depsgraph: Any, reading: Reading, to_remora: Matrix) -> list[_Group]:
        self.involved = set()
        groups: dict[tuple[Any, Any, Any], _Group | None] = {}
        shapes: dict[tuple[Any, Any], Shape] = {}
        counts: dict[Any, int] = {}

        def count(what: Any) -> int:
            counts[what] = counts.get(what, 0) + 1
            return counts[what]

        total, left_out = 0, unrendered(depsgraph.scene)
        for index, instance in enumerate(depsgraph.object_instances):
            if not instance.is_instance:
                continue
            parent, obj = instance.parent, instance.object
            if (total := total + 1) > MAX_INSTANCES:
                reading.notes["Instances"] = [f"only the first {MAX_INSTANCES:,} are sent"]
                break
            owner, data = instance.instance_object, obj.data
            if (which := (parent, owner, data)) not in groups:
                names = name_of(parent), name_of(owner)
                self.involved.update(names)
                label = names[0].name if parent == owner else "/".join(n.name for n in names)
                if parent.hide_render or owner.hide_render or names[0] in left_out:
                    groups[which] = None
                elif obj.type == "LIGHT":
                    _add_lamp(reading, Key("light", label, (names, count(names))), obj,
                              to_remora @ instance.matrix_world, to_remora)
                    continue
                elif obj.type == "MESH":
                    if (owner, data) not in shapes:
                        is_own = owner.type == "MESH" and owner.data == data
                        shapes[owner, data] = _own_shape(owner) if is_own else _instance_shape(
                            obj, names[1], count(names[1]), index)
                    groups[which] = _Group(
                        Key("node", label, (names, count(names))), shapes[owner, data],
                        parent.matrix_world.copy(), parent.visible_shadow and owner.visible_shadow)
                else:
                    groups[which] = None
                    if obj.type in LOST_TYPES and owner.type not in ("CURVE", "FONT", obj.type):
                        reading.notes_on(names[0]).append(f"Remora has no {LOST_TYPES[obj.type]}")
            if group := groups[which]:
                group.matrices.append(instance.matrix_world.copy())
        return [group for group in groups.values() if group]


def _instance_shape(obj: Any, owner: Name, number: int, index: int) -> Shape:
    """Of a mesh that belongs to no object, such as a curve's. Only the list of instances has it."""
    pointer, materials = obj.data.as_pointer(), _materials(obj)

    def find_mesh(depsgraph: Any) -> tuple[Any, bool]:
        for instance in islice(depsgraph.object_instances, index, index + 1):
            data = instance.object.data
            if instance.object.type == "MESH" and data.as_pointer() == pointer:
                return data, False
        raise Gone

    return Shape(Key("mesh", owner.name, (owner, number, materials)), owner, materials, find_mesh)
