@tool
extends "instance.gd"
## A GridMap, with a piece for each mesh that its cells show.


func _init(shared: Context, original: Node3D) -> void:
	super(shared, original)
	patrol_round = &"crowds"


func look() -> Array:
	return super() + [(node as GridMap).get_meshes()]


func _plan_pieces() -> void:
	var cells := (node as GridMap).get_meshes()  # A transform and a mesh for each.
	var buffers: Dictionary[Mesh, PackedFloat32Array] = {}
	for i in range(0, cells.size(), 2):
		var cell: Transform3D = cells[i]
		var buffer: PackedFloat32Array = buffers.get_or_add(cells[i + 1], PackedFloat32Array())
		for row in 3:
			buffer.append(cell.basis.x[row])
			buffer.append(cell.basis.y[row])
			buffer.append(cell.basis.z[row])
			buffer.append(cell.origin[row])
	for mesh in buffers:
		@warning_ignore("integer_division")
		var count := buffers[mesh].size() / 12
		var placements := {"buffer": buffers[mesh], "stride": 12, "count": count}
		_show(mesh, _materials_of(mesh, null), placements)
