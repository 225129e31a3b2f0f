@tool
extends "instance.gd"
## A MeshInstance3D, with its skin and its blend shapes.

var _skin_reference: SkinReference
var _skeleton: Skeleton3D
## For each bind of the skin, the map from the bind pose to the node's space.
var _joints: Array[Transform3D] = []
var _sent_pose := []


func look() -> Array:
	var instance := node as MeshInstance3D
	var mesh := instance.mesh
	var values := super()
	if mesh:
		values.append_array([mesh, instance.get_skin_reference(), _active_materials()])
		if instance.get_blend_shape_count() > 0:
			values.append(_blend_weights())
	return values


func accept(edit_ids: PackedInt32Array) -> void:
	super(edit_ids)
	if _added:
		_sent_pose = []


func add_motion(transforms: Array, poses: Array) -> void:
	super(transforms, poses)
	for shape in _piece_ids:
		if shape.joint_count == 0 and shape.morph_count == 0:
			return
		# The server wants all the joints that the mesh uses, and no weight for a shape it lacks.
		var joints := _joints.slice(0, shape.joint_count)
		while joints.size() < shape.joint_count:
			joints.append(Transform3D.IDENTITY)
		var weights := _blend_weights().slice(0, shape.morph_count)
		if [joints, weights] != _sent_pose:
			_sent_pose = [joints, weights]
			poses.append({"node": _piece_ids[shape], "joints": joints, "morph_weights": weights})


func _plan_pieces() -> void:
	var instance := node as MeshInstance3D
	if instance.mesh:
		_show(instance.mesh, _active_materials())
	if instance.get_skin_reference() != _skin_reference:
		_follow_skeleton()
	if ids:
		_on_moved()  # For the blend shapes.


func _active_materials() -> Array:
	var instance := node as MeshInstance3D
	var materials := []
	for surface in instance.mesh.get_surface_count():
		materials.append(instance.get_active_material(surface))
	return materials


func _blend_weights() -> PackedFloat32Array:
	var instance := node as MeshInstance3D
	var weights := PackedFloat32Array()
	for i in instance.get_blend_shape_count():
		weights.append(instance.get_blend_shape_value(i))
	return weights


func _follow_skeleton() -> void:
	var instance := node as MeshInstance3D
	if is_instance_valid(_skeleton):
		_skeleton.skeleton_updated.disconnect(_read_joints)
	_skin_reference = instance.get_skin_reference()
	_skeleton = instance.get_node_or_null(instance.skeleton) if _skin_reference else null
	_joints = []
	if _skeleton:
		_skeleton.skeleton_updated.connect(_read_joints)
		_read_joints()


# The bones have their modifiers' effects only while the skeleton sends its signal.
func _read_joints() -> void:
	var skin := _skin_reference.get_skin()
	var joints: Array[Transform3D] = []
	for bind in skin.get_bind_count():
		var bone_name := skin.get_bind_name(bind)
		var bone := _skeleton.find_bone(bone_name) if bone_name else skin.get_bind_bone(bind)
		var joint := Transform3D.IDENTITY
		if bone >= 0 and bone < _skeleton.get_bone_count():
			joint = _skeleton.get_bone_global_pose(bone) * skin.get_bind_pose(bind)
		if not is_in_reach(joint):
			return
		joints.append(joint)
	_joints = joints
	_on_moved()
