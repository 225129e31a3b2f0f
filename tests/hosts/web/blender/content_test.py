"""Meshes' layers, materials, images and the world, and the notes on what is left out."""

from typing import Any

import bpy
import numpy as np
import props
from harness import Message, SharingTest

TEXELS: Any = [[[1, 0, 0, 1], [0, 1, 0, 1]], [[0, 0, 1, 1], [0.2, 0.4, 0.6, 0.8]]]


class Content(SharingTest):
    def geometry(self, scene: Message, part: int = 0) -> Any:
        return self.server.asset(scene.meshes["primitives"][part].geometry).geometry

    def file_of(self, texture: Message) -> Any:
        return self.server.asset(texture.image).image.file

    def texels_of(self, texture: Message) -> Any:
        """As Blender would have them."""
        (self.folder / "back.png").write_bytes(self.file_of(texture))
        image = bpy.data.images.load(str(self.folder / "back.png"))
        texels = np.reshape(image.pixels[:], (*reversed(image.size), 4))
        bpy.data.images.remove(image)
        return texels

    def saved(self, image: Any) -> Any:
        image.filepath_raw, image.file_format = str(self.folder / f"{image.name}.png"), "PNG"
        image.save()
        return bpy.data.images.load(image.filepath_raw)

    def test_slots(self) -> None:
        red, blue = (props.material(Color=c)[0] for c in ((1, 0, 0, 1), (0, 0, 1, 1)))
        cube = props.cube(material=red)
        for slot in (None, blue):
            cube.data.materials.append(slot)
        cube.data.polygons[0].material_index = 2
        scene = self.share()
        parts = {
            tuple(props.numbers(scene["materials"][int(part.material)].base_color, "rgb")):
            len(self.geometry(scene, index)["index_deltas"])
            for index, part in enumerate(scene.meshes["primitives"])
        }
        self.assertEqual(parts, {(1, 0, 0): 30, (0, 0, 1): 6})
        cube.material_slots[0].link = "OBJECT"
        cube.material_slots[0].material = blue
        self.sync()
        self.assertEqual((self.edits().count("removeMaterial"), self.uploads()), (1, 0))

    def test_flat_smooth_and_custom_normals(self) -> None:
        mesh = props.cube().data
        self.assertEqual(self.geometry(self.share())["normals"], [])
        for face in mesh.polygons:
            face.use_smooth = True
        geometry = self.geometry(self.sync())
        np.testing.assert_allclose(
            geometry["normals"], np.divide(geometry["positions"], 3**0.5), atol=1e-4)
        self.assertEqual(len(geometry["positions"]), 3 * 8)
        mesh.polygons[0].use_smooth = False
        normals = props.per_corner(self.geometry(self.sync()), "normals", 3)
        self.assertEqual(np.isclose(normals, [-1, 0, 0]).all(axis=1).sum(), 6)
        if hasattr(mesh, "use_auto_smooth"):
            mesh.use_auto_smooth = True
        mesh.normals_split_custom_set([(0, 0.6, 0.8)] * 24)
        mesh.update()
        normals = props.per_corner(self.geometry(self.sync()), "normals", 3)
        np.testing.assert_allclose(normals, [[0, 0.6, 0.8]] * 36, atol=0.01)

    def test_faces_with_no_area_are_left_out(self) -> None:
        mesh = bpy.data.meshes.new("Slivers")
        mesh.from_pydata([(0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 1, 0), (0, 0, np.nan)], [],
                         [(0, 1, 2), (0, 1, 3), (0, 1, 4)])
        props.add("Slivers", mesh)
        self.assertEqual(len(self.geometry(self.share())["index_deltas"]), 3)
        mesh.vertices[3].co.y = 0
        self.assertEqual(self.sync().nodes["mesh"], [])
        self.assertIn("no face with an area", self.notes())
        mesh.clear_geometry()
        self.assertEqual((self.sync()["nodes"], self.notes()), ([], ""))

    def test_shaders(self) -> None:
        paint, _ = props.material("BsdfPrincipled", Base_Color=(0.5, 0.25, 0, 1), Metallic=1,
                                  Roughness=0.25, Alpha=0.5)
        props.cube(material=paint)
        sent = self.share().materials
        self.assertEqual(
            (props.numbers(sent.base_color, "rgb"), sent.metallic, sent.roughness, sent.alpha),
            ([0.5, 0.25, 0], 1, 0.25, 0.5))
        props.node(paint, "BsdfGlass")
        self.assertEqual(self.sync().materials.transmission, 1)
        mix = props.node(paint, "MixShader")
        props.node(paint, "BsdfDiffuse", mix.inputs[1], Color=(1, 1, 1, 1))
        glow = props.node(paint, "Emission", mix.inputs[2], Strength=4)
        props.node(paint, "RGB", glow.inputs["Color"]).outputs[0].default_value = (1, 0, 0, 1)
        sent = self.sync().materials
        self.assertEqual((sent.base_color.g, props.numbers(sent.emission_nits, "rgb")),
                         (0.5, [2 * 683, 0, 0]))
        mix.mute = True
        self.assertEqual(props.numbers(self.sync().materials.emission_nits, "rgb"), [0, 0, 0])
        self.assertEqual(self.notes(), "")

    def test_a_long_chain_of_mixes(self) -> None:
        paint, shader = props.material()
        into = shader.inputs["Color"]
        for _ in range(40):
            layer = props.node(paint, "MixRGB", into)
            layer.blend_type, into = "OVERLAY", layer.inputs[1]
        into.default_value = (0, 1, 0, 1)
        props.cube(material=paint)
        self.assertEqual(props.numbers(self.share().materials.base_color, "rgb"), [0, 1, 0])

    def test_a_group_of_nodes(self) -> None:
        tree = bpy.data.node_groups.new("Glow", "ShaderNodeTree")
        if hasattr(tree, "interface"):
            tree.interface.new_socket("Power", in_out="INPUT", socket_type="NodeSocketFloat")
            tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
        else:
            tree.inputs.new("NodeSocketFloat", "Power")
            tree.outputs.new("NodeSocketShader", "Shader")
        start, glow, end = map(
            tree.nodes.new, ("NodeGroupInput", "ShaderNodeEmission", "NodeGroupOutput"))
        tree.links.new(start.outputs[0], glow.inputs["Strength"])
        tree.links.new(glow.outputs[0], end.inputs[0])
        paint, _ = props.material()
        group = paint.node_tree.nodes.new("ShaderNodeGroup")
        group.node_tree = tree
        group.inputs[0].default_value = 3
        paint.node_tree.links.new(
            group.outputs[0], paint.node_tree.get_output_node("ALL").inputs[0])
        props.cube(material=paint)
        self.assertEqual(self.share().materials.emission_nits.g, 3 * 683)
        glow.inputs["Color"].default_value = (0, 0.5, 0, 1)
        self.assertEqual(self.sync().materials.emission_nits.g, 1.5 * 683)

    def test_images_generated_in_files_and_packed(self) -> None:
        paint, shader = props.material("BsdfPrincipled")
        props.cube(material=paint)
        self.share()
        texture = props.node(paint, "TexImage", shader.inputs["Base Color"])
        paint.node_tree.links.new(texture.outputs["Alpha"], shader.inputs["Alpha"])
        texture.image = props.image("Bricks", TEXELS)
        scene = self.sync()
        np.testing.assert_allclose(
            self.texels_of(scene.materials.base_color_texture), TEXELS, atol=0.002)
        self.assertTrue(self.geometry(scene)["uv0"])

        texture.image = self.saved(texture.image)
        path = self.folder / "Bricks.png"
        file = path.read_bytes()
        self.assertEqual(self.file_of(self.sync().materials.base_color_texture), file)
        self.saved(props.image("Other", np.flip(TEXELS, 0)))
        (self.folder / "Other.png").replace(path)
        texture.image.reload()
        self.assertEqual(self.file_of(self.sync().materials.base_color_texture), path.read_bytes())

        path.write_bytes(file)
        texture.image.pack()
        path.unlink()
        self.assertEqual(self.file_of(self.share().materials.base_color_texture), file)
        self.assertEqual(self.notes(), "")

    def test_a_clipped_alpha(self) -> None:
        paint, shader = props.material("BsdfPrincipled")
        inverse = props.node(paint, "Math", shader.inputs["Alpha"])
        below = props.node(paint, "Math", inverse.inputs[1])
        inverse.operation, inverse.inputs[0].default_value = "SUBTRACT", 1
        below.operation, below.inputs[1].default_value = "LESS_THAN", 0.25
        props.node(paint, "TexImage", below.inputs[0], "Alpha").image = props.image("Leaf", TEXELS)
        props.cube(material=paint)
        sent = self.share().materials
        self.assertEqual((sent.alpha_mode, sent.alpha_cutoff), ("ALPHA_MODE_MASK", 0.25))
        np.testing.assert_allclose(
            self.texels_of(sent.base_color_texture)[1, 1], [1, 1, 1, 0.8], atol=0.002)

    def test_roughness_and_metal_share_a_texture(self) -> None:
        paint, shader = props.material("BsdfPrincipled")
        for name, grey, side in (("Roughness", 0.2, 1), ("Metallic", 0.6, 2)):
            props.node(paint, "TexImage", shader.inputs[name]).image = props.image(
                name, np.full((side, side, 4), (grey, grey, grey, 1)), is_data=True)
        props.cube(material=paint)
        texels = self.texels_of(self.share().materials.metallic_roughness_texture)
        np.testing.assert_allclose(texels[..., 1:3], np.full((2, 2, 2), (0.2, 0.6)), atol=0.002)

    def test_uv_maps_mapping_and_colours(self) -> None:
        paint, shader = props.material()
        product = props.node(paint, "MixRGB", shader.inputs["Color"])
        product.blend_type, product.inputs[0].default_value = "MULTIPLY", 1
        props.node(paint, "VertexColor", product.inputs[2]).layer_name = "Tint"
        texture = props.node(paint, "TexImage", product.inputs[1])
        texture.image = props.image("Bricks", TEXELS)
        mapping = props.node(paint, "Mapping", texture.inputs["Vector"], Scale=(2, 3, 1),
                             Location=(0.1, 0.2, 0), Rotation=(0, 0, np.pi / 2))
        props.node(paint, "UVMap", mapping.inputs["Vector"]).uv_map = "Plan"
        mesh = props.cube(material=paint).data
        mesh.uv_layers.new(name="Plan")
        mesh.color_attributes.new("Tint", "FLOAT_COLOR", "POINT")
        for loop in mesh.loops:
            x, y, z = mesh.vertices[loop.vertex_index].co
            mesh.uv_layers["Plan"].data[loop.index].uv = (x, y)
            mesh.color_attributes["Tint"].data[loop.vertex_index].color = (z > 0, 0.5, 0, 1)
        scene = self.share()
        geometry = self.geometry(scene)
        x, y, z = props.per_corner(geometry, "positions", 3).T
        matrix = np.reshape(scene.materials.base_color_texture["uv_transform"], (3, 2))
        u, v = (props.per_corner(geometry, "uv0", 2) @ matrix[:2] + matrix[2]).T
        np.testing.assert_allclose([u, 1 - v], [0.1 - 3 * y, 0.2 + 2 * x], atol=1e-5)
        np.testing.assert_array_equal(props.per_corner(geometry, "colors", 4)[:, 0], z > 0)

    def test_the_world_is_turned_and_dimmed_with_no_upload(self) -> None:
        world, background = props.world(Color=(0.5, 0.25, 0, 1), Strength=2)
        self.assertEqual(props.numbers(self.share().sky.radiance_nits, "rgb"), [683, 341.5, 0])
        texture = props.node(world, "TexEnvironment", background.inputs["Color"])
        texture.image = props.image("Sky", np.ones((4, 8, 4)), is_float=True)
        mapping = props.node(world, "Mapping", texture.inputs["Vector"])
        props.node(world, "TexCoord", mapping.inputs["Vector"], "Generated")
        before = self.sync().sky
        mapping.inputs["Rotation"].default_value[2] = background.inputs[1].default_value = 1
        after = self.sync().sky
        self.assertEqual((self.edits(), self.uploads()), (["setSky"], 0))
        self.assertTrue(after.panorama)
        self.assertEqual(after.radiance_nits.r, 683)
        self.assertAlmostEqual(after.rotation_rad, before.rotation_rad - 1, 5)
        bpy.context.scene.world = None
        sky = self.sync().sky
        self.assertEqual((sky["panorama"], sky.radiance_nits.r), ([], 0))

    def test_a_material_that_is_refused_takes_only_its_own_meshes(self) -> None:
        bad, shader = props.material("Emission", Strength=1e30)
        props.cube("Good")
        props.cube(material=bad).data.materials.append(props.material()[0])
        props.add("Twin", bpy.data.meshes["Cube"])
        bpy.data.meshes["Cube"].polygons[0].material_index = 1
        self.assertEqual(len(self.share()["meshes"]), 1)
        self.assertIn('Material "Paint": was refused', self.notes())
        shader.inputs["Strength"].default_value = 1
        self.sync()
        props.assert_same_shape(self.server)
        self.assertEqual(self.notes(), "")

    def test_notes_come_and_go_and_the_rest_is_sent(self) -> None:
        paint, shader = props.material("BsdfPrincipled")
        noise = props.node(paint, "TexNoise", shader.inputs["Roughness"])
        for socket, name in (("Base Color", "Lost"), ("Metallic", "Broken")):
            image = self.saved(props.image(name, TEXELS))
            image.colorspace_settings.name = "sRGB" if name == "Lost" else "Non-Color"
            props.node(paint, "TexImage", shader.inputs[socket]).image = image
        (self.folder / "Lost.png").unlink()
        (self.folder / "Broken.png").write_text("no picture")
        props.cube(material=paint)
        far = props.cube("Far", (1e12, 0, 0))
        disk = props.lamp("AREA", shape="DISK")
        props.lamp(energy=-1)
        props.add("Smoke", bpy.data.volumes.new("Smoke"))
        scene = self.share()
        self.assertEqual((list(scene.named("nodes")), len(scene["lights"])), (["Cube"], 1))
        for words in ('Material "Paint": the node "Noise Texture"', 'Image "Lost.png": can',
                      'Image "Broken.png": ', 'Object "Far": was refused', "its disk becomes",
                      "negative power", 'Object "Smoke": Remora has no volumes'):
            self.assertIn(words, self.notes())
        far.location.x, disk.data.shape = 3, "SQUARE"
        paint.node_tree.nodes.remove(noise)
        self.assertEqual(len(self.sync()["nodes"]), 2)
        for words in ("Noise", "Far", "disk"):
            self.assertNotIn(words, self.notes())
