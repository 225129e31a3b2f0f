@tool
extends Skeleton3D
## A chain of bones in a tapered skin, as a stand-in for an imported character.

const BONES := 5
const HEIGHT_M := 1.9

@export var material: Material
## How far each bone leans from its parent.
@export_range(-0.5, 0.5, 0.01, "radians_as_degrees") var bend := 0.0:
	set(value):
		bend = value
		for bone in range(1, get_bone_count()):
			set_bone_pose_rotation(bone, Quaternion(Vector3.BACK, bend))


func _ready() -> void:
	clear_bones()
	for bone in BONES:
		add_bone("Bone%d" % bone)
		if bone > 0:
			set_bone_parent(bone, bone - 1)
			set_bone_rest(bone, Transform3D(Basis.IDENTITY, Vector3.UP * HEIGHT_M / BONES))
	reset_bone_poses()
	var body := MeshInstance3D.new()
	body.mesh = _make_mesh()
	body.skin = create_skin_from_rest_transforms()
	body.skeleton = ^".."
	add_child(body)


## Each vertex follows the two bones that are nearest to its height.
func _make_mesh() -> ArrayMesh:
	var shape := CylinderMesh.new()
	shape.height = HEIGHT_M
	shape.bottom_radius = 0.2
	shape.top_radius = 0.02
	shape.radial_segments = 16
	shape.rings = 15
	var arrays := shape.get_mesh_arrays()
	var vertices: PackedVector3Array = arrays[Mesh.ARRAY_VERTEX]
	var bones := PackedInt32Array()
	var weights := PackedFloat32Array()
	for i in vertices.size():
		vertices[i].y += HEIGHT_M / 2
		var place := clampf(vertices[i].y / HEIGHT_M * BONES - 0.5, 0, BONES - 1)
		var lower := mini(int(place), BONES - 2)
		bones.append_array([lower, lower + 1, 0, 0])
		weights.append_array([lower + 1 - place, place - lower, 0, 0])
	arrays[Mesh.ARRAY_BONES] = bones
	arrays[Mesh.ARRAY_WEIGHTS] = weights
	var mesh := ArrayMesh.new()
	mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	mesh.surface_set_material(0, material)
	return mesh
