"""Things to put into a Blender scene, and ways to look at them on the server."""

from typing import Any

import bpy
import numpy as np
from harness import Message, Server

# From Blender's axes to Remora's.
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def add(name: str, data: Any, location: Any = (0, 0, 0), collection: Any = None) -> Any:
    obj = bpy.data.objects.new(name, data)
    obj.location = location
    (collection or bpy.context.scene.collection).objects.link(obj)
    return obj


def cube(name: str = "Cube", location: Any = (0, 0, 0), material: Any = None) -> Any:
    """Its sides are 2 long."""
    bpy.ops.mesh.primitive_cube_add(location=location)
    obj = bpy.context.view_layer.objects.active
    obj.name = obj.data.name = name
    if material:
        obj.data.materials.append(material)
    return obj


def grid(name: str, side: int) -> Any:
    """Has 2 × side² triangles."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side, y_subdivisions=side)
    obj = bpy.context.view_layer.objects.active
    obj.name = obj.data.name = name
    return obj


def lamp(type: str = "POINT", location: Any = (0, 0, 2), **values: Any) -> Any:
    data = bpy.data.lights.new("Lamp", type)
    for name, value in values.items():
        setattr(data, name, value)
    return add("Lamp", data, location)


def node(owner: Any, type: str, into: Any = None, output: str | int = 0, **inputs: Any) -> Any:
    """Adds a shader node whose output goes into a socket, by default the surface."""
    if not owner.node_tree:
        owner.use_nodes = True
    tree = owner.node_tree
    new = tree.nodes.new("ShaderNode" + type)
    for name, value in inputs.items():
        new.inputs[name.replace("_", " ")].default_value = value
    tree.links.new(new.outputs[output], into or tree.get_output_node("ALL").inputs["Surface"])
    return new


def material(type: str = "BsdfDiffuse", **inputs: Any) -> tuple[Any, Any]:
    """A material and its shader."""
    made = bpy.data.materials.new("Paint")
    return made, node(made, type, **inputs)


def world(**inputs: Any) -> tuple[Any, Any]:
    made = bpy.context.scene.world = bpy.data.worlds.new("World")
    return made, node(made, "Background", **inputs)


def image(name: str, texels: Any, is_float: bool = False, is_data: bool = False) -> Any:
    """`texels` are rows of RGBA from the bottom."""
    height, width, _ = np.shape(texels)
    made = bpy.data.images.new(
        name, width, height, alpha=True, float_buffer=is_float, is_data=is_data)
    made.pixels.foreach_set(np.ravel(texels).astype(np.float32))
    return made


def scatter(obj: Any) -> Any:
    """Has geometry nodes put a cube of 12 triangles at each vertex. Returns the cube's node."""
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    if hasattr(tree, "interface"):
        for side in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    else:
        for sockets in (tree.inputs, tree.outputs):
            sockets.new("NodeSocketGeometry", "Geometry")
    start, end, box, spread = map(tree.nodes.new, (
        "NodeGroupInput", "NodeGroupOutput", "GeometryNodeMeshCube",
        "GeometryNodeInstanceOnPoints"))
    tree.links.new(start.outputs[0], spread.inputs["Points"])
    tree.links.new(box.outputs[0], spread.inputs["Instance"])
    tree.links.new(spread.outputs[0], end.inputs[0])
    obj.modifiers.new("Scatter", "NODES").node_group = tree
    return box


def numbers(message: Message, fields: str = "xyz") -> list[float]:
    return [getattr(message, field) for field in fields]


def corners_on(server: Server) -> Any:
    """The corners of all the triangles that the server shows, in Blender's axes."""
    scene, found = server.scene(), [np.empty((0, 3))]
    for shown in scene["nodes"]:
        placements = np.eye(4, 3)[None]
        if shown.placements:
            placements = np.reshape(
                server.asset(shown.placements).placements["to_node"], (-1, 4, 3))
        to_world = np.reshape(shown["to_world"], (4, 3))
        for part in scene["meshes"][int(shown.mesh)]["primitives"] if shown["mesh"] else ():
            points = per_corner(server.asset(part.geometry).geometry, "positions", 3)
            found += [(points @ m[:3] + m[3]) @ to_world[:3] + to_world[3] for m in placements]
    return np.concatenate(found) @ Y_UP


def per_corner(geometry: Message, field: str, width: int) -> Any:
    return np.reshape(geometry[field], (-1, width))[np.cumsum(geometry["index_deltas"], dtype=int)]


def corners_in_blender() -> Any:
    found = []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj = instance.object
        if obj.type == "MESH" and not obj.hide_render and (
                instance.is_instance or not obj.is_instancer or obj.show_instancer_for_render):
            mesh = obj.to_mesh()
            mesh.calc_loop_triangles()
            found += [instance.matrix_world @ mesh.vertices[vertex].co
                      for triangle in mesh.loop_triangles if triangle.area > 0
                      for vertex in triangle.vertices]
            obj.to_mesh_clear()
    return np.reshape(found, (-1, 3))


def assert_same_shape(server: Server, metres: float = 1) -> None:
    """The two scenes have the same corners, in any order."""
    axes = np.array([[1, 0.3, 0.7], [0.2, 1, 0.5], [0.9, 0.4, -1]])
    sent, own = corners_on(server) @ axes, metres * corners_in_blender() @ axes
    np.testing.assert_allclose(np.sort(sent, 0), np.sort(own, 0), atol=1e-3 * metres)
