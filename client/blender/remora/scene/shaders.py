"""Reduces the shaders of a material, a lamp or a world to one metallic-roughness surface."""

from dataclasses import dataclass, replace

import numpy as np

from .sockets import Reader, Socket, Value, grey, mix

BLACK, WHITE = grey(0), grey(1)


@dataclass(frozen=True)
class Surface:
    color: Value = BLACK
    metallic: Value = BLACK
    roughness: Value = WHITE
    transmission: Value = BLACK
    alpha: Value = WHITE
    emission: Value = BLACK  # Where it is opaque, in the units of Cycles' pictures.
    normal: Socket | None = None


def read_surface(reader: Reader, input: Socket) -> Surface:
    shader = input.source()
    if not shader.socket.is_output:
        return Surface()
    kind = shader.node.type

    def read(*names: str) -> Value:
        return reader.read(shader.input(*names))

    if kind == "BSDF_PRINCIPLED":
        _note_layers(reader, shader)
        return Surface(
            read("Base Color"), read("Metallic"), read("Roughness"),
            reader.constant(shader.input("Transmission Weight", "Transmission")), read("Alpha"),
            reader.product(read("Emission Color", "Emission"), read("Emission Strength")),
            shader.input("Normal"))
    if kind == "BSDF_DIFFUSE":
        return Surface(read("Color"), normal=shader.input("Normal"))
    if kind in ("BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC"):
        return Surface(read("Color", "Base Color"), WHITE, read("Roughness"),
                       normal=shader.input("Normal"))
    if kind in ("BSDF_GLASS", "BSDF_REFRACTION"):
        return Surface(read("Color"), BLACK, read("Roughness"), transmission=WHITE)
    if kind == "BSDF_TRANSPARENT":
        tint = read("Color")
        return Surface(alpha=BLACK) if tint == WHITE else Surface(tint, BLACK, BLACK, WHITE)
    if kind in ("EMISSION", "BACKGROUND"):
        return Surface(emission=reader.product(read("Color"), read("Strength")))
    if kind == "MIX_SHADER":
        return _mixed(reader, shader)
    if kind == "ADD_SHADER":
        return _added(reader, shader)
    if shader.socket.type != "SHADER":  # Cycles emits a colour that stands in for a shader.
        return Surface(emission=reader.read(input))
    reader.skip(shader)
    return Surface(read("Color") if "Color" in shader.node.inputs else grey(0.8))


def _note_layers(reader: Reader, shader: Socket) -> None:
    for layer in ("Subsurface", "Coat", "Clearcoat", "Sheen"):
        inputs = shader.node.inputs
        weight = inputs.get(layer + " Weight") or inputs.get(layer)
        if weight and (weight.is_linked or weight.default_value):
            reader.notes.append(f"its {layer.lower()} is left out")


def _mixed(reader: Reader, shader: Socket) -> Surface:
    factor = reader.read(shader.input(0))
    share = min(max(factor.number, 0.0), 1.0)
    if factor.is_constant and share in (0, 1):
        return read_surface(reader, shader.input(2 if share else 1))
    a, b = (read_surface(reader, shader.input(index)) for index in (1, 2))
    if a.alpha == BLACK:
        return replace(b, alpha=reader.product(b.alpha, factor))
    if not factor.is_constant:
        reader.notes.append("shaders can't be mixed by a varying factor, so the first is used")
        return a
    if b.alpha == BLACK:
        return replace(a, alpha=a.alpha.scaled(1 - share))

    def blend(name: str) -> Value:
        x, y = getattr(a, name), getattr(b, name)
        if BLACK in (x, y):
            return _sum(reader, x.scaled(1 - share), y.scaled(share))
        if not (value := mix(x, y, share)):
            reader.notes.append("of two mixed shaders, only the larger one's images are used")
        return value or (y if share > 0.5 else x)

    names = ("color", "metallic", "roughness", "transmission", "alpha", "emission")
    return Surface(**{name: blend(name) for name in names}, normal=a.normal or b.normal)


def _added(reader: Reader, shader: Socket) -> Surface:
    a, b = (read_surface(reader, shader.input(index)) for index in (0, 1))
    return replace(b if a.color == BLACK else a, color=_sum(reader, a.color, b.color),
                   emission=_sum(reader, a.emission, b.emission))


def _sum(reader: Reader, a: Value, b: Value) -> Value:
    if not np.any(a.color) or not np.any(b.color):
        return a if np.any(a.color) else b
    if mean := mix(a, b, 0.5):
        return mean.scaled(2)
    reader.notes.append("of two added shaders, only the first one's images are used")
    return a
