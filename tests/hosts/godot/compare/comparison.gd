@tool
extends "../harness/test.gd"
## Lights one scene by each method in turn, and measures all in the same way. A scene's file sets
## the variables below. Each method saves its results in out/godot/compare/, and the report uses
## what is there, so one can be run again alone, as in `compare/sponza.sdfgi compare/sponza.report`.

const Meter := preload("meter.gd")
const Report := preload("report.gd")
const Stage := preload("stage.gd")
const View := preload("view.gd")

const PICTURE_SIZE := Vector2i(961, 541)
const TRACING_LIMIT_S := 420

var scene_name: String
var credit := ""
var sky_nits := Vector3.ZERO
## Chosen so that the light fits the fixed-point numbers of SDFGI and VoxelGI.
var nits_per_unit: float
## For each pixel of the path tracer's pictures.
var traced_paths: int
var views: Array[View] = []
## Properties of the Environment, and of the VoxelGIData.
var sdfgi: Dictionary[String, Variant]
var voxel_gi: Dictionary[String, Variant]
var voxel_subdiv: VoxelGI.Subdiv

var _viewport: SubViewport


func _ready() -> void:
	timeout_s = 1800
	DirAccess.make_dir_recursive_absolute(out_path("compare"))
	if known_scene(scene_name) == "":
		views.clear()
	for view in views:
		view.load_truth(known_scene(scene_name).get_base_dir(), _set_stage(view).is_in_sight)


func test_sdfgi() -> void:
	for view in views:
		var stage := _set_stage(view)
		await stage.use_sdfgi(sdfgi, draw.bind(_viewport))
		await _measure(stage, view, "sdfgi")


func test_voxel_gi() -> void:
	for view in views:
		var stage := _set_stage(view)
		stage.use_voxel_gi(voxel_subdiv, voxel_gi)
		await _measure(stage, view, "voxel_gi")


## The light comes from a server of its own, unless REMORA_LIGHT_<SCENE> names a baked file or the
## web port of another server. That must have the same scene and sky.
func test_remora() -> void:
	var source := OS.get_environment("REMORA_LIGHT_" + scene_name.to_upper())
	if source == "" and not views.is_empty():
		source = (await _serve_scene()).web_address
	for view in views:
		var stage := _set_stage(view)
		if sky_nits == Vector3.ZERO:  # So that a point without a cell is not taken for a dark one.
			stage.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
			stage.environment.ambient_light_color = Color.WHITE
		var remora := RemoraGI.new()
		remora.set(&"baked_file" if FileAccess.file_exists(source) else &"address", source)
		remora.send_scene = false
		remora.nits_per_unit = nits_per_unit
		# The meter turns the other camera, and the light must stay that of this view.
		remora.cameras = [stage.camera.duplicate()]
		remora.add_child(remora.cameras[0])
		stage.add_child(remora)
		stage.camera.make_current()
		if await until(func() -> bool: return remora.settled, "Remora has settled", timeout_s):
			await _measure(stage, view, "remora")


## Only for the pictures. The figures' truth is the scene's own table.
func test_path_tracer() -> void:
	for view in views:
		var server := await _serve_scene()
		var path := _stem(view, "path_tracer") + ".exr"
		var arguments := "--reference --matte --size %dx%d" % [Report.TILE.x, Report.TILE.y]
		arguments += " --samples %d --timeout %d" % [traced_paths, TRACING_LIMIT_S]
		arguments += " --eye=%s --target=%s" % [_listed(view.eye), _listed(view.target)]
		arguments += " --fov %f %s" % [view.fov_deg, server.address]
		var command := PackedStringArray(["render", "--out", path]) + arguments.split(" ")
		print(await execute("remora", command))
		check(FileAccess.file_exists(path), "The path tracer wrote its picture")
		server.stop()


func test_report() -> void:
	if views.is_empty():
		return
	var report := Report.new(views, _stem)
	check(report.print_table() > 0, "There are results")
	_viewport = add_viewport(report.picture_size())
	_viewport.use_hdr_2d = false
	_viewport.add_child(report.lay_out_pictures(credit))
	var picture := await draw(_viewport)
	check_equal(picture.save_jpg(out_path("compare/%s.jpg" % scene_name), 0.85), OK, "Saving")


func _set_stage(view: View) -> Stage:
	if _viewport:
		_viewport.free()
	_viewport = add_viewport(PICTURE_SIZE)
	var stage := Stage.new(Stage.load_gltf(known_scene(scene_name)), sky_nits, nits_per_unit)
	_viewport.add_child(stage)
	stage.camera.look_at_from_position(view.eye, view.target)
	stage.camera.fov = view.fov_deg
	return stage


func _measure(stage: Stage, view: View, method: String) -> void:
	var meter := Meter.new(view.points, view.normals)
	stage.add_child(meter)
	await draw(_viewport)
	var lux := await meter.read(stage.camera, draw.bind(_viewport), nits_per_unit)
	check(Array(lux).all(func(value: Vector3) -> bool: return value.is_finite()), "All is finite")
	FileAccess.open(_stem(view, method) + ".lux", FileAccess.WRITE).store_var(lux)

	var picture := await draw(_viewport)
	picture.convert(Image.FORMAT_RGBF)
	picture.shrink_x2()
	picture.resize(Report.TILE.x, Report.TILE.y)
	for y in picture.get_height():
		for x in picture.get_width():
			picture.set_pixel(x, y, picture.get_pixel(x, y) * nits_per_unit)
	picture.save_exr(_stem(view, method) + ".exr")


func _serve_scene() -> Process:
	var scene := known_scene(scene_name)
	var sky := _listed(sky_nits)
	return await serve([scene, "--sky", sky, "--cell-size", "0.0625", "--cells", "1048576"])


func _stem(view: View, method: String) -> String:
	return out_path("compare/%s.%s.%s" % [scene_name, view.title.to_snake_case(), method])


static func _listed(vector: Vector3) -> String:
	return "%f,%f,%f" % [vector.x, vector.y, vector.z]
