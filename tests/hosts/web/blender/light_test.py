"""Irradiance in a room that is sent from Blender, against that Blender's own Cycles.

Surfaces are Diffuse BSDFs: Remora's bounces are Lambertian, and the Principled BSDF is not.
Remora's figure is its cached and its direct light together, from `remora probe --direct`.
"""

import csv
import math
from typing import Any

import bpy
import numpy as np
import props
from harness import SharingTest
from mathutils import Vector

MEDIAN_ERROR = 0.05
LUMENS_PER_WATT = 683
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
POINTS = 60
SAMPLES = 2048  # For each of a sensor's three corners.
LOW, HIGH = np.array([-2.0, -1.5, 0.0]), np.array([2.0, 1.5, 2.5])
WINDOW = (-1.0, 1.0), (0.8, 2.2)  # Its y and z, in the wall at +x.


def paint(color: tuple[float, float, float]) -> Any:
    return props.material(Color=(*color, 1))[0]


def block(name: str, low: Any, high: Any, material: Any) -> Any:
    made = props.cube(name, np.add(low, high) / 2, material)
    made.scale = np.subtract(high, low) / 2
    return made


def build_room() -> None:
    white, red, wood = paint((0.7, 0.7, 0.7)), paint((0.6, 0.1, 0.1)), paint((0.4, 0.3, 0.15))
    (x0, y0, z0), (x1, y1, z1), ((left, right), (sill, top)) = LOW, HIGH, WINDOW
    block("Floor", (-3, -3, -0.2), (3, 3, z0), wood)
    block("Ceiling", (x0 - 0.2, y0 - 0.2, z1), (x1 + 0.2, y1 + 0.2, z1 + 0.2), white)
    block("West", (x0 - 0.2, y0, z0), (x0, y1, z1), red)
    for y in (y0 - 0.2, y1):
        block("Side", (x0 - 0.2, y, z0), (x1 + 0.2, y + 0.2, z1), white)
    for a, b, c, d in ((y0, left, z0, z1), (right, y1, z0, z1), (left, right, z0, sill),
                       (left, right, top, z1)):
        block("East", (x1, a, c), (x1 + 0.2, b, d), white)
    block("Table", (-1.2, -0.2, 0.7), (-0.2, 0.8, 0.8), wood)


def sensors() -> tuple[Any, Any]:
    """Positions and normals all over the floor, the ceiling and three walls."""
    dice = np.random.default_rng(1)
    positions, normals = dice.uniform(LOW + 0.05, HIGH - 0.05, (POINTS, 3)), np.zeros((POINTS, 3))
    sides = ((2, 1), (2, -1), (1, 1), (1, -1), (0, 1), (2, 1))
    for index, (position, normal) in enumerate(zip(positions, normals)):
        axis, sign = sides[index % len(sides)]
        position[axis], normal[axis] = (LOW if sign > 0 else HIGH)[axis], sign
    return positions, normals


def cycles_lux(positions: Any, normals: Any) -> Any:
    """Bakes the light on tiny triangles that no ray sees."""
    corners = [
        Vector(position) + Vector(normal).to_track_quat().to_matrix() @ Vector(offset) / 1000
        for position, normal in zip(positions, normals)
        for offset in ((-1, -1, 1), (1, -1, 1), (0, 1, 1))
    ]
    mesh = bpy.data.meshes.new("Sensors")
    mesh.from_pydata(corners, [], np.arange(len(corners)).reshape(-1, 3).tolist())
    mesh.materials.append(paint((1, 1, 1)))
    mesh.color_attributes.active_color = mesh.color_attributes.new("Light", "FLOAT_COLOR", "CORNER")
    obj = props.add("Sensors", mesh)
    obj.visible_diffuse = obj.visible_shadow = False
    bpy.ops.object.select_all(action="DESELECT")
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj

    bpy.context.scene.render.engine = "CYCLES"
    cycles = bpy.context.scene.cycles
    cycles.samples, cycles.max_bounces, cycles.diffuse_bounces = SAMPLES, 64, 64
    cycles.sample_clamp_indirect = cycles.light_sampling_threshold = 0
    cycles.use_adaptive_sampling = cycles.use_denoising = False
    bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT", "INDIRECT"}, target="VERTEX_COLORS")
    colors = np.array([corner.color[:3] for corner in mesh.color_attributes["Light"].data])
    return math.pi * LUMENS_PER_WATT * colors.reshape(-1, 3, 3).mean(axis=1) @ LUMINANCE


def point() -> None:
    props.lamp("POINT", (0.5, -0.5, 1.8), energy=60, shadow_soft_size=0.1, color=(1, 0.8, 0.6))


def spot() -> None:
    lamp = props.lamp("SPOT", (1.2, 0.3, 2.2), energy=200, shadow_soft_size=0.05,
                      spot_size=math.radians(75), spot_blend=0.5)
    lamp.rotation_euler = (-0.3, 0.6, 0)


def sun() -> None:
    props.lamp("SUN", energy=3).rotation_euler = (0.2, 0.9, 0)


def area(shape: str = "RECTANGLE") -> None:
    lamp = props.lamp("AREA", (-0.8, -0.3, 2), energy=40, shape=shape, size=1.0, size_y=0.4)
    lamp.rotation_euler, lamp.scale = (0.4, -0.2, 0.5), (1.5, 0.8, 1)


def emitter() -> None:
    glow, shader = props.material("Emission", Strength=10)
    props.node(glow, "Blackbody", shader.inputs["Color"], Temperature=3000)
    block("Glow", (0.4, 0.7, 1.2), (0.9, 0.9, 1.7), glow)


def panorama() -> None:
    """Brighter towards one side of the window, so that a wrong turn or a mirror image shows."""
    world, background = props.world(Strength=2)
    up, around = np.meshgrid(np.linspace(0, 1, 32), np.linspace(0, 1, 64), indexing="ij")
    glow = 0.1 + 5 * np.exp(-((around - 0.3) ** 2 + (up - 0.65) ** 2) / 0.01)
    texels = np.dstack([glow, glow, glow, np.ones_like(glow)])
    texture = props.node(world, "TexEnvironment", background.inputs["Color"])
    texture.image = props.image("Sky", texels, is_float=True)
    mapping = props.node(world, "Mapping", texture.inputs["Vector"], Rotation=(0, 0, 0.8))
    props.node(world, "TexCoord", mapping.inputs["Vector"], "Generated")


class Light(SharingTest):
    def compare(self) -> None:
        build_room()
        self.share()
        bpy.ops.remora.stop()
        positions, normals = sensors()
        rows = np.hstack([positions @ props.Y_UP.T, normals @ props.Y_UP.T])
        table = self.server.remora(
            "probe", "--points", "-", "--direct", "--timeout", "60",
            input="\n".join(["x,y,z,nx,ny,nz", *(",".join(map(str, row)) for row in rows)]))
        lux = np.array([float(row["total_lux"]) for row in csv.DictReader(table.splitlines())])
        errors = lux / cycles_lux(positions, normals) - 1
        median, p90, p99 = np.percentile(np.abs(errors), [50, 90, 99])
        print(f"\n{self.id().partition('.test_')[2]}: median {median:.1%}, p90 {p90:.1%}, "
              f"p99 {p99:.1%}, bias {errors.mean():+.1%}", flush=True)
        self.assertLessEqual(median, MEDIAN_ERROR)

    def test_all_together(self) -> None:
        point()
        spot()
        sun()
        area()
        emitter()
        props.world(Color=(0.4, 0.6, 1, 1), Strength=3)
        self.compare()

    def test_point(self) -> None:
        point()
        self.compare()

    def test_spot(self) -> None:
        spot()
        self.compare()

    def test_sun(self) -> None:
        sun()
        self.compare()

    def test_rectangle(self) -> None:
        area()
        self.compare()

    def test_ellipse(self) -> None:
        area("ELLIPSE")
        self.compare()

    def test_emission(self) -> None:
        emitter()
        self.compare()

    def test_panorama(self) -> None:
        panorama()
        self.compare()

    def test_exposure_temperature_and_no_normalising(self) -> None:
        if bpy.app.version < (4, 5):
            self.skipTest("lamps have these from Blender 4.5 on")
        point()
        area()
        for lamp in bpy.data.lights:
            lamp.exposure, lamp.normalize = (3 if lamp.type == "POINT" else 1), False
            lamp.use_temperature, lamp.temperature = True, 3000
        self.compare()
