@tool
extends "harness/sending.gd"
## A world that outlives its senders, is shared by them, or loses what they sent.

const LEAVE_SOON: PackedStringArray = ["--leave-after", "0.5"]


## Passes on a server's connections, until it is cut.
class Relay:
	extends Node

	var is_cut := false
	var address: String

	var _listener := TCPServer.new()
	var _port: int
	var _links: Array[Array] = []

	func _init(server_address: String) -> void:
		_port = server_address.get_slice(":", 1).to_int()
		_listener.listen(0, "127.0.0.1")
		address = "127.0.0.1:%d" % _listener.get_local_port()

	func _process(_delta: float) -> void:
		while _listener.is_connection_available():
			var onward := StreamPeerTCP.new()
			onward.connect_to_host("127.0.0.1", _port)
			_links.append([_listener.take_connection(), onward])
		if is_cut:
			_links.clear()
		for link in _links:
			_pass(link[0], link[1])
			_pass(link[1], link[0])

	func _pass(from: StreamPeerTCP, to: StreamPeerTCP) -> void:
		from.poll()
		if [from.get_status(), to.get_status()].count(StreamPeerTCP.STATUS_CONNECTED) == 2:
			to.put_data(from.get_data(from.get_available_bytes())[1])


func test_a_restarted_server_gets_the_scene_again() -> void:
	await begin()
	var wall := await _put_wall()
	server.stop()
	wall.position += THERE[0]
	await serve(["--empty", "--web", server.web_address])
	await expect_shadow(THERE, HERE, "the scene is back")
	await expect_counts(ONE_COPY, "there is one copy")
	check_equal(player.problems, [], "The warnings")


func test_changes_arrive_after_a_lost_connection() -> void:
	await begin(LEAVE_SOON)
	var relay := Relay.new(server.web_address)
	add_child(relay)
	player.free()
	player = join(relay.address, stage)
	var wall := await _put_wall()
	var onlooker := RemoraClient.new()
	onlooker.open({"address": server.web_address})
	var count_claims := func() -> int: return onlooker.find("node", "Godot sender").size()
	await until(func() -> bool: return count_claims.call() == 1, "an onlooker sees the claim")
	relay.is_cut = true
	wall.free()
	put_mesh(SphereMesh.new(), ABOVE + THERE[0] + Vector3(0.1, 0, 0.1))
	await until(func() -> bool: return count_claims.call() == 0, "the claim has ended")
	relay.is_cut = false
	await expect_shadow(THERE, HERE, "the changes have arrived")
	await expect_counts(ONE_COPY, "there is one copy")
	check_equal(player.problems, [], "The warnings")


func test_a_newer_game_takes_over_and_hands_back() -> void:
	await begin(LEAVE_SOON)
	await _put_wall()
	var other_stage := add_viewport(Vector2i(8, 8))
	put_sun(other_stage)
	put_mesh(BoxMesh.new(), ABOVE + THERE[0], other_stage)
	var newer := join(server.web_address, other_stage)
	await expect_shadow(THERE, HERE, "the newer game's scene is there")
	await expect_counts(ONE_COPY, "it is the only one")
	newer.free()
	await expect_shadow(HERE, THERE, "the older game's is back")
	await expect_counts(ONE_COPY, "that is the only one")
	check_equal(player.problems, [], "The warnings")


func test_a_second_player_waits_for_the_first() -> void:
	await begin(LEAVE_SOON)
	player.free()
	var first := RemoraClient.new()
	first.open({"address": server.web_address})
	first.queue([{"kind": "add_node", "new_name": "Godot sender elsewhere", "transient": true}])
	await until(func() -> bool: return first.state().edits_waiting == 0, "the first has its claim")
	player = join(server.web_address, stage)
	put_sun()
	await expect_counts({"node": 1, "light": 0}, "the second waits")
	check("Another machine" in "".join(player.problems), "It says why")
	first.close()
	await expect_shadow([], HERE, "it has taken over")


func test_a_world_with_another_scene_is_left_alone() -> void:
	server = await serve([])
	stage = add_viewport(Vector2i(8, 8))
	put_mesh(BoxMesh.new())
	player = join(server.web_address, stage)
	await until(func() -> bool: return not player.problems.is_empty(), "there is a warning")
	check("the world holds another" in player.problems[0], player.problems[0])
	check(player.sender.is_in_step(), "Nothing is left to send")
	check_equal(client.find("node", "Godot"), {}, "The sender's nodes")


func test_a_viewer_sends_nothing_and_is_told_why() -> void:
	const SECRET := "a-secret-of-this-test"
	var tokens := FileAccess.create_temp(FileAccess.WRITE, "tokens", "toml")
	tokens.store_string('[[token]]\nsecret = "%s"\nrole = "viewer"\nworlds = ["*"]\n' % SECRET)
	tokens.flush()
	server = await serve(["--empty", "--tokens", tokens.get_path_absolute()])
	player = join(server.web_address, add_viewport(Vector2i(8, 8)), SECRET)
	await until(player.sender.is_in_step, "it has given up", 30.0)
	check("The server refuses the scene" in "".join(player.problems), str(player.problems))


func test_the_scene_comes_back_after_a_removal() -> void:
	await begin()
	await _put_wall()
	await expect_counts(ONE_COPY, "there is one copy")
	var old_root: int = client.find("node", "Godot scene").keys()[0]
	client.queue([{"kind": "remove_node", "id": old_root}])
	await until(func() -> bool: return old_root not in client.find("node", ""), "it is removed")
	await expect_shadow(HERE, THERE, "it is back")
	await expect_counts(ONE_COPY, "there is one copy again")


func test_stopping_leaves_the_scene_and_frees_the_world() -> void:
	await begin()
	var wall := await _put_wall()
	player.sender.stop()
	wall.position += THERE[0]
	await expect_counts({"node": 2}, "the claim has ended")
	await expect_shadow(HERE, THERE, "the wall has stayed")
	check_equal(wall.get_child_count(true), 0, "The wall's children")


func _put_wall() -> MeshInstance3D:
	put_sun()
	var wall := put_mesh(BoxMesh.new(), ABOVE)
	await expect_shadow(HERE, THERE, "the scene is sent")
	return wall
