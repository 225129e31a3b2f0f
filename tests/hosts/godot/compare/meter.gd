@tool
extends MeshInstance3D
## Reads the indirect light that Godot draws at given points, whatever its source.
##
## It lays a small white, matte, opaque patch on each point and reads the patch's pixel, which is
## the irradiance over π. The camera only turns and never moves, so every method keeps the detail
## that it has for a viewer there. The patches come after the voxels are made, and so take no part
## in the light.

## The patches' render layer. The scene is on layer 1, and its lamps light only that one.
const LAYER := 2
## How far from its point a pixel's centre may meet a patch. Larger measures elsewhere than the
## truth was computed, and smaller needs more pictures.
const REACH_M := 0.02
## Half a patch's side, which leaves room for the rounding of its corners.
const HALF_SIDE_M := 2 * REACH_M

var _points: PackedVector3Array
var _normals: PackedVector3Array


func _init(points: PackedVector3Array, normals: PackedVector3Array) -> void:
	_points = points
	_normals = normals
	layers = LAYER
	cast_shadow = SHADOW_CASTING_SETTING_OFF
	material_override = StandardMaterial3D.new()
	make_matte(material_override)
	_lay_patches(range(points.size()))


static func make_matte(material: BaseMaterial3D) -> void:
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	material.specular_mode = BaseMaterial3D.SPECULAR_DISABLED
	material.metallic = 0
	material.metallic_specular = 0
	material.roughness = 1


## The irradiance at each point, in lux. [param draw] returns the camera's next picture, whose sides
## must be odd, so that one pixel looks straight ahead.
func read(camera: Camera3D, draw: Callable, nits_per_unit: float) -> PackedVector3Array:
	var light := PackedVector3Array()
	light.resize(_points.size())
	var unread := range(_points.size())
	var pose := camera.transform
	var mask := camera.cull_mask
	camera.cull_mask = LAYER
	while not unread.is_empty():
		var ahead := _points[unread[0]] - camera.position
		camera.basis = Basis.looking_at(ahead, _across(ahead))
		var chosen := _choose(camera, unread)
		_lay_patches(chosen)
		var image: Image = await draw.call()
		for i: int in chosen:
			var pixel := image.get_pixelv(camera.unproject_position(_points[i]))
			light[i] = PI * nits_per_unit * Vector3(pixel.r, pixel.g, pixel.b)
			unread.erase(i)
	camera.transform = pose
	camera.cull_mask = mask
	return light


## The first of the unread points, and those others that the same picture can show.
func _choose(camera: Camera3D, unread: Array) -> Array:
	var chosen := [unread[0]]
	for i: int in unread.slice(1):
		if _meets_a_pixel(camera, i) and not chosen.any(_overlap.bind(i, camera.position)):
			chosen.append(i)
	return chosen


func _meets_a_pixel(camera: Camera3D, i: int) -> bool:
	if not camera.is_position_in_frustum(_points[i]):
		return false
	var centre := camera.unproject_position(_points[i]).floor() + Vector2(0.5, 0.5)
	var plane := Plane(_normals[i], _points[i])
	var hit: Variant = plane.intersects_ray(camera.position, camera.project_ray_normal(centre))
	return hit != null and _points[i].distance_to(hit) <= REACH_M


func _overlap(i: int, j: int, eye: Vector3) -> bool:
	var a := _points[i] - eye
	var b := _points[j] - eye
	return a.angle_to(b) < 2 * HALF_SIDE_M * (1 / a.length() + 1 / b.length())


func _lay_patches(indices: Array) -> void:
	var surface := SurfaceTool.new()
	surface.begin(Mesh.PRIMITIVE_TRIANGLES)
	for i: int in indices:
		var u := _across(_normals[i]) * HALF_SIDE_M
		var v := _normals[i].cross(u)
		var corners: Array[Vector3] = [u + v, u - v, -u - v, v - u]
		surface.set_normal(_normals[i])
		for corner: int in [0, 1, 2, 0, 2, 3]:
			surface.add_vertex(_points[i] + corners[corner])
	mesh = surface.commit()


static func _across(direction: Vector3) -> Vector3:
	return direction.cross(Basis.IDENTITY[direction.abs().min_axis_index()]).normalized()
