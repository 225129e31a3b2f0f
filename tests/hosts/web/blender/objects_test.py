"""Objects come, move, change and go, and only what has changed is sent."""

import math
import random
from collections.abc import Callable

import bmesh
import bpy
import numpy as np
import props
from harness import SharingTest, module, opened_links


class Objects(SharingTest):
    def check(self) -> None:
        self.sync()
        props.assert_same_shape(self.server)

    def test_a_move_is_one_edit_and_reads_no_mesh(self) -> None:
        cube, lamp = props.cube(material=props.material()[0]), props.lamp()
        cube.modifiers.new("Smooth", "SUBSURF")
        self.share()
        self.patch(module("scene.follower"), "read_mesh", None)
        cube.location.x = 3
        self.check()
        self.assertEqual((self.edits(), self.uploads()), (["setNode"], 0))
        lamp.location = (1, 2, 3)
        self.assertEqual(props.numbers(self.sync().lights.values.position_m), [1, 3, -2])
        self.assertEqual(self.edits(), ["setLight"])
        cube.active_material.node_tree.nodes[-1].inputs["Color"].default_value = (1, 0, 0, 1)
        self.sync()
        self.assertEqual((self.edits(), self.notes()), (["setMaterial"], ""))

    def test_a_changed_mesh_is_sent_alone(self) -> None:
        cube = props.cube()
        props.grid("Floor", 4)
        self.share()
        cube.data.vertices[0].co.z = -4
        self.check()
        self.assertEqual((self.edits(), self.uploads()), (["setMesh"], 1))

    def test_added_renamed_hidden_and_removed(self) -> None:
        self.share()
        cube = props.cube()
        self.assertEqual(list(self.sync().named("nodes")), ["Cube"])
        cube.name = "Crate <ü>"
        self.assertEqual(list(self.sync().named("nodes")), ["Crate <ü>"])
        self.assertEqual(self.uploads(), 0)
        for hide in (cube.hide_set, lambda on: setattr(cube, "hide_render", on),
                     lambda on: setattr(cube, "hide_viewport", on)):
            hide(True)
            self.assertEqual(self.sync()["nodes"], [])
            hide(False)
            self.assertEqual(len(self.sync()["nodes"]), 1)
            self.assertEqual(self.uploads(), 0)
        bpy.data.objects.remove(cube)
        self.sync()
        self.assertEqual(self.edits(), ["removeMaterial", "removeMesh", "removeNode"])

    def test_parents_shear_and_negative_scale(self) -> None:
        parent, child = props.add("Parent", None), props.cube(location=(1, 2, 3))
        self.share()
        child.parent = parent
        for scale, turn in (((-1, 1, 1), 0), ((1, 3, 0.5), 0.7), ((2, 1, 1), 0.2), ((1, 1, 1), 1)):
            parent.scale, child.rotation_euler.z = scale, turn
            self.check()
        child.scale.z = 0
        self.sync()
        self.assertEqual(self.notes(), "")

    def test_linked_duplicates_share_a_mesh_until_they_differ(self) -> None:
        cube = props.cube()
        twin = props.add("Twin", cube.data, (3, 0, 0))
        self.assertEqual(len(self.share()["meshes"]), 1)
        twin.modifiers.new("Row", "ARRAY")
        self.check()
        twin.modifiers["Row"].count = 4
        self.check()
        self.assertEqual(self.edits(), ["setMesh"])
        bpy.data.objects.remove(twin)
        cube.data.vertices[0].co.z = -4
        self.check()

    def test_collection_instances(self) -> None:
        kit = bpy.data.collections.new("Kit")
        cube, lamp = props.cube(location=(0, 1, 0)), props.lamp(location=(1, 0, 2))
        for obj in (cube, lamp):
            obj.users_collection[0].objects.unlink(obj)
            kit.objects.link(obj)
        copies = [props.add(f"Copy{x}", None, (x, 0, 0)) for x in (3, 6)]
        for copy in copies:
            copy.instance_type, copy.instance_collection = "COLLECTION", kit
        scene = self.share()
        self.assertEqual([len(scene[kind]) for kind in ("meshes", "nodes", "lights")], [1, 2, 2])
        copies[0].rotation_euler.z = 1
        self.check()
        self.assertEqual(self.edits(), ["setLight", "setNode"])
        cube.location.z = 2
        self.check()
        cube.data.vertices[0].co.z = -4
        self.check()
        bpy.data.objects.remove(copies[1])
        self.check()

    def test_collections_that_change_or_are_disabled_in_renders(self) -> None:
        kit, outer, inner = map(bpy.data.collections.new, ("Kit", "Outer", "Inner"))
        bpy.context.scene.collection.children.link(outer)
        outer.children.link(inner)
        cube, copy = props.cube(), props.add("Copy", None, (3, 0, 0), inner)
        copy.instance_type, copy.instance_collection = "COLLECTION", kit
        inner.objects.link(cube)
        props.add("Cutter", cube.data, (6, 0, 0), inner)
        props.add("View", bpy.data.cameras.new("View"), collection=inner)
        self.share()
        kit.objects.link(cube)
        self.check()
        kit.instance_offset = (1, 2, 3)
        self.check()
        outer.hide_render = True
        scene = self.sync()
        self.assertEqual([list(scene.named(kind)) for kind in ("nodes", "cameras")],
                         [["Cube"], ["View"]])
        outer.hide_render = False
        self.check()
        kit.objects.unlink(cube)
        self.check()

    def test_geometry_nodes_and_vertex_instances(self) -> None:
        field = props.grid("Field", 3)
        box = props.scatter(field)
        self.assertEqual(len(self.share()["meshes"]), 1)
        field.location, field.rotation_euler = (1, 2, 3), (0.3, 0.2, 0.1)
        self.check()
        self.assertEqual((self.edits(), self.uploads()), (["setNode"], 0))
        box.inputs["Size"].default_value = (0.1, 0.2, 0.3)
        self.check()
        field.data.vertices[0].co.z = 5
        self.check()
        field.modifiers.clear()
        props.cube().parent = field
        field.instance_type = "VERTS"
        field.show_instancer_for_render = field.show_instancer_for_viewport = False
        self.check()
        field.hide_set(True)
        self.check()

    def test_curves_and_text(self) -> None:
        text = props.add("Text", bpy.data.curves.new("Text", "FONT"))
        text.data.body = "Hi"
        bpy.ops.curve.primitive_bezier_circle_add()
        bpy.context.object.data.bevel_depth = 0.1
        self.assertEqual(sorted(self.share().named("nodes")), sorted(bpy.data.objects.keys()))
        self.assertEqual(self.notes(), "")
        text.location.z = 2
        self.check()
        self.assertEqual(self.edits(), ["setNode"])
        text.data.body = "Ho"
        self.check()
        self.assertEqual(self.edits(), ["setMesh"])

    def test_metaballs_particles_and_shape_keys(self) -> None:
        bpy.ops.object.metaball_add()
        bit, field = props.cube("Bit", (5, 0, 0)), props.grid("Field", 2)
        hair = field.modifiers.new("Bits", "PARTICLE_SYSTEM").particle_system.settings
        hair.type, hair.count, hair.render_type, hair.instance_object = "HAIR", 7, "OBJECT", bit
        self.share()
        hair.count = 9
        bit.shape_key_add()
        key = bit.shape_key_add()
        key.data[0].co.z, key.value = -4, 1
        self.check()

    def test_edit_mode(self) -> None:
        cube = props.cube()
        self.share()
        bpy.ops.object.mode_set(mode="EDIT")
        self.sync()
        next(iter(bmesh.from_edit_mesh(cube.data).verts)).co.z = -4
        bmesh.update_edit_mesh(cube.data)
        self.sync()
        self.assertAlmostEqual(props.corners_on(self.server)[:, 2].min(), -4, 5)
        bpy.ops.object.mode_set(mode="OBJECT")
        self.check()

    def test_frames(self) -> None:
        cube, lamp = props.cube(), props.lamp()
        wave = cube.modifiers.new("Push", "DISPLACE")
        for frame in (1, 10):
            cube.location.x = lamp.data.energy = wave.strength = frame
            for owner, path in ((cube, "location"), (lamp.data, "energy"), (wave, "strength")):
                owner.keyframe_insert(path, frame=frame)
        bpy.context.scene.frame_set(1)
        first = self.share().lights.values.intensity
        bpy.context.scene.frame_set(10)
        self.assertAlmostEqual(self.sync().lights.values.intensity / first, 10, 4)
        self.check()

    def test_undo(self) -> None:
        props.cube()
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo_push()
        self.share()
        bpy.data.meshes["Cube"].vertices[0].co.z = -4
        props.cube("Other", (3, 0, 0))
        self.check()
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        self.check()
        self.assertEqual(len(props.corners_on(self.server)), 36)
        bpy.ops.ed.redo()
        self.check()

    def test_unit_scale_keeps_the_illuminance(self) -> None:
        props.cube(location=(1, 2, 3))
        props.lamp()
        before = self.share().lights.values
        bpy.context.scene.unit_settings.scale_length = 0.01
        after = self.sync().lights.values
        props.assert_same_shape(self.server, 0.01)
        lux = [lamp.intensity / lamp.position_m.y**2 for lamp in (before, after)]
        self.assertAlmostEqual(lux[0], lux[1], 3)

    def test_cameras(self) -> None:
        props.add("Aside", bpy.data.cameras.new("Aside"))
        main = bpy.context.scene.camera = props.add("Main", bpy.data.cameras.new("Main"))
        main.rotation_euler.x = math.pi / 2
        camera = self.share().named("cameras")["Main"]
        np.testing.assert_allclose(props.numbers(camera.forward), [0, 0, -1], atol=1e-6)
        top, depth = main.data.view_frame(scene=bpy.context.scene)[0].yz
        self.assertAlmostEqual(camera.vertical_fov_rad, 2 * math.atan(top / -depth), 5)
        self.wait(lambda: opened_links)
        np.testing.assert_allclose(
            [float(number) for number in opened_links[0].partition("&camera=")[2].split(",")],
            [0, 0, 0, 0, 0, -1, 0, 1, 0, math.degrees(camera.vertical_fov_rad)], atol=1e-4)
        bpy.data.objects.remove(main)
        self.assertEqual(list(self.sync().named("cameras")), ["Aside"])

    def test_a_mesh_that_changes_while_it_is_read(self) -> None:
        self.patch(module("scene.meshes"), "CORNERS_IN_ONE_STEP", 10)
        self.patch(module("scene.meshes"), "PART_TRIANGLES", 5)
        self.patch(self.sharing, "SLICE_S", 1e-5)
        cube = props.cube()
        row = cube.modifiers.new("Row", "ARRAY")
        self.share()
        self.patch(module("scene.agenda"), "REST_S", 0)
        for ticks in range(12):
            row.count = 1 + ticks % 3
            bpy.context.view_layer.update()
            for _ in range(ticks):
                self.sharing.tick()
        self.check()
        self.assertEqual(self.notes(), "")

    def test_more_objects_than_a_batch_takes(self) -> None:
        mesh = props.cube().data
        for number in range(1200):
            props.add(f"Copy{number}", mesh, (3 * number, 0, 0))
        self.assertEqual(len(self.share()["nodes"]), 1201)
        self.assertEqual(self.uploads(), 1)

    def test_any_order_of_changes_ends_in_the_same_scene(self) -> None:
        dice = random.Random(1)
        paints = [props.material()[0] for _ in range(3)]
        self.share()
        for step in range(150):
            objects = list(bpy.data.objects)
            obj = dice.choice(objects) if objects else props.cube()
            changes: list[Callable[[], object]] = [
                lambda: props.cube(material=dice.choice(paints)),
                lambda: props.add("Twin", obj.data, (step, 0, 0)),
                lambda: bpy.data.objects.remove(obj),
                lambda: setattr(obj, "name", f"Thing{dice.randrange(4)}"),
                lambda: setattr(obj, "data", dice.choice(objects or [obj]).data),
                lambda: setattr(obj, "active_material", dice.choice(paints)),
                lambda: setattr(dice.choice(paints), "name", f"Paint{dice.randrange(4)}"),
                lambda: setattr(obj.data.vertices[0].co, "z", -1 - dice.random()),
                lambda: obj.modifiers.clear() if obj.modifiers else obj.modifiers.new("", "ARRAY"),
                lambda: obj.hide_set(not obj.hide_get()),
            ]
            dice.choice(changes)()
            bpy.context.view_layer.update()
            for _ in range(dice.randrange(3)):
                self.sharing.tick()
            if step % 30 == 29:
                self.check()
        followed = self.sync()
        fresh = self.share()
        self.assertEqual(self.notes(), "")
        for kind in ("nodes", "materials"):
            self.assertEqual(followed.named(kind).keys(), fresh.named(kind).keys())
