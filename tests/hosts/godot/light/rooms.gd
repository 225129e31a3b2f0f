@tool
extends Node3D
## The scene two_rooms, with a camera and a RemoraGI. Its pixels tell the irradiance on its walls.
##
## The bright room spans x from -4 to 0, and the dark one from 0 to 12. Both are 3 m high, and span
## z from -2 to 2.

const Test := preload("../harness/test.gd")

const NITS_PER_UNIT := 50.0
const ALBEDO := 0.5
## In the bright room, while it is closed.
const BRIGHT_LUX := 200 * PI
const IN_BRIGHT := Vector3(-3.3, 1.4, 0.9)
const IN_DARK := Vector3(3.1, 1.6, -0.7)
const AT_PARTITION := Vector3(0, 1.2, 0)
## Where the partition leaves half of the opening free, so that the dark room's light varies.
const OPENED := Vector3(0, 0, 2)
## Coarse cells, which a CPU lights within seconds.
const CELL_FLAGS: Array[String] = ["--cell-size", "0.5", "--cells", "32768", "--sky", "0,0,0"]
const _STRIDE_PIXELS := 4
## Pixels that are this near to an edge are left out, as rounding decides which side they show.
const _MARGIN_PIXELS := 0.25

## By the partition's place. The bake lies beside its edits.
static var _edits_files: Dictionary[Vector3, FileAccess] = {}

var camera := Camera3D.new()
var environment := Environment.new()
var gi := RemoraGI.new()
var partition: Node3D

var _gltf: String
var _triangles: Array[Triangle] = []


class Triangle:
	var node: Node3D
	var corners: PackedVector3Array
	var emission: float


## Pixels, and the points of the walls that they show.
class Survey:
	var pixels: Array[Vector2i] = []
	var points := PackedVector3Array()
	var normals := PackedVector3Array()
	var emission := PackedFloat32Array()

	## In lux, from a linear picture.
	func irradiance_in(image: Image) -> PackedVector3Array:
		var lux := PackedVector3Array()
		for i in pixels.size():
			var color := image.get_pixelv(pixels[i])
			var reflected := Vector3(color.r, color.g, color.b) - Vector3.ONE * emission[i]
			lux.append(reflected * NITS_PER_UNIT * PI / ALBEDO)
		return lux


func _init(gltf: String) -> void:
	_gltf = gltf
	var document := GLTFDocument.new()
	var state := GLTFState.new()
	document.append_from_file(gltf, state)
	for i in state.meshes.size():
		var node := _matte_node(state.meshes[i].mesh)
		add_child(node, true)
		partition = node
	environment.background_mode = Environment.BG_COLOR
	environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	environment.ambient_light_color = Color.WHITE  # So that a miss shows in the dark room.
	var world_environment := WorldEnvironment.new()
	world_environment.environment = environment
	gi.nits_per_unit = NITS_PER_UNIT
	gi.table_slots = 32768
	for child: Node in [world_environment, camera, gi]:
		add_child(child, true)


## Lights the rooms from a rough bake, with the partition where it is. Tests share their bakes.
func use_bake(test: Test) -> bool:
	var place := partition.position
	if place not in _edits_files:
		var values := {"translationM": {"x": place.x, "y": place.y, "z": place.z}}
		var edit := {"setNode": {"node": {"name": "Partition"}, "values": values}}
		var file := FileAccess.create_temp(FileAccess.WRITE, "rooms", "json")
		file.store_string(JSON.stringify({"version": 1, "edits": [edit]}))
		file.flush()
		_edits_files[place] = file
		var paths := [_gltf, "--edits", file.get_path(), "--out", file.get_path() + ".remora"]
		var flags := ["--backend", "cpu", "--settled-error", "0.2"] + CELL_FLAGS
		await test.execute("remora-bake", paths + flags)
	gi.baked_file = _edits_files[place].get_path() + ".remora"
	return await settle(test)


## Waits until a change just made has had its effect.
func settle(test: Test) -> bool:
	for i in 2:
		await get_tree().process_frame
	return await test.until(func() -> bool: return gi.settled, "the light has settled")


## What a grid of [param eye]'s pixels shows.
func survey(eye: Camera3D) -> Survey:
	var size := (eye.get_viewport() as SubViewport).size
	var found := Survey.new()
	for y in range(0, size.y, _STRIDE_PIXELS):
		for x in range(0, size.x, _STRIDE_PIXELS):
			var middle := Vector2(x + 0.5, y + 0.5)
			var triangle := _triangle_at(eye, middle)
			var corners := [Vector2(1, 1), Vector2(1, -1), Vector2(-1, 1), Vector2(-1, -1)]
			var is_inside := func(corner: Vector2) -> bool:
				return _triangle_at(eye, middle + _MARGIN_PIXELS * corner) == triangle
			if triangle and corners.all(is_inside):
				found.pixels.append(Vector2i(x, y))
				found.points.append(_hit(triangle, eye, middle))
				found.normals.append(_plane(triangle).normal)
				found.emission.append(triangle.emission)
	return found


# With the normals that the file lacks, and with no specular light.
func _matte_node(imported: ImporterMesh) -> MeshInstance3D:
	var node := MeshInstance3D.new()
	var mesh := ArrayMesh.new()
	for surface in imported.get_surface_count():
		var material: StandardMaterial3D = imported.get_surface_material(surface)
		material.metallic_specular = 0.0
		material.emission_energy_multiplier /= NITS_PER_UNIT
		var builder := SurfaceTool.new()
		builder.begin(Mesh.PRIMITIVE_TRIANGLES)
		builder.set_smooth_group(-1)
		builder.set_material(material)
		var arrays := imported.get_surface_arrays(surface)
		var indices: PackedInt32Array = arrays[Mesh.ARRAY_INDEX]
		for first in range(0, indices.size(), 3):
			var triangle := Triangle.new()
			triangle.node = node
			triangle.emission = material.emission.r * material.emission_energy_multiplier
			for index in indices.slice(first, first + 3):
				triangle.corners.append(arrays[Mesh.ARRAY_VERTEX][index])
				builder.add_vertex(triangle.corners[-1])
			_triangles.append(triangle)
		builder.generate_normals()
		builder.commit(mesh)
	node.mesh = mesh
	return node


func _triangle_at(eye: Camera3D, pixel: Vector2) -> Triangle:
	var nearest: Triangle
	var least_m := INF
	for triangle in _triangles:
		var distance_m := _hit(triangle, eye, pixel).distance_to(eye.global_position)
		if distance_m < least_m and _plane(triangle).is_point_over(eye.global_position):
			nearest = triangle
			least_m = distance_m
	return nearest


static func _hit(triangle: Triangle, eye: Camera3D, pixel: Vector2) -> Vector3:
	var corners := triangle.node.global_transform * triangle.corners
	var hit: Variant = Geometry3D.ray_intersects_triangle(
		eye.global_position, eye.project_ray_normal(pixel), corners[0], corners[1], corners[2]
	)
	return hit if hit != null else Vector3.INF


static func _plane(triangle: Triangle) -> Plane:
	var corners := triangle.node.global_transform * triangle.corners
	return Plane(corners[0], corners[1], corners[2])
