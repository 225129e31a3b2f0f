"""Lamps and cameras. A lamp gives the light that it has in the Cycles of the running Blender."""

import math
from typing import Any

import bpy
from mathutils import Matrix

from ..things import Json, Thing, Untranslatable
from .shaders import read_surface
from .sockets import Reader, Value, color_of, surface_of
from .space import LUMENS_PER_WATT, rgb, xyz

# The solid angle that Cycles divides an area lamp's watts by. Blender 4 mended it.
AREA_LAMP_SR = math.pi if bpy.app.version >= (4, 0) else 4.0
# Before Blender 4, a spot also faded with the cosine to its axis, as a flat lamp does.
SPOTS_ARE_FLAT = bpy.app.version < (4, 0)
# That fading is replaced by its mean. A spot up to this wide is then within 5% of it everywhere.
NARROW_SPOT_RAD = math.radians(50)

# Across a spot's blend, Cycles rises as a smoothstep of the cosine, and Remora as its square.
# Between these shares of the blend, the square has the same flux and about the same course.
BLEND_START, BLEND_END = -0.1, 0.8
# Remora's rectangles need an area, which Blender's don't.
SMALLEST_SIDE_M = 1e-4


def read_lamp(obj: Any, matrix: Matrix, metres: float, notes: list[str]) -> Thing:
    """`matrix` leads to Remora's world, in which a unit of Blender has `metres`."""
    lamp, cycles = obj.data, getattr(obj.data, "cycles", None)
    if getattr(cycles, "is_portal", False) and lamp.type == "AREA":
        raise Untranslatable("is a portal, which Remora doesn't need")
    if lamp.energy < 0:
        raise Untranslatable("has a negative power")
    across, up, back = matrix.to_3x3().col
    if not back.length or not up.length:
        raise Untranslatable("is scaled to nothing")

    watts = lamp.energy * 2 ** getattr(lamp, "exposure", 0)
    if not getattr(lamp, "normalize", True):
        watts *= lamp.area(matrix_world=Matrix.Scale(1 / metres, 4) @ matrix)
    values: Json = {
        "kind": "LIGHT_KIND_POINT", "color": rgb(_color(lamp, Reader(notes)).color),
        "positionM": xyz(matrix.translation), "direction": xyz(-back.normalized()),
        "noShadow": not getattr(cycles, "cast_shadow", lamp.use_shadow),
    }
    # Cycles knows no unit of length, so a larger scene needs stronger lamps to look the same.
    lumens = watts * LUMENS_PER_WATT * metres**2
    if lamp.type == "SUN":
        values.update(kind="LIGHT_KIND_DIRECTIONAL", intensity=watts * LUMENS_PER_WATT,
                      angularDiameterRad=min(lamp.angle, math.pi))
    elif lamp.type == "AREA":
        values.update(_rectangle(lamp, across.length, up.length, notes), up=xyz(up.normalized()),
                      intensity=lumens / AREA_LAMP_SR)
    else:
        values.update(intensity=lumens / (4 * math.pi), radiusM=lamp.shadow_soft_size * metres)
    if lamp.type == "SPOT":
        values.update(_cone(lamp, values["intensity"], notes))
        if not SPOTS_ARE_FLAT and not all(
                math.isclose(axis.length, back.length, rel_tol=0.01) for axis in (across, up)):
            notes.append("its cone is round and as wide as its size says, whatever its scale")
    return Thing(values)


def _color(lamp: Any, reader: Reader) -> Value:
    color = Value(color_of(lamp.color))
    if getattr(lamp, "use_temperature", False):
        color = reader.product(color, Value(color_of(lamp.temperature_color)))
    if surface := surface_of(lamp):
        color = reader.product(color, read_surface(reader, surface).emission)
        if not color.is_constant:
            reader.notes.append("its texture is left out")
    return color


def _rectangle(lamp: Any, scale_x: float, scale_y: float, notes: list[str]) -> Json:
    width = lamp.size * scale_x
    height = (lamp.size if lamp.shape in ("SQUARE", "DISK") else lamp.size_y) * scale_y
    shrink = 1.0
    if lamp.shape in ("DISK", "ELLIPSE"):
        notes.append(f"its {lamp.shape.lower()} becomes a rectangle of the same area and power")
        shrink = math.sqrt(math.pi) / 2
    if lamp.spread < math.radians(179):
        notes.append("its spread is left out, so it shines over 180°")
    return {
        "kind": "LIGHT_KIND_RECTANGLE", "widthM": max(width * shrink, SMALLEST_SIDE_M),
        "heightM": max(height * shrink, SMALLEST_SIDE_M),
    }


def _cone(lamp: Any, candela: float, notes: list[str]) -> Json:
    edge = math.cos(lamp.spot_size / 2)
    blend = (1 - edge) * lamp.spot_blend
    if SPOTS_ARE_FLAT:
        candela *= (1 + edge + blend / 2) / 2
        if lamp.spot_size > NARROW_SPOT_RAD:
            notes.append("it is even across its cone, as from Blender 4 on")
    return {
        "kind": "LIGHT_KIND_SPOT", "intensity": candela,
        "outerConeRad": math.acos(max(edge + BLEND_START * blend, 0)),
        "innerConeRad": math.acos(max(edge + BLEND_END * blend, 0)),
    }


def read_camera(obj: Any, matrix: Matrix, scene: Any, notes: list[str]) -> Thing:
    camera, render = obj.data, scene.render
    if camera.type != "PERSP":
        notes.append("it becomes a perspective camera")
    if camera.shift_x or camera.shift_y:
        notes.append("its shift is left out")
    aspect = render.resolution_x * render.pixel_aspect_x / (
        render.resolution_y * render.pixel_aspect_y)
    sensor_mm = {
        "VERTICAL": camera.sensor_height, "HORIZONTAL": camera.sensor_width / aspect,
        "AUTO": camera.sensor_width / max(aspect, 1),
    }[camera.sensor_fit]
    _, up, back = matrix.to_3x3().col
    return Thing({
        "positionM": xyz(matrix.translation), "forward": xyz(-back.normalized()),
        "up": xyz(up.normalized()), "verticalFovRad": 2 * math.atan(sensor_mm / 2 / camera.lens),
    })
