@tool
extends "harness/sending.gd"
## Where the server has the scene's geometry, as the shadows of a sun straight above show it.

## The claim and the copy's root.
const OWN_NODES := 2


## Overrides the second bone's pose, as inverse kinematics would.
class Straightener:
	extends SkeletonModifier3D

	func _process_modification_with_delta(_delta: float) -> void:
		get_skeleton().reset_bone_pose(1)


func test_every_kind_of_mesh_casts_its_shadow() -> void:
	await begin()
	put_sun()
	var corners := [Vector3(-1, 0, -1), Vector3(1, 0, -1), Vector3(-1, 0, 1), Vector3(1, 0, 1)]
	var strip := ImmediateMesh.new()
	strip.surface_begin(Mesh.PRIMITIVE_TRIANGLE_STRIP)
	corners.map(strip.surface_add_vertex)
	strip.surface_end()
	var plain := _mesh_of(Mesh.PRIMITIVE_TRIANGLES, [corners[0], corners[1], Vector3.BACK])
	var lines := _mesh_of(Mesh.PRIMITIVE_LINES, corners + corners.slice(0, 2))
	# A sphere has triangles of no area at its poles.
	var meshes := [BoxMesh.new(), SphereMesh.new(), CapsuleMesh.new(), strip, plain, lines, null]
	var places: Array[Vector3] = []
	for mesh: Mesh in meshes:
		places.append(Vector3(4 * places.size(), 0, 0))
		put_mesh(mesh, places[-1] + ABOVE + Vector3(0.1, 0, 0.2))
	await expect_shadow(places.slice(0, 5), places.slice(5), "the meshes cast shadows")
	check_equal(player.problems, [], "The warnings")


func test_nodes_come_move_and_go() -> void:
	await begin()
	put_sun()
	var here: Array[Vector3] = [Vector3.ZERO]
	var there: Array[Vector3] = [Vector3(5, 0, 0)]
	await expect_shadow([], here + there, "the sun is sent")
	var carrier := put(Node3D.new())
	var wall := put_mesh(BoxMesh.new(), ABOVE, carrier)
	await expect_shadow(here, there, "the wall is added")
	carrier.position = there[0]
	await expect_shadow(there, here, "it moves with its parent")
	wall.reparent(stage, false)
	await expect_shadow(here, there, "it has another parent")
	var switches := {
		"visible": false,
		"gi_mode": GeometryInstance3D.GI_MODE_DISABLED,
		"cast_shadow": GeometryInstance3D.SHADOW_CASTING_SETTING_OFF,
		"visibility_range_begin": 100.0,
		"scale": Vector3.ZERO,
		"position": Vector3(1e12, 0, 0),
		"mesh": null,
	}
	for property: String in switches:
		var before: Variant = wall.get(property)
		wall.set(property, switches[property])
		await expect_shadow([], here, property + " lets the sun through")
		wall.set(property, before)
		await expect_shadow(here, [], property + " is back")
	wall.mesh.size.x = 12
	await expect_shadow(here + there, [], "its mesh has grown")
	wall.free()
	await expect_counts({"node": OWN_NODES, "mesh": 0, "material": 0}, "nothing is left of it")
	check_equal(player.problems, [], "The warnings")


func test_shear_and_mirrors_are_kept() -> void:
	await begin()
	put_sun()
	var parent := put(Node3D.new(), ABOVE)
	parent.scale = Vector3(-4, 1, 1)
	var box := put_mesh(BoxMesh.new(), Vector3(1, 0, 0), parent)
	box.rotation.y = PI / 4
	# A rhombus around x = -4, with half diagonals of 2√2 and 1/√2.
	var inside: Array[Vector3] = [Vector3(-6.7, 0, 0), Vector3(-1.3, 0, 0), Vector3(-4, 0, 0.67)]
	var outside: Array[Vector3] = [Vector3(-7, 0, 0), Vector3(-2.5, 0, 0.4), Vector3(-4, 0, 0.75)]
	await expect_shadow(inside, outside, "the box is sheared")
	box.rotation.y = 0
	await expect_shadow([outside[1]], inside, "it is square again")


func test_a_mesh_is_sent_once_and_a_still_scene_not_again() -> void:
	await begin()
	var mesh := BoxMesh.new()
	var material := StandardMaterial3D.new()
	material.albedo_texture = texture_of([Color.RED])
	mesh.material = material
	var boxes := range(50).map(func(i: int) -> Node: return put_mesh(mesh, Vector3(i, 0, 0)))
	var counts: Dictionary[String, int] = {"node": 50 + OWN_NODES, "mesh": 1, "texture": 1}
	await expect_counts(counts, "the boxes share a mesh")
	boxes[0].material_override = material.duplicate()
	counts.merge({"mesh": 2, "material": 2}, true)
	await expect_counts(counts, "one has another material")
	var mesh_ids := client.find("mesh", "")
	boxes[1].position.y = 1
	await catch_up()
	material.albedo_color = Color.GRAY
	await until(func() -> bool: return not player.sender.is_in_step(), "the colour is noticed")
	await catch_up()
	var busy_frames := 0
	for frame in 100:
		await get_tree().process_frame
		busy_frames += int(not player.sender.is_in_step())
	check_equal(busy_frames, 0, "The count of frames that sent something")
	check_equal(client.find("mesh", ""), mesh_ids, "The meshes")
	var copy: Node = boxes[0].duplicate()
	check_equal(copy.get_child_count(true), 0, "A duplicate's children")
	copy.free()


func test_multimesh_csg_and_grid_map() -> void:
	await begin()
	put_sun()
	var multimesh := MultiMesh.new()
	multimesh.transform_format = MultiMesh.TRANSFORM_3D
	multimesh.use_colors = true
	multimesh.mesh = BoxMesh.new()
	multimesh.instance_count = 3
	var places: Array[Vector3] = [Vector3(0, 0, 0), Vector3(2, 0, 0), Vector3(4, 0, 0)]
	for i in 3:
		multimesh.set_instance_transform(i, Transform3D(Basis.IDENTITY, places[i]))
	put(MultiMeshInstance3D.new(), ABOVE).multimesh = multimesh
	await expect_shadow(places, [Vector3(1, 0, 0)], "the MultiMesh is sent")
	multimesh.visible_instance_count = 2
	multimesh.set_instance_transform(0, Transform3D(Basis.IDENTITY, Vector3(1, 0, 0)))
	await expect_shadow([Vector3(1, 0, 0), places[1]], [places[0], places[2]], "it has changed")

	var slab: CSGBox3D = put(CSGBox3D.new(), ABOVE + Vector3(0, 0, 10))
	slab.size = Vector3(6, 0.5, 2)
	var hole: CSGBox3D = put(CSGBox3D.new(), Vector3.ZERO, slab)
	hole.operation = CSGShape3D.OPERATION_SUBTRACTION
	await expect_shadow([Vector3(2, 0, 10)], [Vector3(0, 0, 10)], "the slab has a hole")
	hole.position.x = 2
	await expect_shadow([Vector3(0, 0, 10)], [Vector3(2, 0, 10)], "the hole has moved")

	var grid: GridMap = put(GridMap.new(), ABOVE + Vector3(0, 0, 20))
	grid.mesh_library = MeshLibrary.new()
	var meshes: Array[Mesh] = [BoxMesh.new(), SphereMesh.new()]
	for item in 2:
		grid.mesh_library.create_item(item)
		grid.mesh_library.set_item_mesh(item, meshes[item])
		grid.set_cell_item(Vector3i(item, 0, 0), item)
	var cells: Array[Vector3] = [Vector3(1, 0, 21.1), Vector3(3, 0, 21.1), Vector3(5, 0, 21.1)]
	await expect_shadow(cells.slice(0, 2), [cells[2]], "the GridMap is sent")
	grid.set_cell_item(Vector3i(0, 0, 0), GridMap.INVALID_CELL_ITEM)
	grid.set_cell_item(Vector3i(2, 0, 0), 1)
	await expect_shadow(cells.slice(1), [cells[0]], "its cells have changed")
	check_equal(player.problems, [], "The warnings")


func test_cut_outs_follow_their_texture() -> void:
	await begin()
	put_sun()
	var material := StandardMaterial3D.new()
	material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR
	var texture := texture_of([Color.WHITE, Color.TRANSPARENT])
	material.albedo_texture = texture
	put_mesh(PlaneMesh.new(), ABOVE).material_override = material
	var left: Array[Vector3] = [Vector3(-0.75, 0, 0), Vector3(-0.25, 0, 0)]
	var right: Array[Vector3] = [Vector3(0.25, 0, 0), Vector3(0.75, 0, 0)]
	await expect_shadow(left, right, "the right half is a hole")
	material.uv1_offset.x = 0.5
	await expect_shadow(right, left, "the texture has shifted")
	material.uv1_scale.x = 2
	await expect_shadow([left[1], right[1]], [left[0], right[0]], "it repeats")
	# As an imported one is: large, compressed and with mipmaps.
	var image := Image.create_empty(1024, 1024, false, Image.FORMAT_RGBA8)
	image.fill_rect(Rect2i(512, 0, 512, 1024), Color.WHITE)
	image.generate_mipmaps()
	image.compress(Image.COMPRESS_S3TC)
	texture.set_image(image)
	await expect_shadow([left[0], right[0]], [left[1], right[1]], "it has another image")
	await expect_counts({"texture": 1}, "the old image is gone")


func test_skeletons_and_blend_shapes_pose_their_mesh() -> void:
	await begin()
	put_sun()
	var skeleton: Skeleton3D = put(Skeleton3D.new(), ABOVE)
	for bone in 2:
		skeleton.add_bone("Bone%d" % bone)
	skeleton.set_bone_parent(1, 0)
	skeleton.set_bone_rest(1, Transform3D(Basis.IDENTITY, Vector3(2, 0, 0)))
	skeleton.reset_bone_poses()
	# A triangle on the second bone, which its blend shape moves along z.
	var arrays := _arrays_of([Vector3(3, 0, -1), Vector3(5, 0, 0), Vector3(3, 0, 1)])
	arrays[Mesh.ARRAY_BONES] = PackedInt32Array([1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0])
	arrays[Mesh.ARRAY_WEIGHTS] = PackedFloat32Array([1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0])
	var moved := _arrays_of([Vector3(3, 0, 7), Vector3(5, 0, 8), Vector3(3, 0, 9)])
	var mesh := ArrayMesh.new()
	mesh.blend_shape_mode = Mesh.BLEND_SHAPE_MODE_NORMALIZED
	mesh.add_blend_shape("Moved")
	mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays, [moved])
	var arm := put_mesh(mesh, Vector3.ZERO, skeleton)
	arm.skeleton = ^".."
	var places: Array[Vector3] = [Vector3(4, 0, 0), Vector3(2, 0, -2), Vector3(6, 0, -2)]
	await expect_shadow([places[0]], places.slice(1), "the arm is at rest")
	skeleton.set_bone_pose_rotation(1, Quaternion(Vector3.UP, PI / 2))
	await expect_shadow([places[1]], [places[0], places[2]], "it is bent")
	arm.set_blend_shape_value(0, 0.5)
	await expect_shadow([places[2]], places.slice(0, 2), "it has half its blend shape")
	put(Straightener.new(), Vector3.ZERO, skeleton)
	await expect_shadow([Vector3(4, 0, 4)], places, "a modifier has straightened it")
	skeleton.transform.basis.z.x = 1
	await expect_shadow([Vector3(8, 0, 4)], [Vector3(4, 0, 4)], "it is sheared too")
	check_equal(player.problems, [], "The warnings")


func test_what_cannot_be_sent_is_one_warning() -> void:
	await begin()
	put_sun()
	for i in 2:
		put(Sprite3D.new()).name = "Sprite%d" % i
		put_mesh(BoxMesh.new(), ABOVE).material_override = ShaderMaterial.new()
	var broken := _mesh_of(Mesh.PRIMITIVE_TRIANGLES, [Vector3.UP, Vector3.LEFT, Vector3.ONE * 1e30])
	broken.resource_name = "Broken"
	put_mesh(broken)
	await expect_shadow([Vector3.ZERO], [Vector3(2, 0, 0)], "the rest is sent")
	await catch_up()
	player.problems.sort()
	var starts := ['"ShaderMaterial" bounces', '"Sprite', 'The server refuses "Broken"']
	if check_equal(player.problems.size(), 3, "The count of %s" % [player.problems]):
		for i in 3:
			check(player.problems[i].begins_with(starts[i]), player.problems[i])


static func _arrays_of(vertices: Array) -> Array:
	var arrays := []
	arrays.resize(Mesh.ARRAY_MAX)
	arrays[Mesh.ARRAY_VERTEX] = PackedVector3Array(vertices)
	return arrays


static func _mesh_of(primitive: Mesh.PrimitiveType, vertices: Array) -> ArrayMesh:
	var mesh := ArrayMesh.new()
	mesh.add_surface_from_arrays(primitive, _arrays_of(vertices))
	return mesh
