"""Renders a glTF scene with Cycles in Remora's units, and compares pictures with the result.

It runs inside Blender 3.4 or later, or in a Python that has the `bpy` module:

    blender -b -P tests/cycles/cycles.py -- render SCENE.gltf --sky R,G,B --out cycles.exr
    blender -b -P tests/cycles/cycles.py -- compare cycles.exr remora.exr

docs/preview.md has the results.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import numpy.typing as npt

Picture = npt.NDArray[np.float32]

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], dtype=np.float32)
# Russian roulette ends nearly all paths sooner. Fewer bounces lose light in a white room.
BOUNCES = 128


def import_scene(path: Path) -> None:
    """Loads the file so that a value of 1 in the picture is 1 cd/m²."""
    gltf = json.loads(path.read_text())
    lights = gltf.get("extensions", {}).get("KHR_lights_punctual", {}).get("lights", [])
    if any(light["type"] != "directional" or "name" not in light for light in lights):
        sys.exit(f"{path}: only directional lights with names can be compared")

    # Blender 3.4's importer uses a name that NumPy 1.24 has dropped.
    vars(np).setdefault("bool", bool)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    # Each version of the importer scales lights in its own way.
    for light in lights:
        sun = bpy.data.lights[light["name"]]
        sun.energy = light.get("intensity", 1)
        sun.angle = 0


def set_sky(scene: Any, nits: list[float]) -> None:
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (*nits, 1)


def make_matte(material: Any) -> None:
    """Leaves a Lambertian surface of the base colour."""
    nodes, links = material.node_tree.nodes, material.node_tree.links
    for glossy in [node for node in nodes if node.type == "BSDF_PRINCIPLED"]:
        matte = nodes.new("ShaderNodeBsdfDiffuse")
        color = glossy.inputs["Base Color"]
        matte.inputs["Color"].default_value = color.default_value
        for link in color.links:
            links.new(link.from_socket, matte.inputs["Color"])
        for link in glossy.outputs[0].links:
            links.new(matte.outputs[0], link.to_socket)


def switch_off_bias(cycles: Any) -> None:
    for kind in ("max", "diffuse", "glossy", "transmission", "transparent_max"):
        setattr(cycles, f"{kind}_bounces", BOUNCES)
    cycles.sample_clamp_direct = cycles.sample_clamp_indirect = 0
    cycles.blur_glossy = 0
    cycles.use_adaptive_sampling = cycles.use_denoising = False


def render(flags: argparse.Namespace) -> None:
    import_scene(flags.scene)
    scene = bpy.context.scene
    set_sky(scene, [float(nits) for nits in flags.sky.split(",")])
    if flags.matte:
        for material in bpy.data.materials:
            make_matte(material)
    cameras = {node.name: node for node in scene.objects if node.type == "CAMERA"}
    if flags.camera not in cameras:
        sys.exit(f"no camera is named '{flags.camera}'; the scene has {', '.join(cameras)}")
    scene.camera = cameras[flags.camera]

    scene.render.engine = "CYCLES"
    switch_off_bias(scene.cycles)
    scene.cycles.samples = flags.samples
    scene.cycles.seed = flags.seed
    scene.cycles.pixel_filter_type = "BOX"  # As the preview's.
    scene.render.resolution_x, scene.render.resolution_y = map(int, flags.size.split("x"))
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.filepath = str(flags.out.resolve())
    bpy.ops.render.render(write_still=True)


def read_luminance(path: Path) -> Picture:
    image = bpy.data.images.load(str(path.resolve()))
    width, height = image.size
    texels = np.array(image.pixels[:], dtype=np.float32).reshape(height, width, -1)
    luminance: Picture = texels[..., :3] @ LUMINANCE
    return luminance


def block_means(picture: Picture, side: int) -> Picture:
    rows, columns = picture.shape[0] // side, picture.shape[1] // side
    blocks = picture[: rows * side, : columns * side].reshape(rows, side, columns, side)
    means: Picture = blocks.mean(axis=(1, 3))
    return means


def compare(flags: argparse.Namespace) -> None:
    reference = read_luminance(flags.reference)
    truth = block_means(reference, flags.block)
    lit = truth > 0
    for path in flags.pictures:
        picture = read_luminance(path)
        if picture.shape != reference.shape:
            sys.exit(f"{path} and {flags.reference} differ in size")
        means = block_means(picture, flags.block)
        errors = means[lit] / truth[lit] - 1
        median, p90, p99 = np.percentile(np.abs(errors), [50, 90, 99])
        print(
            f"{path.name}: median {median:.1%}, p90 {p90:.1%}, p99 {p99:.1%}, "
            f"bias {errors.mean():+.1%}, all light {means.sum() / truth.sum() - 1:+.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="cycles.py")
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("render", help="write Cycles' picture, in cd/m²")
    command.set_defaults(run=render)
    command.add_argument("scene", type=Path, help="a .gltf file")
    command.add_argument("--out", type=Path, required=True, help="an .exr file")
    command.add_argument("--camera", required=True, help="the name of a camera's node")
    command.add_argument("--sky", default="0,0,0", help="R,G,B in cd/m²")
    command.add_argument("--size", default="256x144")
    command.add_argument("--samples", type=int, default=256)
    command.add_argument("--seed", type=int, default=0, help="compare two to measure the noise")
    command.add_argument("--matte", action="store_true", help="make every surface Lambertian")

    command = commands.add_parser("compare", help="print the relative errors of luminance")
    command.set_defaults(run=compare)
    command.add_argument("reference", type=Path)
    command.add_argument("pictures", type=Path, nargs="+")
    command.add_argument("--block", type=int, default=4, help="average squares of this side")

    # Blender leaves what follows "--" to the script.
    flags = parser.parse_args(sys.argv[sys.argv.index("--") + 1 if "--" in sys.argv else 1:])
    flags.run(flags)


if __name__ == "__main__":
    main()
