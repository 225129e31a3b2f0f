@tool
extends "harness/test.gd"
## The light that RemoraGI draws, against `remora probe`.

const Agreement := preload("light/agreement.gd")
const Rooms := preload("light/rooms.gd")

const SIZE := Vector2i(96, 64)
const BRIGHT_LUX := Rooms.BRIGHT_LUX

var _viewport: SubViewport
var _rooms: Rooms
var _problems: Array[String] = []


func test_sent_rooms_agree_and_follow_a_wall() -> void:
	if not _add_rooms():
		return
	var server := await serve(["--empty"] + Rooms.CELL_FLAGS)
	_rooms.gi.address = server.web_address
	var agreement := Agreement.new(self, _rooms, _rooms.camera, server.address)
	_look_from(Rooms.IN_BRIGHT)
	await agreement.expect("bright room", 0.98 * BRIGHT_LUX, 1.02 * BRIGHT_LUX)
	_look_from(Rooms.IN_DARK)
	await agreement.expect("dark room", 0.0, 0.001 * BRIGHT_LUX)
	_rooms.partition.position = Rooms.OPENED
	await agreement.expect("opened room", 0.05 * BRIGHT_LUX, BRIGHT_LUX)
	check_equal(_problems, [], "The list of problems")


func test_baked_file_agrees() -> void:
	if not _add_rooms():
		return
	_rooms.partition.position = Rooms.OPENED
	_look_from(Rooms.IN_DARK)
	await _rooms.use_bake(self)
	var agreement := Agreement.new(self, _rooms, _rooms.camera, _rooms.gi.baked_file)
	await agreement.expect("baked room", 0.05 * BRIGHT_LUX, BRIGHT_LUX)

	var plain := await _middle_pixel()
	_rooms.camera.attributes = CameraAttributesPractical.new()
	_rooms.camera.attributes.exposure_multiplier = 0.25
	check_near(await _middle_pixel(), 0.25 * plain, 0.002 * plain, "A pixel at less exposure")


func test_physical_units_and_exposure_cancel() -> void:
	tree_exiting.connect(ProjectSettings.set_setting.bind(PHYSICAL_UNITS, false))
	ProjectSettings.set_setting(PHYSICAL_UNITS, true)
	if not _add_rooms():
		return
	_rooms.gi.enabled = false
	_rooms.environment.ambient_light_color = Color.BLACK
	_rooms.camera.attributes = CameraAttributesPractical.new()
	_rooms.camera.attributes.exposure_sensitivity = 400.0
	_look_from(Rooms.IN_BRIGHT)
	var emitted := await _middle_pixel()
	check(emitted > 0.01, "The walls glow")
	_rooms.gi.address = (await serve(["--empty"] + Rooms.CELL_FLAGS)).web_address
	_rooms.gi.enabled = true
	# Walls that reflect half of their light look twice as bright in the end.
	var is_doubled := func() -> bool: return absf(await _middle_pixel() / emitted - 2.0) < 0.02
	await until(is_doubled, "the bounces are as bright as the emission")


func test_godot_has_its_own_light_back() -> void:
	if not _add_rooms():
		return
	_look_from(Rooms.IN_DARK)
	await _rooms.use_bake(self)
	await _check_dark_room(true, "with a RemoraGI")
	_rooms.gi.enabled = false
	await _check_dark_room(false, "with it disabled")
	check(not _rooms.gi.settled and not _rooms.gi.client, "A disabled node has no client")
	_rooms.gi.enabled = true
	await _check_dark_room(true, "with it enabled again")

	_rooms.position.y = 100000.0
	await _check_dark_room(false, "where the file has no light")
	_rooms.position.y = 0.0

	var second: RemoraGI = _rooms.gi.duplicate()
	_rooms.add_child(second)
	await until(func() -> bool: return "one RemoraGI" in second.error, "the second one waits")
	_rooms.gi.free()
	_rooms.gi = second
	await _check_dark_room(true, "once the second has taken over")

	_viewport.remove_child(_rooms)
	_viewport.add_child(_rooms)
	await _check_dark_room(true, "back in the tree")
	second.queue_free()
	await _check_dark_room(false, "with it freed")


func test_says_what_is_wrong() -> void:
	var gi := RemoraGI.new()
	gi.problem.connect(_problems.append)
	add_child(gi)
	await get_tree().process_frame
	check(not gi.client, "A new node connects to nothing")
	check("Address" in gi._get_configuration_warnings()[0], "A new node asks for a source")

	gi.baked_file = "res://missing.remora"
	await _expect_error(gi, "missing.remora")
	gi.nits_per_unit = 0.0
	await _expect_error(gi, "nits_per_unit")
	gi.nits_per_unit = 1.0
	gi.token_file = "res://missing.token"
	await _expect_error(gi, "missing.token")

	var server := await serve(["--empty"] + Rooms.CELL_FLAGS)
	gi.baked_file = ""
	gi.token_file = ""
	gi.send_scene = false
	gi.address = server.web_address
	gi.world = "elsewhere"
	await _expect_error(gi, "elsewhere")
	gi.world = ""
	await until(func() -> bool: return gi.error == "", "the error is gone")

	gi.token = "a-secret"
	var scene := PackedScene.new()
	scene.pack(gi)
	check("a-secret" not in var_to_str(scene.get(&"_bundled")), "The token is not saved")


func _add_rooms() -> bool:
	var gltf := known_scene("two_rooms")
	if gltf != "":
		_viewport = add_viewport(SIZE)
		_rooms = Rooms.new(gltf)
		_rooms.gi.problem.connect(_problems.append)
		_viewport.add_child(_rooms)
	return gltf != ""


func _look_from(eye: Vector3) -> void:
	_rooms.camera.look_at_from_position(eye, Rooms.AT_PARTITION)


func _middle_pixel() -> float:
	return (await draw(_viewport)).get_pixelv(SIZE * 0.5).g


# Godot's white ambient light shows the albedo, and Remora's shows nothing.
func _check_dark_room(has_remora: bool, when: String) -> void:
	if has_remora:
		await _rooms.settle(self)
	await get_tree().process_frame
	var expected := 0.0 if has_remora else Rooms.ALBEDO
	check_near(await _middle_pixel(), expected, 0.005, "The dark room " + when)


func _expect_error(gi: RemoraGI, text: String) -> void:
	var is_told := func(problem: String) -> bool: return text in problem
	await until(func() -> bool: return _problems.any(is_told), "a problem names " + text, 30.0)
	check(text in gi.error, "The node's error names " + text)
	check(gi.error in gi._get_configuration_warnings(), "The editor shows the error")
