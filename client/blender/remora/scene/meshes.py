"""Copies a mesh's arrays on the main thread, and makes geometries of them on another."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from .. import assets
from ..assets import Array
from ..things import NOTHING, Deferred, Json, Key, Thing, Untranslatable
from .materials import Needs

# A mesh with more corners is read an array at a time. More makes a step longer. With fewer, more
# meshes are begun again when they change while they are read.
CORNERS_IN_ONE_STEP = 60_000
# The triangles of one geometry. More could pass the server's limit on an asset's bytes.
PART_TRIANGLES = 1_000_000
MAX_COORDINATE = 1e12  # The server's.


@dataclass
class Layer:
    values: Array
    domain: str  # "POINT" or "CORNER".


def _get(collection: Any, field: str, dtype: Any, width: int = 0) -> Array:
    """Blender copies in bulk only if the type is exactly its own."""
    array = np.empty(len(collection) * max(width, 1), dtype)
    collection.foreach_get(field, array)
    return array.reshape(-1, width) if width else array


def _attribute(mesh: Any, name: str, field: str, dtype: Any, width: int = 0) -> Array | None:
    """Later versions keep arrays as attributes, and their older names are slow."""
    attribute = mesh.attributes.get(name)
    return _get(attribute.data, field, dtype, width) if attribute else None


def _positions(mesh: Any) -> Array:
    found = _attribute(mesh, "position", "vector", np.float32, 3)
    return _get(mesh.vertices, "co", np.float32, 3) if found is None else found


def _corner_vertices(mesh: Any) -> Array:
    found = _attribute(mesh, ".corner_vert", "value", np.int32)
    return _get(mesh.loops, "vertex_index", np.uint32) if found is None else found


def _triangle_faces(mesh: Any) -> Array:
    if hasattr(mesh, "loop_triangle_polygons"):
        return _get(mesh.loop_triangle_polygons, "value", np.int32)
    return _get(mesh.loop_triangles, "polygon_index", np.uint32)


def _normal_domain(mesh: Any) -> str:
    if bpy.app.version >= (4, 1):
        return str(mesh.normals_domain)
    smooth = _get(mesh.polygons, "use_smooth", np.bool_)
    if not smooth.any():
        return "FACE"
    return "POINT" if smooth.all() and not mesh.use_auto_smooth else "CORNER"


def _normals(mesh: Any, domain: str) -> Layer:
    if domain == "POINT":
        return Layer(_get(mesh.vertex_normals, "vector", np.float32, 3), domain)
    if bpy.app.version >= (4, 1):
        return Layer(_get(mesh.corner_normals, "vector", np.float32, 3), domain)
    mesh.calc_normals_split()
    return Layer(_get(mesh.loops, "normal", np.float32, 3), domain)


def _uvs(mesh: Any, name: str) -> Layer | None:
    for layer in mesh.uv_layers:
        if layer.name == name if name else layer.active_render:
            if bpy.app.version >= (3, 5):
                return Layer(_get(layer.uv, "vector", np.float32, 2), "CORNER")
            return Layer(_get(layer.data, "uv", np.float32, 2), "CORNER")
    return None


def _colors(mesh: Any, name: str) -> Layer | None:
    for index, layer in enumerate(mesh.color_attributes):
        if layer.name == name if name else index == max(mesh.attributes.render_color_index, 0):
            return Layer(_get(layer.data, "color", np.float32, 4), layer.domain)
    return None


def read_mesh(find_mesh: Callable[[], tuple[Any, bool]], materials: list[tuple[Key, Needs]],
              notes: list[str]) -> Generator[None, None, Thing]:
    """`find_mesh` also says whether it had to copy the mesh, which is too slow for each step.

    The caller must not go on with this once the mesh has changed.
    """
    mesh, is_copy = find_mesh()
    if not mesh or not mesh.polygons:
        return NOTHING
    is_stepped = len(mesh.loops) > CORNERS_IN_ONE_STEP and not is_copy

    def step(read: Callable[[Any], Any]) -> Generator[None, None, Any]:
        nonlocal mesh
        if is_stepped:
            yield
            mesh, _ = find_mesh()
        return read(mesh)

    yield from step(lambda mesh: mesh.calc_loop_triangles())
    triangles = yield from step(lambda mesh: _get(mesh.loop_triangles, "loops", np.uint32, 3))
    arrays = _Arrays((yield from step(_positions)), (yield from step(_corner_vertices)), triangles)
    if len(materials) > 1:
        arrays.slots = yield from step(
            lambda mesh: _attribute(mesh, "material_index", "value", np.int32))
        arrays.faces = yield from step(_triangle_faces)
    if (domain := (yield from step(_normal_domain))) != "FACE":
        arrays.normals = yield from step(lambda mesh: _normals(mesh, domain))
    uvs: dict[str | None, Layer | None] = {None: None}
    colors = dict(uvs)
    for _, needs in materials:
        for layers, name, read, word in ((uvs, needs.uv_map, _uvs, "UV map"),
                                         (colors, needs.colors, _colors, "colour attribute")):
            if name is not None and name not in layers:
                layers[name] = yield from step(lambda mesh: read(mesh, name or ""))
                if not layers[name]:
                    notes.append(f"it lacks a {word} that its material reads")
    slots = [(key, uvs[needs.uv_map], colors[needs.colors]) for key, needs in materials]
    return Thing({"parts": Deferred(lambda: arrays.parts(slots))},
                 frozenset(key for key, _ in materials))


@dataclass
class _Arrays:
    positions: Array
    corner_vertices: Array
    triangles: Array  # Three corners each.
    faces: Array | None = None  # Of the triangles.
    slots: Array | None = None  # Of the faces.
    normals: Layer | None = None

    def parts(self, slots: list[tuple[Key, Layer | None, Layer | None]]) -> list[Json]:
        parts = [
            {"geometry": self._geometry(triangles, *slots[slot][1:]), "material": slots[slot][0]}
            for slot, triangles in self._by_slot(len(slots))
        ]
        if not parts:
            raise Untranslatable("has no face with an area")
        return parts

    def _by_slot(self, count: int) -> Iterator[tuple[int, Array]]:
        slots = np.zeros(len(self.triangles), np.int32)
        if self.slots is not None and self.faces is not None:
            slots = np.clip(self.slots, 0, count - 1).take(self.faces)
        for slot in np.flatnonzero(np.bincount(slots)):
            triangles = np.compress(slots == slot, self.triangles, 0)
            for start in range(0, len(triangles), PART_TRIANGLES):
                if len(part := self._with_area(triangles[start:start + PART_TRIANGLES])):
                    yield slot, part

    def _with_area(self, triangles: Array) -> Array:
        """The server refuses a geometry that has any other."""
        vertices = self.corner_vertices.take(triangles.T)
        a, b, c = self.positions.take(vertices, 0).astype(np.float64)
        with np.errstate(invalid="ignore"):
            size = np.abs(np.cross(b - a, c - a)).sum(axis=1)
            return np.compress(np.isfinite(size) & (size > 0), triangles, 0)

    def _geometry(self, triangles: Array, uvs: Layer | None, colors: Layer | None) -> assets.Asset:
        corners = triangles.reshape(-1)
        vertices = self.corner_vertices.take(corners)
        # A corner shares a vertex with one other, its leader, if all its values are the leader's.
        # That leaves a few more vertices at seams than sorting would, and is much faster.
        own = np.arange(len(corners))
        leaders = np.empty(len(self.positions), own.dtype)
        leaders[vertices] = own
        leaders = leaders.take(vertices)
        for layer in (self.normals, uvs, colors):
            if layer and layer.domain == "CORNER":
                values = layer.values.take(corners, 0)
                leaders = np.where((values == values.take(leaders, 0)).all(axis=1), leaders, own)
        is_kept = leaders == own
        at = {"CORNER": corners[is_kept], "POINT": vertices[is_kept]}

        def kept(layer: Layer | None) -> Array | None:
            return None if layer is None else np.clip(
                np.nan_to_num(layer.values.take(at[layer.domain], 0)),
                -MAX_COORDINATE, MAX_COORDINATE)

        uv, color = kept(uvs), kept(colors)
        if uv is not None:
            uv[:, 1] = 1 - uv[:, 1]
        if color is not None:
            color[:, 3] = 1
        return assets.geometry((np.cumsum(is_kept) - 1).take(leaders),
                               self.positions.take(at["POINT"], 0), kept(self.normals), uv, color)
