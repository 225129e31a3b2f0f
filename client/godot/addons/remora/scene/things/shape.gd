@tool
extends "../thing.gd"
## A mesh with a material for each surface, which all the nodes that show it so share. It never
## changes: when the mesh does, a new shape takes its place.

const Finish := preload("finish.gd")

## The joints and the morph targets that the server's mesh has.
var joint_count := 0
var morph_count := 0

var _mesh: Mesh
var _materials: Array
var _has_relative_morphs := false


static func of(shared: Context, mesh: Mesh, materials: Array) -> RefCounted:
	var key := [mesh.get_instance_id()]
	for material: Material in materials:
		key.append(material.get_instance_id() if material else 0)
	return shared.share(key, func() -> RefCounted: return new(shared, mesh, materials))


func _init(shared: Context, mesh: Mesh, materials: Array) -> void:
	super(shared, "mesh", label_of(mesh))
	is_heavy = true
	_mesh = mesh
	_materials = materials
	mesh.get_rid()  # A primitive is built now, and so does not change when it is first read.
	mesh.changed.connect(outdate)


func invalidate() -> void:
	outdate()


func plan() -> void:
	for material: Material in _materials:
		needs.append(Finish.of(context, material))


func compose() -> Array[Dictionary]:
	var parts := []
	for surface in mini(_mesh.get_surface_count(), needs.size()):
		var finish: Finish = needs[surface]
		var primitive := _primitive_of(surface)
		if primitive != Mesh.PRIMITIVE_TRIANGLES and primitive != Mesh.PRIMITIVE_TRIANGLE_STRIP:
			continue
		if finish.id != 0:
			parts.append({
				"material": finish.id,
				"arrays": _mesh.surface_get_arrays(surface),
				"shapes": _mesh.surface_get_blend_shape_arrays(surface),
				"is_strip": primitive == Mesh.PRIMITIVE_TRIANGLE_STRIP,
				"colors": finish.vertex_colors,
			})
	if _mesh is ArrayMesh:
		_has_relative_morphs = _mesh.blend_shape_mode == Mesh.BLEND_SHAPE_MODE_RELATIVE
	return [{"kind": "add_mesh", "new_name": Context.CONTENT_PREFIX + label, "parts": parts}]


func refine(edits: Array[Dictionary]) -> String:
	var parts := []
	for part: Dictionary in edits[0].parts:
		if part.arrays and part.arrays[Mesh.ARRAY_VERTEX] is PackedVector3Array:
			var geometry := _geometry_of(part)
			if geometry.triangles:
				parts.append({"material": part.material, "geometry": geometry})
				_add_rig(geometry, part)
	edits[0].parts = parts
	if parts.is_empty():
		edits.clear()
	return ""


func _primitive_of(surface: int) -> Mesh.PrimitiveType:
	if _mesh is ArrayMesh:
		return _mesh.surface_get_primitive_type(surface)
	var data := RenderingServer.mesh_get_surface(_mesh.get_rid(), surface)
	return data.get("primitive", Mesh.PRIMITIVE_POINTS)


func _geometry_of(part: Dictionary) -> Dictionary:
	var arrays: Array = part.arrays
	var positions: PackedVector3Array = arrays[Mesh.ARRAY_VERTEX]
	var indices := PackedInt32Array(arrays[Mesh.ARRAY_INDEX] if arrays[Mesh.ARRAY_INDEX] else [])
	var geometry := {
		"positions": positions,
		"triangles": context.client.triangles_of(positions, indices, part.is_strip),
		"normals": arrays[Mesh.ARRAY_NORMAL],
		"uv0": arrays[Mesh.ARRAY_TEX_UV],
		"uv1": arrays[Mesh.ARRAY_TEX_UV2],
	}
	if part.colors != Finish.VertexColors.UNUSED and arrays[Mesh.ARRAY_COLOR]:
		var colors: PackedColorArray = arrays[Mesh.ARRAY_COLOR]
		if part.colors == Finish.VertexColors.SRGB:
			for i in colors.size():
				colors[i] = colors[i].srgb_to_linear()
		geometry.colors = colors
	return geometry


func _add_rig(geometry: Dictionary, part: Dictionary) -> void:
	var arrays: Array = part.arrays
	if arrays[Mesh.ARRAY_BONES] and arrays[Mesh.ARRAY_WEIGHTS]:
		geometry.joints = arrays[Mesh.ARRAY_BONES]
		geometry.weights = arrays[Mesh.ARRAY_WEIGHTS]
		joint_count = maxi(joint_count, Array(geometry.joints).max() + 1)
	var positions: PackedVector3Array = geometry.positions
	geometry.morph_targets = []
	for shape: Array in part.shapes:
		var offsets: PackedVector3Array = shape[Mesh.ARRAY_VERTEX]
		if not _has_relative_morphs:
			for i in offsets.size():
				offsets[i] -= positions[i]
		geometry.morph_targets.append(offsets)
	morph_count = maxi(morph_count, part.shapes.size())
