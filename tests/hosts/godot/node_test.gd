@tool
extends "harness/sending.gd"
## RemoraGI's connection, and its life among changing scenes.


func test_levels_change_while_they_are_sent() -> void:
	server = await serve(["--empty"])
	player = watch()
	stage = add_viewport(Vector2i(8, 8))
	var orphans := Node.get_orphan_node_ids().size()
	for i in 3:
		var level := put(make_level(HERE[0]))
		var ball := SphereMesh.new()
		ball.radial_segments = 256
		ball.rings = 128
		ball.material = StandardMaterial3D.new()
		ball.material.resource_name = "Paint %d" % i
		put_mesh(ball, ABOVE, level)
		# Once its material is there, another thread converts the mesh.
		var is_under_way := func() -> bool:
			return not client.find("material", "Godot: Paint %d" % i).is_empty()
		await until(is_under_way, "a level is under way")
		level.free()
	var last := put(make_level(THERE[0]))
	await expect_shadow(THERE, HERE, "the last level is there")
	await expect_counts(ONE_COPY, "nothing is left of the others")
	last.get_node(^"Light").free()
	var has_no_watcher := func() -> bool: return last.get_node(^"Wall").get_child_count(true) == 0
	await until(has_no_watcher, "the level is as it was")
	check_equal(Node.get_orphan_node_ids().size(), orphans, "The count of orphans")


func test_a_wrong_or_lost_server_is_named() -> void:
	server = await serve(["--empty"])
	stage = add_viewport(Vector2i(8, 8))
	var gi: RemoraGI = put(make_level(HERE[0])).get_node(^"Light")
	gi.address = server.address
	await _expect_error(gi, "--web")
	gi.address = "http://%s/" % server.web_address
	await _expect_error(gi, "HOST:PORT")
	gi.address = server.web_address
	gi.tls = true
	await _expect_error(gi, "TLS")
	gi.tls = false
	await _expect_sent(gi)
	server.stop()
	await _expect_error(gi, server.web_address)


func test_tls_trusts_only_the_given_certificate() -> void:
	var folder := DirAccess.create_temp("tls")
	var key_file := folder.get_current_dir().path_join("server.key")
	var certificate := folder.get_current_dir().path_join("server.crt")
	var key := Crypto.new().generate_rsa(2048)
	key.save(key_file)
	Crypto.new().generate_self_signed_certificate(
		key, "CN=light.test", "20200101000000", "21200101000000"
	).save(certificate)
	server = await serve(["--empty", "--tls-cert", certificate, "--tls-key", key_file])
	stage = add_viewport(Vector2i(8, 8))
	var gi: RemoraGI = put(make_level(HERE[0])).get_node(^"Light")
	gi.server_name = "light.test"
	await _expect_error(gi, "certificate")
	gi.ca_file = certificate
	await _expect_sent(gi)


func _expect_error(gi: RemoraGI, text: String) -> void:
	if not await until(func() -> bool: return text in gi.error, "the error names " + text, 30.0):
		check_equal(gi.error, text, "The error")


func _expect_sent(gi: RemoraGI) -> void:
	var is_sent := func() -> bool:
		return gi.client and gi.error == "" and gi.client.find("node", "Wall").size() == 1
	await until(is_sent, "the scene is sent", 30.0)
