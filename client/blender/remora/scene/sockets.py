"""Reduces what flows into a socket of a shader to a constant times an image and a colour attribute.

What can't be said in that way gets a note, and the value that its socket would have with no link.
"""

import functools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ..assets import Array

Color = tuple[float, float, float]
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
XYZ_TO_RGB = np.array([
    [3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570],
])
# The CIE's observer as sums of Gaussians (Wyman, Sloan and Shirley, 2013): for each lobe its
# component, its height, and in nanometres its centre and its widths below and above that.
OBSERVER_LOBES = (
    (0, 1.056, 599.8, 37.9, 31.0), (0, 0.362, 442.0, 16.0, 26.7), (0, -0.065, 501.1, 20.4, 26.2),
    (1, 0.821, 568.8, 46.9, 40.5), (1, 0.286, 530.9, 16.3, 31.1),
    (2, 1.217, 437.0, 11.8, 36.0), (2, 0.681, 459.0, 26.0, 13.8),
)
SECOND_RADIATION_CONSTANT_NM_K = 1.4388e7
ALPHA = 3


class Socket(NamedTuple):
    """An input or an output, with the group nodes that it lies within."""

    socket: Any
    groups: tuple[Any, ...] = ()

    @property
    def node(self) -> Any:
        return self.socket.node

    def input(self, *names: str | int) -> "Socket":
        """The input of the same node that has the first of these names. They vary by version."""
        inputs = [socket for socket in self.node.inputs if socket.enabled]
        return next(
            Socket(socket, self.groups) for name in names for index, socket in enumerate(inputs)
            if name in (index, socket.name))

    def source(self) -> "Socket":
        """The output that feeds this input, or else the input whose own value counts."""
        if not self.socket.is_linked:
            return self
        link = self.socket.links[0]
        if link.is_muted or not link.is_valid:
            return self
        node, output, groups = link.from_node, link.from_socket, self.groups
        if node.type == "REROUTE":
            found = list(node.inputs)
        elif node.mute:
            found = [way.from_socket for way in node.internal_links if way.to_socket == output]
        elif node.type == "GROUP":
            ends = [end for end in getattr(node.node_tree, "nodes", ())
                    if end.type == "GROUP_OUTPUT" and end.is_active_output]
            found = [s for end in ends for s in end.inputs if s.identifier == output.identifier]
            groups += (node,)
        elif node.type == "GROUP_INPUT" and groups:
            found = [s for s in groups[-1].inputs if s.identifier == output.identifier]
            groups = groups[:-1]
        else:
            return Socket(output, groups)
        return Socket(found[0], groups).source() if found else self


def surface_of(owner: Any) -> Socket | None:
    """The input that Cycles shades a material, a lamp or a world by. None if it has no nodes."""
    # From Blender 5 on, all but lamps use their nodes, and to ask is deprecated.
    has_switch = bpy.app.version < ((5, 1) if isinstance(owner, bpy.types.Light) else (5, 0))
    if not owner.node_tree or (has_switch and not owner.use_nodes):
        return None
    output = owner.node_tree.get_output_node("CYCLES")
    return Socket(output.inputs["Surface"]) if output else None


@dataclass(frozen=True)
class Lookup:
    """An image node. It is valid only within the step that made it."""

    output: Socket
    channel: int | None  # None is the colour.
    cutoff: float | None = None  # If set, it is 0 below this and 1 above.

    @property
    def image(self) -> Any:
        return self.output.node.image


@dataclass(frozen=True)
class Value:
    color: Color
    lookup: Lookup | None = None
    attribute: str | None = None  # "" is the mesh's own choice.

    @property
    def number(self) -> float:
        return self.color[0] if len(set(self.color)) == 1 else float(LUMINANCE @ self.color)

    @property
    def is_constant(self) -> bool:
        return self.lookup is None and self.attribute is None

    def scaled(self, factor: float) -> "Value":
        return replace(self, color=color_of(np.multiply(self.color, factor)))


def grey(number: float) -> Value:
    return Value((number, number, number))


def color_of(numbers: Any) -> Color:
    return float(numbers[0]), float(numbers[1]), float(numbers[2])


@functools.lru_cache(maxsize=64)
def blackbody(kelvin: float) -> Color:
    """Has a luminance of 1, as in Cycles."""
    nm = np.arange(380.0, 781.0, 5.0)
    power = nm**-5 / np.expm1(SECOND_RADIATION_CONSTANT_NM_K / (nm * min(max(kelvin, 800), 12000)))
    xyz: Array = np.zeros(3)
    for axis, height, centre, below, above in OBSERVER_LOBES:
        width = np.where(nm < centre, below, above)
        xyz[axis] += height * power @ np.exp(-0.5 * ((nm - centre) / width) ** 2)
    return color_of(np.maximum(XYZ_TO_RGB @ xyz / xyz[1], 0))


class Reader:
    def __init__(self, notes: list[str]) -> None:
        self.notes = notes
        # Without these, each node in a chain of mixes would double the time.
        self._outputs: dict[Socket, Value | None] = {}

    def skip(self, output: Socket) -> None:
        self.notes.append(f'the node "{output.node.label or output.node.name}" is left out')

    def read(self, input: Socket) -> Value:
        source = input.source()
        if not source.socket.is_output:
            return _constant(source.socket)
        if source not in self._outputs:
            if not (value := self._output(source)):
                self.skip(source)
            self._outputs[source] = value or self._image_behind(source)
        return self._outputs[source] or _constant(input.socket)

    def number(self, input: Socket) -> float:
        return self.constant(input).number

    def constant(self, input: Socket) -> Value:
        value = self.read(input)
        if value.is_constant:
            return value
        self.notes.append(f'"{input.socket.name}" can\'t vary, so its own value is used')
        return _constant(input.socket)

    def product(self, a: Value, b: Value) -> Value:
        if a.lookup and b.lookup:
            self.notes.append(f'the image "{b.lookup.image.name}" is left out of a product')
        attribute = b.attribute if a.attribute is None else a.attribute
        return Value(color_of(np.multiply(a.color, b.color)), a.lookup or b.lookup, attribute)

    def coordinates(self, input: Socket) -> tuple[Matrix, Socket | None]:
        """What Mapping nodes do to a vector, and the output that it comes from."""
        source = input.source()
        if not source.socket.is_output:
            return Matrix(), None
        if source.node.type != "MAPPING":
            return Matrix(), source
        kind = source.node.vector_type
        matrix = Matrix.LocRotScale(
            self.constant(source.input("Location")).color if kind in ("POINT", "TEXTURE") else None,
            Euler(self.constant(source.input("Rotation")).color),
            self.constant(source.input("Scale")).color)
        before, origin = self.coordinates(source.input("Vector"))
        return (matrix.inverted_safe() if kind == "TEXTURE" else matrix) @ before, origin

    def _output(self, output: Socket) -> Value | None:
        node, name = output.node, output.socket.name
        if node.type in ("RGB", "VALUE"):
            return _constant(output.socket)
        if node.type in ("TEX_IMAGE", "TEX_ENVIRONMENT") and node.image:
            return Value((1, 1, 1), Lookup(output, ALPHA if name == "Alpha" else None))
        if node.type == "VERTEX_COLOR" and name == "Color":
            return Value((1, 1, 1), attribute=node.layer_name)
        if node.type == "ATTRIBUTE" and name == "Color" and node.attribute_type == "GEOMETRY":
            return Value((1, 1, 1), attribute=node.attribute_name)
        if node.type == "BLACKBODY":
            return Value(blackbody(self.number(output.input(0))))
        if node.type == "LIGHT_PATH" and name.startswith("Is "):
            return grey(name == "Is Diffuse Ray")  # Such are the rays that Remora traces.
        if node.type == "MATH":
            return self._math(output)
        if node.type in ("MIX", "MIX_RGB"):
            return self._mix(output)
        if node.type == "SEPRGB" or (node.type == "SEPARATE_COLOR" and node.mode == "RGB"):
            return self._channel(output)
        return None

    def _math(self, output: Socket) -> Value | None:
        """Products, and the three usual ways to clip an alpha."""
        operation = output.node.operation
        if operation == "MULTIPLY":
            a, b = (self.read(output.input(index)) for index in (0, 1))
            return self.product(*(replace(v, color=grey(v.number).color) for v in (a, b)))
        if operation == "SUBTRACT" and self.read(output.input(0)) == grey(1):
            output = output.input(1).source()
            if not output.socket.is_output or getattr(output.node, "operation", "") != "LESS_THAN":
                return None
        elif operation not in ("ROUND", "GREATER_THAN"):
            return None
        value = self.read(output.input(0))
        if not value.lookup or value.number <= 0:
            return None
        cutoff = 0.5 if operation == "ROUND" else self.number(output.input(1))
        return Value((1, 1, 1), replace(value.lookup, cutoff=cutoff / value.number))

    def _mix(self, output: Socket) -> Value | None:
        node = output.node
        blend = node.blend_type if getattr(node, "data_type", "RGBA") == "RGBA" else "MIX"
        factor, a, b = (self.read(output.input(index)) for index in range(3))
        share = min(max(factor.number, 0.0), 1.0)
        if not factor.is_constant or blend not in ("MIX", "MULTIPLY"):
            return None
        mixed = mix(grey(1) if blend == "MULTIPLY" else a, b, share)
        return self.product(a, mixed) if mixed and blend == "MULTIPLY" else mixed

    def _channel(self, output: Socket) -> Value | None:
        channel = list(output.node.outputs).index(output.socket)
        whole = self.read(output.input(0))
        if whole.attribute is not None:
            return None
        lookup = whole.lookup
        if lookup and lookup.channel is None:
            lookup = replace(lookup, channel=channel)
        return Value(grey(whole.color[channel]).color, lookup)

    def _image_behind(self, output: Socket) -> Value | None:
        """An image whose colours are only adjusted is a better guess than a plain colour."""
        if output.node.type in ("HUE_SAT", "CURVE_RGB", "BRIGHTCONTRAST", "GAMMA"):
            return self.read(output.input("Color"))
        if output.node.type in ("MIX", "MIX_RGB"):
            a, b = (self.read(output.input(index)) for index in (1, 2))
            return b if b.lookup and not a.lookup else a
        return None


def mix(a: Value, b: Value, share: float) -> Value | None:
    """None if no one Value can say it."""
    if share in (0, 1):
        return b if share else a
    if (a.lookup, a.attribute) != (b.lookup, b.attribute):
        return None
    return replace(a, color=color_of(np.multiply(a.color, 1 - share) + np.multiply(b.color, share)))


def _constant(socket: Any) -> Value:
    value = getattr(socket, "default_value", 0.0)
    return grey(float(value)) if isinstance(value, (int, float)) else Value(color_of(value))
