@tool
extends "node_thing.gd"
## A node that shows meshes. Each of its pieces is a node on the server, right below the copy's
## root.
##
## Those have a translation, a rotation and a scale. What is left of Godot's transform, a shear,
## goes into the piece's placements.

const Shape := preload("shape.gd")

## A shear that changes by less is not sent again. Smaller takes rounding for a change.
const _SHEAR_TOLERANCE := 1e-4
## One placement that changes nothing, as in a MultiMesh's buffer.
const _ONCE: Dictionary = {"buffer": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0], "stride": 12, "count": 1}

## For each shape, its placements as the extension takes them, or none to show it once.
var _planned: Dictionary[Shape, Dictionary] = {}
var _pieces: Dictionary[Shape, Dictionary] = {}
var _piece_ids: Dictionary[Shape, int] = {}
## The shapes of the batch under way, in the order of the edits that add them.
var _added: Array[Shape] = []
var _added_transform := []
var _switches := {}
var _planned_switches := {}

var _translation := Vector3.ZERO
var _rotation := Quaternion.IDENTITY
var _scale := Vector3.ONE
var _shear := Basis.IDENTITY
var _is_lost := false
var _sent_transform := []


func _init(shared: Context, original: Node3D) -> void:
	super(shared, "node", original)
	patrol_round = &"nodes"


## Shown or not, shadowless or not, sent or not, and then what a subclass adds.
func look() -> Array:
	var geometry := node as GeometryInstance3D
	if not geometry:
		return [node.is_visible_in_tree(), false, true]
	return [
		geometry.is_visible_in_tree(),
		geometry.cast_shadow == GeometryInstance3D.SHADOW_CASTING_SETTING_OFF,
		# One that shows only from afar stands in for others.
		geometry.gi_mode != GeometryInstance3D.GI_MODE_DISABLED
		and geometry.visibility_range_begin == 0.0
	]


func plan() -> void:
	_read_transform()
	_planned_switches = {"hidden": not seen[0] or _is_lost, "no_shadow": seen[1]}
	_planned = {}
	if seen[2]:
		_plan_pieces()


func compose() -> Array[Dictionary]:
	var edits: Array[Dictionary] = []
	var values := {"translation": _translation, "rotation": _rotation, "scale": _scale}
	values.merge(_planned_switches)
	_added = []
	for shape in _planned:
		if shape.id != 0 and _planned[shape] != _pieces.get(shape):
			var edit := {"kind": "add_node", "id": context.root_id, "new_name": label}
			edit.node = values.merged({"mesh": shape.id})
			if _planned[shape]:
				edit.placements = _planned[shape]
			edits.append(edit)
			_added.append(shape)
	for shape in _pieces:
		if _pieces[shape] != _planned.get(shape):
			edits.append({"kind": "remove_node", "id": _piece_ids[shape]})
		elif _switches != _planned_switches:
			edits.append({"kind": "set_node", "id": _piece_ids[shape], "node": _planned_switches})
	if _added:
		_added_transform = [_translation, _rotation, _scale]
	return edits


func accept(edit_ids: PackedInt32Array) -> void:
	for shape: Shape in _pieces.keys():
		if shape not in _planned:
			_pieces.erase(shape)
			_piece_ids.erase(shape)
	for i in _added.size():
		_pieces[_added[i]] = _planned[_added[i]]
		_piece_ids[_added[i]] = edit_ids[i]
	_switches = _planned_switches
	ids = PackedInt32Array(_piece_ids.values())
	if _added:
		if _added_transform != _sent_transform:
			_sent_transform = []  # It has moved while the batch was under way.
		_on_moved()


## Appends to the arguments of the client's set_transforms and set_poses.
func add_motion(transforms: Array, _poses: Array) -> void:
	if _read_transform():
		invalidate()
	var now := [_translation, _rotation, _scale]
	if now != _sent_transform:
		_sent_transform = now
		for own_id in ids:
			transforms.append([own_id, _translation, _rotation, _scale])


## A subclass calls [method _show] for each of its meshes.
func _plan_pieces() -> void:
	pass


func _show(mesh: Mesh, materials: Array, placements := {}) -> void:
	var shape: Shape = Shape.of(context, mesh, materials)
	if placements.is_empty() and _shear != Basis.IDENTITY:
		placements = _ONCE.merged({"buffer": PackedFloat32Array(_ONCE.buffer)}, true)
	_planned[shape] = placements.merged({"basis": _shear}) if placements else {}
	needs.append(shape)


func _on_moved() -> void:
	context.moved[self] = true


# Returns whether more has changed than a move can carry.
func _read_transform() -> bool:
	var transform := node.global_transform
	var was_lost := _is_lost
	_is_lost = not is_in_reach(transform)
	if _is_lost:
		return not was_lost
	var basis := transform.basis
	var shear := basis
	_translation = transform.origin
	_rotation = Quaternion.IDENTITY
	_scale = Vector3.ONE
	var lengths := basis.get_scale()
	var unit := Basis(basis.x / lengths.x, basis.y / lengths.y, basis.z / lengths.z)
	# One that is flat has no rotation to find. A scale of zero gives NaN, which is not greater.
	if unit.determinant() > _SHEAR_TOLERANCE:
		_rotation = unit.get_rotation_quaternion()
		_scale = lengths
		shear = Basis.from_scale(Vector3.ONE / lengths) * Basis(_rotation.inverse()) * basis
	if _is_near(shear, _shear):
		return was_lost
	_shear = Basis.IDENTITY if _is_near(shear, Basis.IDENTITY) else shear
	return true


static func _is_near(a: Basis, b: Basis) -> bool:
	return (a.x - b.x).length() + (a.y - b.y).length() + (a.z - b.z).length() < _SHEAR_TOLERANCE


## A mesh's own materials, unless [param override] replaces them.
static func _materials_of(mesh: Mesh, override: Material) -> Array:
	var materials := []
	for surface in mesh.get_surface_count():
		materials.append(override if override else mesh.surface_get_material(surface))
	return materials
