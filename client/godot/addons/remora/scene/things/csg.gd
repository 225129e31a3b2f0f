@tool
extends "instance.gd"
## A CSG node. Only the root of a tree of them has a mesh, which is a new one after each change.


func look() -> Array:
	return super() + [_mesh(), (node as CSGShape3D).material_override]


func _plan_pieces() -> void:
	var mesh := _mesh()
	if mesh:
		_show(mesh, _materials_of(mesh, (node as CSGShape3D).material_override))


func _mesh() -> Mesh:
	var shape := node as CSGShape3D
	var meshes := shape.get_meshes() if shape.is_root_shape() else []
	return meshes[1] if meshes else null
