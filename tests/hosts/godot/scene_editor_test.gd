@tool
extends "harness/sending.gd"
## Sending the scene that is open in the editor.

const PATH := "res://edited.tscn"
const PLAYED_PATH := "res://played.tscn"


func test_the_edited_scene_is_sent_and_saves_clean() -> void:
	server = await serve(["--empty"])
	var original := Node3D.new()
	original.name = "Level"
	put_sun(original).owner = original
	put_mesh(BoxMesh.new(), ABOVE, original).owner = original
	var packed := PackedScene.new()
	packed.pack(original)
	original.free()
	ResourceSaver.save(packed, PATH)
	EditorInterface.open_scene_from_path(PATH)
	var root := EditorInterface.get_edited_scene_root()
	player = join(server.web_address, root)
	await expect_shadow(HERE, THERE, "the scene is sent")
	root.get_child(1).position.x = 5
	await expect_shadow(THERE, HERE, "the wall has moved")
	packed.pack(root)
	check_equal(packed.get_state().get_node_count(), 3, "The saved nodes")

	# A game of this project, which started before the editor's sender.
	var claim: String = client.find("node", "Godot sender").values()[0]
	var game := RemoraClient.new()
	game.open({"address": server.web_address})
	var game_claim := claim.get_slice(" editor ", 0) + " game 0"
	game.queue([
		{"kind": "remove_node", "id": client.find("node", claim).keys()[0]},
		{"kind": "add_node", "new_name": game_claim, "transient": true},
	])
	var is_game_alone := func() -> bool:
		return client.find("node", "Godot sender").values() == [game_claim]
	await until(is_game_alone, "the game has the world")
	root.get_child(1).position.x = 10
	await catch_up()
	check(is_game_alone.call(), "The editor leaves the world to the game")
	game.queue([{"kind": "remove_node", "id": client.find("node", game_claim).keys()[0]}])
	await expect_shadow([Vector3(10, 0, 0)], HERE + THERE, "the editor has it back")
	check_equal(player.problems, [], "The warnings")
	EditorInterface.close_scene()


func test_a_running_game_takes_over_and_hands_back() -> void:
	server = await serve(["--empty", "--leave-after", "0.5"])
	player = watch()
	var level := make_level(HERE[0])
	var packed := PackedScene.new()
	packed.pack(level)
	level.free()
	ResourceSaver.save(packed, PLAYED_PATH)
	EditorInterface.open_scene_from_path(PLAYED_PATH)
	EditorInterface.set_main_screen_editor("Script")  # A CPU would have to draw the viewport.
	await expect_shadow(HERE, THERE, "the editor has sent the scene")
	EditorInterface.get_edited_scene_root().get_node(^"Wall").position.x = THERE[0].x
	await expect_shadow(THERE, HERE, "the editor has a change that is not saved")
	var game := play(PLAYED_PATH)
	await expect_shadow(HERE, THERE, "the game has sent the saved scene")
	game.stop()
	await expect_shadow(THERE, HERE, "the editor has the world back")
	await expect_counts(ONE_COPY, "there is one copy")
	EditorInterface.close_scene()
