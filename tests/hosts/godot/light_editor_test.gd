@tool
extends "harness/test.gd"
## RemoraGI in the editor's own viewport.

const Agreement := preload("light/agreement.gd")
const Rooms := preload("light/rooms.gd")

const SCENE := "res://rooms.tscn"
## The editor's viewport is drawn this many times smaller, as a CPU draws it.
const SHRINK := 6


func test_the_editor_sends_and_draws_a_scene_that_stays_clean() -> void:
	var gltf := known_scene("two_rooms")
	if gltf == "":
		return
	var server := await serve(["--empty"] + Rooms.CELL_FLAGS)
	var rooms := Rooms.new(gltf)
	add_viewport(Vector2i.ONE).add_child(rooms)
	var camera := _prepare_viewport()
	_save_copy(rooms)
	EditorInterface.open_scene_from_path(SCENE)
	await get_tree().process_frame
	var gi: RemoraGI = EditorInterface.get_edited_scene_root().get_node(rooms.get_path_to(rooms.gi))
	var unlit := _edited_scene_as_text()

	gi.address = server.web_address
	camera.look_at_from_position(Rooms.IN_BRIGHT, Rooms.AT_PARTITION)
	var agreement := Agreement.new(self, rooms, camera, server.address)
	await agreement.expect("editor", 0.98 * Rooms.BRIGHT_LUX, 1.02 * Rooms.BRIGHT_LUX)
	check_equal(gi._get_configuration_warnings(), PackedStringArray(), "The node's warnings")
	var lit := _edited_scene_as_text().replace('address = "%s"\n' % gi.address, "")
	check(lit == unlit, "Only the address has changed in the scene")
	check(get_tree().root.get_last_exclusive_window() == get_tree().root, "No window has opened")

	var client := gi.client
	EditorInterface.close_scene()
	await until(func() -> bool: return not client.state()["connected"], "the client is closed")


func _prepare_viewport() -> Camera3D:
	EditorInterface.set_main_screen_editor("3D")
	var viewport := EditorInterface.get_editor_viewport_3d()
	(viewport.get_parent() as SubViewportContainer).stretch_shrink = SHRINK
	viewport.use_hdr_2d = true
	viewport.get_camera_3d().cull_mask = 1  # Without the grid and the gizmos.
	return viewport.get_camera_3d()


func _save_copy(rooms: Rooms) -> void:
	var root := Node3D.new()
	root.name = "Rooms"
	var no_sun := DirectionalLight3D.new()  # In place of the editor's own.
	no_sun.light_energy = 0.0
	root.add_child(no_sun, true)
	for child in rooms.get_children():
		root.add_child(child.duplicate())
	for child in root.get_children():
		child.owner = root
	_save(root, SCENE)
	root.free()


func _edited_scene_as_text() -> String:
	var path := out_path("edited_rooms.tscn")
	_save(EditorInterface.get_edited_scene_root(), path)
	return FileAccess.get_file_as_string(path).split("\n", true, 1)[1]  # Less the file's own id.


static func _save(root: Node, path: String) -> void:
	var scene := PackedScene.new()
	scene.pack(root)
	ResourceSaver.save(scene, path)
