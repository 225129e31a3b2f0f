@tool
extends Node3D
## A glTF scene under a uniform sky, with matte materials, in the units of Remora's light model.

const Meter := preload("meter.gd")

## SDFGI averages 30 frames, and each bounce lags the last by half of that. Fewer leave it dark.
const SDFGI_FRAMES := 120
## The room around the scene in VoxelGI's box.
const VOXEL_MARGIN_M := 0.5

var environment := Environment.new()
var camera := Camera3D.new()
var model: Node3D


func _init(scene: Node3D, sky_nits: Vector3, nits_per_unit: float) -> void:
	model = scene
	add_child(model)
	for light: DirectionalLight3D in model.find_children("", "DirectionalLight3D", true, false):
		light.light_energy /= PI * nits_per_unit  # The importer leaves it in lux.
		light.light_cull_mask = 1
		light.layers |= Meter.LAYER
		light.shadow_enabled = true
		light.directional_shadow_max_distance = 50
	for node: MeshInstance3D in _meshes():
		node.mesh = _with_normals(node.mesh)
	for material in _materials():
		Meter.make_matte(material)
		material.emission_energy_multiplier /= nits_per_unit

	var sky := ShaderMaterial.new()
	sky.shader = Shader.new()
	sky.shader.code = "shader_type sky; uniform vec3 radiance; void sky() { COLOR = radiance; }"
	sky.set_shader_parameter(&"radiance", sky_nits / nits_per_unit)
	environment.background_mode = Environment.BG_SKY
	environment.sky = Sky.new()
	environment.sky.sky_material = sky
	environment.sky.radiance_size = Sky.RADIANCE_SIZE_32
	environment.sky.process_mode = Sky.PROCESS_MODE_QUALITY
	camera.environment = environment
	camera.cull_mask = 1
	camera.far = 100
	add_child(camera)


func _ready() -> void:
	camera.make_current()


static func load_gltf(path: String) -> Node3D:
	var document := GLTFDocument.new()
	var state := GLTFState.new()
	document.append_from_file(path, state)
	return document.generate_scene(state)


## Switches SDFGI on with these properties of the environment, and draws until it has converged.
func use_sdfgi(settings: Dictionary[String, Variant], draw: Callable) -> void:
	RenderingServer.environment_set_sdfgi_ray_count(RenderingServer.ENV_SDFGI_RAY_COUNT_64)
	RenderingServer.environment_set_sdfgi_frames_to_converge(
		RenderingServer.ENV_SDFGI_CONVERGE_IN_30_FRAMES
	)
	environment.sdfgi_enabled = true
	for property in settings:
		environment.set(property, settings[property])
	await draw.call()
	camera.cull_mask = Meter.LAYER  # The voxels are made, so drawing the scene only takes time.
	for frame in SDFGI_FRAMES:
		await draw.call()
	camera.cull_mask = 1


## Bakes a VoxelGI around the scene, and gives its data these properties.
func use_voxel_gi(subdiv: VoxelGI.Subdiv, settings: Dictionary[String, Variant]) -> void:
	RenderingServer.voxel_gi_set_quality(RenderingServer.VOXEL_GI_QUALITY_HIGH)
	var box := _bounds().grow(VOXEL_MARGIN_M)
	var voxels := VoxelGI.new()
	voxels.subdiv = subdiv
	voxels.size = box.size
	voxels.position = box.get_center()
	voxels.layers |= Meter.LAYER
	add_child(voxels)
	voxels.bake(model)
	for property in settings:
		voxels.data.set(property, settings[property])


func _meshes() -> Array[Node]:
	return model.find_children("", "MeshInstance3D", true, false)


## Whether nothing lies between the camera and a point of a surface.
func is_in_sight(point: Vector3, normal: Vector3) -> bool:
	if normal.dot(camera.position - point) <= 0:
		return false
	for node: MeshInstance3D in _meshes():
		var from := node.to_local(camera.position)
		var to := node.to_local(point + normal * Meter.REACH_M)
		if not node.mesh.generate_triangle_mesh().intersect_segment(from, to).is_empty():
			return false
	return true


func _bounds() -> AABB:
	var box := AABB(camera.position, Vector3.ZERO)
	for node: MeshInstance3D in _meshes():
		box = box.merge(node.global_transform * node.get_aabb())
	return box


func _materials() -> Array[BaseMaterial3D]:
	var materials: Array[BaseMaterial3D] = []
	for node: MeshInstance3D in _meshes():
		for surface in node.mesh.get_surface_count():
			if node.get_active_material(surface) not in materials:
				materials.append(node.get_active_material(surface))
	return materials


## glTF gives flat normals to a mesh without any. Godot gives it none, and SDFGI then stays black.
static func _with_normals(mesh: Mesh) -> Mesh:
	if mesh.surface_get_arrays(0)[Mesh.ARRAY_NORMAL] != null:
		return mesh
	var flat := ArrayMesh.new()
	for index in mesh.get_surface_count():
		var surface := SurfaceTool.new()
		surface.begin(Mesh.PRIMITIVE_TRIANGLES)
		surface.set_material(mesh.surface_get_material(index))
		surface.set_smooth_group(-1)
		var arrays := mesh.surface_get_arrays(index)
		for corner: int in arrays[Mesh.ARRAY_INDEX]:
			surface.add_vertex(arrays[Mesh.ARRAY_VERTEX][corner])
		surface.generate_normals()
		surface.commit(flat)
	return flat
