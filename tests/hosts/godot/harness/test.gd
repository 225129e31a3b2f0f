@tool
extends Node
## The base of a test file. Each method named test_* runs in a new instance, which is in the tree,
## and may await. It fails on a failed check, on any error that Godot reports, if it checks nothing,
## and after [member timeout_s]. Its children and its servers end with it.

const Process := preload("process.gd")

## Keep a server small and quick on a CPU. A test's own flags take their place.
const SERVER_FLAGS: Dictionary[String, String] = {
	"--listen": "127.0.0.1:0",
	"--web": "127.0.0.1:0",
	"--cell-size": "0.25",
	"--cells": "131072",
}
## Between frames while a test waits. Larger slows what takes many frames, and smaller the server.
const REST_MS := 15
const PHYSICAL_UNITS := "rendering/lights_and_shadows/use_physical_light_units"

var timeout_s := 240.0
## Texts that errors must hold during this test. Those errors then don't fail it.
var expected_errors: Array[String] = []
var finished := false
var skipped := ""

var _checks := 0
var _faults := PackedStringArray()
var _processes: Array[Process] = []


func check(condition: bool, what: String) -> bool:
	_checks += 1
	if not condition:
		_faults.append(what)
	return condition


func check_equal(actual: Variant, expected: Variant, what: String) -> bool:
	return check(actual == expected, "%s is %s, not %s" % [what, actual, expected])


func check_near(actual: float, expected: float, tolerance: float, what: String) -> bool:
	var text := "%s is %s, not within %s of %s" % [what, actual, tolerance, expected]
	return check(absf(actual - expected) <= tolerance, text)


## Asks once a frame until the condition holds, which may itself await. It counts as a check.
func until(condition: Callable, what: String, limit_s := 120.0) -> bool:
	var deadline_ms := Time.get_ticks_msec() + limit_s * 1000
	while not await condition.call():
		if Time.get_ticks_msec() > deadline_ms:
			return check(false, "Waited %d s in vain until %s" % [limit_s, what])
		await _rest()
	return check(true, what)


## The glTF file of a scene with known answers. Without one it is empty, and the test, which must
## then return, counts as skipped.
func known_scene(scene: String) -> String:
	var path := OS.get_environment("REMORA_SCENES").path_join("%s/%s.gltf" % [scene, scene])
	if FileAccess.file_exists(path):
		return path
	skipped = "there is no " + path
	return ""


## Starts a server, as in `await serve(["--empty"])`, and waits until it listens.
func serve(arguments: PackedStringArray) -> Process:
	var all := arguments.duplicate()
	for flag in SERVER_FLAGS:
		if flag not in arguments:
			all.append_array([flag, SERVER_FLAGS[flag]])
	if OS.has_environment("REMORA_BACKEND"):
		all.append_array(["--backend", OS.get_environment("REMORA_BACKEND")])
	var server := _start("remora-server", all)
	while server.poll() and server.address == "":
		await _rest()
	if server.address == "":
		check(false, "The server did not start: " + FileAccess.get_file_as_string(server.log_path))
	return server


## Runs `remora` or `remora-bake`, which must succeed, and returns its output. Frames go on.
func execute(program: String, arguments: PackedStringArray) -> String:
	var process := _start(program, arguments)
	while process.poll():
		await _rest()
	if process.exit_code() != 0:
		check(false, "%s failed: %s" % [program, FileAccess.get_file_as_string(process.log_path)])
	return process.output


## Plays a scene of this project in another Godot, which has no screen.
func play(scene_path: String) -> Process:
	var project := ProjectSettings.globalize_path("res://")
	var arguments := ["--headless", "--max-fps", "30", "--path", project, scene_path]
	return _start(OS.get_executable_path(), arguments)


## The irradiance in lux that `remora probe` reads, from a gRPC address or a baked file.
func probe(
	source: String,
	points: PackedVector3Array,
	normals: PackedVector3Array,
	flags: PackedStringArray = []
) -> PackedVector3Array:
	var file := FileAccess.create_temp(FileAccess.WRITE, "points", "csv")
	file.store_line("x,y,z,nx,ny,nz")
	for i in points.size():
		var p := points[i]
		var n := normals[i]
		file.store_line("%f,%f,%f,%f,%f,%f" % [p.x, p.y, p.z, n.x, n.y, n.z])
	file.flush()
	var arguments := PackedStringArray(["probe", source, "--points", file.get_path_absolute()])
	var lines := (await execute("remora", arguments + flags)).split("\n", false)
	var light := PackedVector3Array()
	for line in lines.slice(1):
		var red := lines[0].split(",").find("r")
		var values := line.split_floats(",")
		light.append(Vector3(values[red], values[red + 1], values[red + 2]))
	return light


## Adds a viewport with a world of its own, whose pixels are linear and not clamped. It draws only
## for [method draw].
func add_viewport(size: Vector2i) -> SubViewport:
	var viewport := SubViewport.new()
	viewport.size = size
	viewport.own_world_3d = true
	viewport.use_hdr_2d = true
	viewport.render_target_update_mode = SubViewport.UPDATE_DISABLED
	add_child(viewport)
	return viewport


func draw(viewport: SubViewport) -> Image:
	await get_tree().process_frame
	viewport.render_target_update_mode = SubViewport.UPDATE_ONCE
	RenderingServer.force_draw(false)  # The editor draws only when something has changed.
	return viewport.get_texture().get_image()


## Writes a linear picture to out/godot/TITLE.png.
func save_picture(image: Image, title: String, exposure := 1.0) -> void:
	var shown := Image.create_empty(image.get_width(), image.get_height(), false, Image.FORMAT_RGB8)
	for y in image.get_height():
		for x in image.get_width():
			shown.set_pixel(x, y, (image.get_pixel(x, y) * exposure).clamp().linear_to_srgb())
	shown.save_png(out_path(title + ".png"))


func out_path(file: String) -> String:
	return OS.get_environment("REMORA_OUT").path_join(file)


## For the runner.
func run(method: String) -> void:
	await call(method)
	finished = true


## For the runner: returns what went wrong.
func conclude() -> PackedStringArray:
	if not finished:
		_faults.append("It did not end within %d s" % timeout_s)
	elif _checks == 0 and skipped == "":
		_faults.append("It checked nothing")
	return _faults


## Waits for the next frame, and leaves the CPU to the server meanwhile.
func _rest() -> void:
	OS.delay_msec(REST_MS)
	await get_tree().process_frame


func _start(program: String, arguments: PackedStringArray) -> Process:
	var log_path := out_path("%s.%s.log" % [name, program.get_file()])
	FileAccess.open(log_path, FileAccess.WRITE)
	_processes.append(Process.new(program, arguments, log_path))
	return _processes.back()


func _exit_tree() -> void:
	for process in _processes:
		process.stop()
