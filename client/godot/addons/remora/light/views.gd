@tool
extends RefCounted
## Turns cameras into the views that a client asks for.

## REMORA_MAX_VIEWS.
const MAX_VIEWS := 8
## A camera that seems faster has jumped. Larger fetches light for places that a jump never
## reaches, and smaller lets fast vehicles outrun their light.
const _JUMP_M_S := 150.0
## Velocity is a mean over about this long. Larger lags in turns, and smaller passes on the jitter
## of a camera that moves at the physics rate.
const _SMOOTHING_S := 0.1
## A slower camera counts as still. At zero the mean would never come to rest.
const _STILL_M_S := 0.01
const _EDITOR_VIEWPORTS := 4

var _last: Dictionary[int, Dictionary] = {}


## The cameras of the editor's 3D viewports: the first, and the others while they are shown.
static func editor_cameras() -> Array[Camera3D]:
	# An exported game has no such class, so it can't be named.
	var editor := Engine.get_singleton(&"EditorInterface")
	var cameras: Array[Camera3D] = []
	for i in _EDITOR_VIEWPORTS:
		var viewport: SubViewport = editor.call(&"get_editor_viewport_3d", i)
		if i == 0 or (viewport.get_parent() as Control).is_visible_in_tree():
			cameras.append(viewport.get_camera_3d())
	return cameras


## The views of [param cameras], [param delta_s] after the last call.
func follow(cameras: Array[Camera3D], resolution_scale: float, delta_s: float) -> Array[Dictionary]:
	var views: Dictionary[int, Dictionary] = {}
	for camera in cameras:
		if not is_instance_valid(camera) or not camera.is_inside_tree():
			continue
		var pose := camera.get_camera_transform()
		var id := camera.get_instance_id()
		if pose.is_finite() and views.size() < MAX_VIEWS:
			views[id] = {
				"position": pose.origin,
				"forward": -pose.basis.z,
				"velocity": _velocity(id, pose.origin, delta_s),
				"resolution_scale": resolution_scale,
			}
	_last = views
	var list: Array[Dictionary] = []
	list.assign(views.values())
	return list


func _velocity(id: int, position: Vector3, delta_s: float) -> Vector3:
	if id not in _last or delta_s <= 0.0:
		return Vector3.ZERO
	var last_position: Vector3 = _last[id]["position"]
	var last_velocity: Vector3 = _last[id]["velocity"]
	var measured := (position - last_position) / delta_s
	var mean := measured.lerp(last_velocity, exp(-delta_s / _SMOOTHING_S))
	return Vector3.ZERO if measured.length() > _JUMP_M_S or mean.length() < _STILL_M_S else mean
