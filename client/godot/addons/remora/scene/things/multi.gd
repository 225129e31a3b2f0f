@tool
extends "instance.gd"
## A MultiMeshInstance3D.


func _init(shared: Context, original: Node3D) -> void:
	super(shared, original)
	patrol_round = &"crowds"


func look() -> Array:
	return super() + _read()


func _plan_pieces() -> void:
	var values := _read()
	if values:
		_show(values[0], values[1], values[2])


# The mesh, its materials and its placements, or nothing.
func _read() -> Array:
	var instance := node as MultiMeshInstance3D
	var multimesh := instance.multimesh
	if not multimesh or not multimesh.mesh or multimesh.transform_format != MultiMesh.TRANSFORM_3D:
		return []
	var count := multimesh.visible_instance_count
	if count < 0:
		count = multimesh.instance_count
	if count == 0:
		return []
	multimesh.get_instance_transform(0)  # From now on Godot keeps the buffer, and spares the GPU.
	var buffer := multimesh.buffer
	if buffer.is_empty():  # As without a renderer, unless it was set as a whole.
		return []
	var stride := 12 + 4 * int(multimesh.use_colors) + 4 * int(multimesh.use_custom_data)
	var placements := {"buffer": buffer, "stride": stride, "count": count}
	return [multimesh.mesh, _materials_of(multimesh.mesh, instance.material_override), placements]
