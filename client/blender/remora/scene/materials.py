"""Materials and the world."""

import math
from dataclasses import dataclass, field
from typing import Any

import bpy
from mathutils import Matrix

from ..things import Json, Key, Thing, reason_for
from .ids import Name, find, name_of
from .images import GREY, Channel, Panoramas, Recipe, stamp_of
from .shaders import Surface, read_surface
from .sockets import ALPHA, Lookup, Reader, Socket, Value, color_of, grey, surface_of
from .space import LUMENS_PER_WATT, rgb

DEFAULT_MATERIAL = Key("material", "Default")
WRAPS = {"REPEAT": "WRAP_REPEAT", "MIRROR": "WRAP_MIRROR"}


@dataclass
class Needs:
    """The layers of a mesh that a material reads. "" is the mesh's own choice, and None no need."""

    uv_map: str | None = None
    colors: str | None = None


def material_key(material: Any) -> Key:
    if material is None:
        return DEFAULT_MATERIAL
    name = name_of(material)
    return Key("material", name.name, name)


def read_material(key: Key, notes: list[str]) -> tuple[Thing, Needs]:
    reader = Reader(notes)
    if isinstance(key.detail, Name):
        material = find(bpy.data.materials, key.detail)
        try:
            return _translate(reader, _surface(reader, material))
        except Exception as error:  # Its meshes must still show.
            notes.append(reason_for(error))
    return _translate(reader, Surface(grey(0.8)))


def _translate(reader: Reader, surface: Surface) -> tuple[Thing, Needs]:
    notes = reader.notes
    color, alpha, emission = surface.color, surface.alpha, surface.emission
    textures = _Textures(reader, Needs(colors=color.attribute))
    if any(value.attribute is not None
           for value in (alpha, emission, surface.metallic, surface.roughness)):
        notes.append("a colour attribute counts only for the base colour")
    if any(value.lookup and value.lookup.cutoff
           for value in (color, emission, surface.metallic, surface.roughness)):
        notes.append("a threshold counts only for the alpha")
    normal, normal_scale = _normal_map(reader, surface.normal)
    glow = emission.lookup if any(emission.color) else None
    is_opaque = not alpha.lookup and _share(alpha) == 1
    cutoff = alpha.lookup.cutoff if alpha.lookup else None
    values = {
        "baseColor": rgb(color.color, most=1),
        "emissionNits": rgb(emission.color, LUMENS_PER_WATT),
        "doubleSided": True,
        "alpha": _share(alpha),
        "alphaMode": "ALPHA_MODE_" + ("OPAQUE" if is_opaque else "MASK" if cutoff else "BLEND"),
        "alphaCutoff": max(cutoff or 0, 0) * _share(alpha),
        "transmission": _share(surface.transmission),
        "metallic": _share(surface.metallic),
        "roughness": _share(surface.roughness),
        "normalScale": normal_scale,
        "baseColorTexture": textures.use(
            [color.lookup] * 3 + [alpha.lookup], True, (ALPHA,) if is_opaque else ()),
        "emissionTexture": textures.use([glow] * 3 + [None], True, (ALPHA,)),
        "normalTexture": textures.use([normal] * 3 + [None], False, (ALPHA,)),
        "metallicRoughnessTexture": textures.use(
            [None, surface.roughness.lookup, surface.metallic.lookup, None], False,
            (0, ALPHA) if _share(surface.metallic) else (0, 2, ALPHA)),
    }
    return Thing(values, frozenset(textures.keys)), textures.needs


def _share(value: Value) -> float:
    return min(max(value.number, 0.0), 1.0)


def _surface(reader: Reader, material: Any) -> Surface:
    input = surface_of(material)
    if input is None:
        return Surface(Value(color_of(material.diffuse_color)), grey(material.metallic),
                       grey(material.roughness))
    for part in ("Volume", "Displacement"):
        if input.input(part).socket.is_linked:
            reader.notes.append(f"its {part.lower()} is left out")
    if input.input("Volume").socket.is_linked and not input.socket.is_linked:
        return Surface(alpha=grey(0))
    return read_surface(reader, input)


def _normal_map(reader: Reader, input: Socket | None) -> tuple[Lookup | None, float]:
    source = input.source() if input else None
    if not source or not source.socket.is_output:
        return None, 1.0
    if source.node.type == "NORMAL_MAP" and source.node.space == "TANGENT":
        return reader.read(source.input("Color")).lookup, reader.number(source.input("Strength"))
    reader.skip(source)
    return _normal_map(reader, source.input("Normal") if source.node.type == "BUMP" else None)


@dataclass
class _Textures:
    reader: Reader
    needs: Needs
    keys: set[Key] = field(default_factory=set)

    def use(self, lookups: list[Lookup | None], is_color: bool, unread: tuple[int, ...]) -> Json:
        """A TextureUse whose four channels come from these lookups."""
        present = list(dict.fromkeys(lookup for lookup in lookups if lookup))
        if not present:
            return {}
        # What each channel takes of an image's colour. A texture with no red holds numbers.
        defaults = (0, 1, 2, GREY) if lookups[0] else (GREY,) * 4
        key = Recipe(tuple(
            Channel(name_of(lookup.image), default if lookup.channel is None else lookup.channel)
            if lookup else None for lookup, default in zip(lookups, defaults)
        ), is_color, unread, tuple(stamp_of(lookup.image) for lookup in present)).key
        self.keys.add(key)
        transforms = [self._transform(lookup.output) for lookup in present]
        if any(transform != transforms[0] for transform in transforms):
            self.reader.notes.append("images that share a texture get the first one's mapping")
        wrap = WRAPS.get(getattr(present[0].output.node, "extension", ""), "WRAP_CLAMP")
        return {"texture": key, "uvTransform": transforms[0], "wrapU": wrap, "wrapV": wrap}

    def _transform(self, output: Socket) -> list[float]:
        m, origin = self.reader.coordinates(output.input("Vector"))
        uv_map = origin.node.uv_map if origin and origin.node.type == "UVMAP" else ""
        if output.node.projection != "FLAT" or (origin and origin.socket.name != "UV"):
            self.reader.notes.append(f'the image "{output.node.image.name}" is placed by UVs')
        if self.needs.uv_map is None:
            self.needs.uv_map = uv_map
        elif self.needs.uv_map != uv_map:
            self.reader.notes.append("all its images use one UV map")
        # Remora's v runs down from the top, so the mapping stands between two flips.
        flip = Matrix.Translation((0, 1, 0)) @ Matrix.Diagonal((1, -1, 1, 1))
        m = flip @ m @ flip
        return [m[0][0], m[1][0], m[0][1], m[1][1], m[0][3], m[1][3]]


def read_world(world: Any, panoramas: Panoramas, notes: list[str]) -> Thing:
    reader = Reader(notes)
    radiance = grey(0)
    if world:
        input = surface_of(world)
        radiance = read_surface(reader, input).emission if input else Value(color_of(world.color))
        if input and input.input("Volume").socket.is_linked:
            notes.append("its volume is left out")
    values = {"radianceNits": rgb(radiance.color, LUMENS_PER_WATT), "physical": {"on": False}}
    lookup = radiance.lookup
    if lookup and lookup.output.node.projection == "EQUIRECTANGULAR":
        mapping, _ = reader.coordinates(lookup.output.input("Vector"))
        x, _, z = mapping.to_3x3().normalized().col
        if z.z < 0.9999 or mapping.is_negative:
            notes.append("its image is turned only about the vertical")
        # The middle of the image lies towards +X in Blender, and a quarter turn on in Remora.
        turn = -math.pi / 2 - math.atan2(x.y, x.x)
        return Thing({**values, "panoramaAsset": panoramas.get(lookup.image), "rotationRad": turn})
    if lookup:
        notes.append("its image is left out, as it is no equirectangular environment texture")
    return Thing({**values, "panorama": False})
