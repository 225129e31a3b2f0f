@tool
extends "../harness/test.gd"
## The stage and the meter above a wide grey floor, where the answers have a closed form.

const Meter := preload("meter.gd")
const Stage := preload("stage.gd")

const NITS_PER_UNIT := 4000.0
const SKY_NITS := 5000.0
const SUN_LUX := 20000.0
const ALBEDO := 0.5

var _viewport: SubViewport
var _stage: Stage
var _sun := DirectionalLight3D.new()


func _ready() -> void:
	timeout_s = 900
	var material := StandardMaterial3D.new()
	material.albedo_color = Color(ALBEDO, ALBEDO, ALBEDO).linear_to_srgb()
	var slab := BoxMesh.new()
	slab.size = Vector3(40, 1, 40)
	slab.material = material
	var ground := MeshInstance3D.new()
	ground.mesh = slab
	ground.position.y = -1
	_sun.light_energy = SUN_LUX
	_sun.rotation.x = -PI / 2
	var scene := Node3D.new()
	scene.add_child(ground)
	scene.add_child(_sun)
	_stage = Stage.new(scene, Vector3.ONE * SKY_NITS, NITS_PER_UNIT)
	_stage.camera.position = Vector3(0, 0.8, 0)
	_viewport = add_viewport(Vector2i(65, 65))
	_viewport.add_child(_stage)


func test_sky_and_sun() -> void:
	check_near(await _read(Vector3.UP), PI * SKY_NITS, 0.01 * PI * SKY_NITS, "The sky's light")
	_sun.light_cull_mask |= Meter.LAYER
	check_near(await _read(Vector3.UP) - PI * SKY_NITS, SUN_LUX, 0.01 * SUN_LUX, "The sun's light")


func test_sdfgi_works() -> void:
	var settings: Dictionary[String, Variant] = {"sdfgi_cascades": 1, "sdfgi_min_cell_size": 0.35}
	await _stage.use_sdfgi(settings, draw.bind(_viewport))
	await _check_bounce()


func test_voxel_gi_works() -> void:
	_stage.use_voxel_gi(VoxelGI.SUBDIV_128, {"dynamic_range": 4.0})
	await _check_bounce()


## Only that the driver can run the method. With 8-bit filtering, lavapipe's SDFGI is nearly black.
func _check_bounce() -> void:
	var sky := await _read(Vector3.UP) / (PI * SKY_NITS)
	var bounce := await _read(Vector3.DOWN) / (ALBEDO * (SUN_LUX + PI * SKY_NITS))
	print("It gives %.2f of the sky's true light, and %.2f of the floor's." % [sky, bounce])
	check(sky > 0.5 and sky < 2, "The sky's light is right within a factor of two")
	check(bounce > 0.5 and bounce < 2, "So is the floor's")


func _read(normal: Vector3) -> float:
	var meter := Meter.new([_stage.camera.position - normal + Vector3.FORWARD], [normal])
	await draw(_viewport)
	_stage.add_child(meter)
	var lux := await meter.read(_stage.camera, draw.bind(_viewport), NITS_PER_UNIT)
	meter.free()
	return lux[0].y
