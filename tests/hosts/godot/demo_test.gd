@tool
extends "harness/test.gd"
## The demo project's scene, with a server of its own.

## On the ceiling beside the red wall, where only bounced light comes.
const NEAR_RED := Vector3(-3.6, 3.6, -2.4)

var _viewport: SubViewport
var _demo: Node3D


func test_light_motion_and_keys() -> void:
	var server := await serve(["--empty"])
	_viewport = add_viewport(Vector2i(160, 90))
	_demo = load("res://demo/demo.tscn").instantiate()
	var remora: RemoraGI = _demo.get_node("RemoraGI")
	var problems: Array[String] = []
	remora.address = server.web_address
	remora.problem.connect(problems.append)
	_viewport.add_child(_demo)
	(_demo.get_node("Label") as Label).hide()

	await until(func() -> bool: return await _redness() > 1.5, "the red wall tints the ceiling")
	save_picture(await draw(_viewport), "demo")
	var revision: int = remora.client.scene_revision()
	await until(func() -> bool: return remora.client.scene_revision() > revision, "things move")

	_press(KEY_SPACE)
	check(not (_demo.get_node("Motion") as AnimationPlayer).is_playing(), "Space pauses")
	_press(KEY_R)
	await until(func() -> bool: return await _redness() < 1, "Godot's grey light is back")
	check_equal(problems, [], "What the node reported")


func _redness() -> float:
	var camera: Camera3D = _demo.get_node("Camera")
	var pixel := (await draw(_viewport)).get_pixelv(camera.unproject_position(NEAR_RED))
	return pixel.r / pixel.b


func _press(key: Key) -> void:
	var event := InputEventKey.new()
	event.keycode = key
	event.pressed = true
	_viewport.push_input(event)
