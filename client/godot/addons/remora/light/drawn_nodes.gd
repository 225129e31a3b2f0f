@tool
extends RefCounted
## Keeps track of which materials the nodes under a root draw with.
##
## No signal tells that a node was given another material, so the nodes are looked at in turn.

const Materials := preload("materials.gd")
const Units := preload("../units.gd")

## The nodes and materials that are looked at again in a frame. Larger takes time, and smaller
## leaves a material that was never used before to Godot's ambient light for more frames.
const _CHECKS_PER_FRAME := 32


class Look:
	var materials: Array[Material] = []
	## Meshes with a surface that has no material.
	var bare_meshes: Array[Mesh] = []
	var air := false


var _root: Node
var _world: World3D
var _materials: Materials
var _looks: Dictionary[Node3D, Look] = {}
var _new: Dictionary[Node3D, bool] = {}
var _unchecked: Array = []
var _bare_users: Dictionary[Mesh, int] = {}
var _default_material := _make_default_material()


func _init(root: Node, world: World3D, materials: Materials) -> void:
	_root = root
	_world = world
	_materials = materials
	root.get_tree().node_added.connect(notice)
	root.get_tree().node_removed.connect(_on_node_removed)
	_add_branch(root)


func step() -> void:
	for node: Node3D in _new:
		_set_look(node, _look_of(node))
	_new.clear()
	if _unchecked.is_empty():
		_unchecked = _looks.keys()
	var checks := 0
	while checks < _CHECKS_PER_FRAME and not _unchecked.is_empty():
		var entry: Variant = _unchecked.pop_back()
		if is_instance_valid(entry) and entry in _looks:
			var node: Node3D = entry
			_set_look(node, _look_of(node))
			checks += 1 + _looks[node].materials.size()


## Looks at a node and its materials in the next step.
func notice(node: Node) -> void:
	if not (node is GeometryInstance3D or node is GridMap) or not is_instance_valid(_root):
		return
	if (node == _root or _root.is_ancestor_of(node)) and (node as Node3D).get_world_3d() == _world:
		_new[node as Node3D] = true
	if node in _looks:
		for material in _looks[node as Node3D].materials:
			_materials.recheck(material.get_instance_id())


## Lets go of all nodes. Don't step after this.
func release() -> void:
	for node: Node3D in _looks.keys():
		_on_node_removed(node)


func _add_branch(node: Node) -> void:
	notice(node)
	for child in node.get_children(true):
		_add_branch(child)


func _on_node_removed(node: Node) -> void:
	if node is Node3D:
		_new.erase(node)
		if node in _looks:
			_set_look(node as Node3D, Look.new())
			_looks.erase(node)


func _set_look(node: Node3D, look: Look) -> void:
	var old: Look = _looks[node] if node in _looks else Look.new()
	_looks[node] = look
	if look.air != old.air:
		var instance := (node as GeometryInstance3D).get_instance()
		RenderingServer.instance_geometry_set_shader_parameter(instance, &"remora_air", look.air)
	if look.air != old.air or look.materials != old.materials:
		for material in look.materials:
			_materials.count(material, look.air, 1)
		for material in old.materials:
			_materials.count(material, old.air, -1)
	for mesh in look.bare_meshes:
		_count_bare(mesh, 1)
	for mesh in old.bare_meshes:
		_count_bare(mesh, -1)


func _look_of(node: Node3D) -> Look:
	var look := Look.new()
	var geometry := node as GeometryInstance3D
	if geometry:
		look.air = _reads_air(geometry)
		_add_passes(look, geometry.material_overlay)
		if geometry.material_override:
			_add_passes(look, geometry.material_override)
			return look
	var instance := node as MeshInstance3D
	for mesh in _meshes_of(node):
		for surface in mesh.get_surface_count():
			var material := (
				instance.get_active_material(surface)
				if instance
				else mesh.surface_get_material(surface)
			)
			_add_passes(look, material if material else _default_material)
			if not material and mesh not in look.bare_meshes:
				look.bare_meshes.append(mesh)
	return look


# Godot's own default material can't be reached, so bare surfaces get one that looks the same.
func _count_bare(mesh: Mesh, change: int) -> void:
	if mesh not in _bare_users:
		_bare_users[mesh] = 0
		mesh.changed.connect(_clothe.bind(mesh, _default_material.get_rid()))
		_clothe(mesh, _default_material.get_rid())
	_bare_users[mesh] += change
	if _bare_users[mesh] == 0:
		_bare_users.erase(mesh)
		mesh.changed.disconnect(_clothe)
		_clothe(mesh, RID())


func _clothe(mesh: Mesh, material: RID) -> void:
	for surface in mesh.get_surface_count():
		if not mesh.surface_get_material(surface):
			RenderingServer.mesh_surface_set_material(mesh.get_rid(), surface, material)


static func _make_default_material() -> StandardMaterial3D:
	var material := StandardMaterial3D.new()
	material.albedo_color = Units.DEFAULT_ALBEDO.linear_to_srgb()
	material.roughness = 0.8
	material.metallic = 0.2
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	return material


static func _add_passes(look: Look, first: Material) -> void:
	var material := first
	while material:
		if material not in look.materials:
			look.materials.append(material)
		material = material.next_pass


static func _meshes_of(node: Node3D) -> Array[Mesh]:
	var found: Array = []
	if node is MeshInstance3D or node is CPUParticles3D:
		found = [node.get(&"mesh")]
	elif node is MultiMeshInstance3D:
		var multimesh := (node as MultiMeshInstance3D).multimesh
		found = [multimesh.mesh if multimesh else null]
	elif node is CSGShape3D:
		found = (node as CSGShape3D).get_meshes()
	elif node is GPUParticles3D:
		var particles := node as GPUParticles3D
		found = range(particles.draw_passes).map(particles.get_draw_pass_mesh)
	elif node is GridMap and (node as GridMap).mesh_library:
		var library := (node as GridMap).mesh_library
		found = Array(library.get_item_list()).map(library.get_item_mesh)
	var meshes: Array[Mesh] = []
	meshes.assign(found.filter(func(item: Variant) -> bool: return item is Mesh))
	return meshes


# Surface cells are for what stands still in the server's scene.
static func _reads_air(node: GeometryInstance3D) -> bool:
	if node.gi_mode != GeometryInstance3D.GI_MODE_STATIC:
		return true
	if node is GPUParticles3D or node is CPUParticles3D or node is SoftBody3D:
		return true
	var ancestor := node.get_parent()
	while ancestor:
		if ancestor is Skeleton3D or ancestor is RigidBody3D or ancestor is CharacterBody3D:
			return true
		ancestor = ancestor.get_parent()
	return node is MeshInstance3D and (node as MeshInstance3D).get_skin_reference() != null
