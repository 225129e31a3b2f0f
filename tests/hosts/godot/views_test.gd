@tool
extends "harness/test.gd"
## The views that RemoraGI asks for.

const Views := preload("res://addons/remora/light/views.gd")

const FRAME_S := 1.0 / 60.0

var _views := Views.new()
var _cameras: Array[Camera3D] = []


func test_a_walk_has_a_velocity_and_a_jump_has_none() -> void:
	var camera := _add_camera()
	camera.rotation.y = PI / 2
	for i in 60:
		camera.position.z += 3.0 * FRAME_S
		_follow()
	camera.position.z += 3.0 * FRAME_S
	var view := _follow()[0]
	check_equal(view["position"], camera.position, "The position")
	check_near(Vector3.LEFT.distance_to(view["forward"]), 0.0, 0.001, "The direction's error")
	check_near(Vector3(0, 0, 3).distance_to(view["velocity"]), 0.0, 0.01, "The velocity's error")
	for i in 60:
		_follow()
	check_equal(_follow()[0]["velocity"], Vector3.ZERO, "The velocity at rest")
	camera.position.x += 20.0
	check_equal(_follow()[0]["velocity"], Vector3.ZERO, "The velocity of a jump")


func test_cameras_that_are_gone_or_too_many_are_left_out() -> void:
	_add_camera().free()
	_cameras.append(null)
	check_equal(_follow().size(), 0, "The number of views with no camera")
	for i in Views.MAX_VIEWS + 1:
		_add_camera()
	check_equal(_follow().size(), Views.MAX_VIEWS, "The number of views")


func _add_camera() -> Camera3D:
	var camera := Camera3D.new()
	add_child(camera)
	camera.clear_current(false)
	_cameras.append(camera)
	return camera


func _follow() -> Array[Dictionary]:
	return _views.follow(_cameras, 1.0, FRAME_S)
