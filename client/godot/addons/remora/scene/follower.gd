@tool
extends RefCounted
## Keeps a thing for the sky, and for each node under a root that gives, blocks or bounces light.

const Context := preload("context.gd")
const Csg := preload("things/csg.gd")
const Grid := preload("things/grid.gd")
const Lamp := preload("things/lamp.gd")
const Multi := preload("things/multi.gd")
const Patrol := preload("patrol.gd")
const Single := preload("things/single.gd")
const SkyLight := preload("things/sky_light.gd")
const Thing := preload("thing.gd")

## The selected nodes that the editor looks at in every frame. Larger slows it down.
const _MAX_SELECTED := 16

var _context: Context
var _root: Node
var _sky: SkyLight
var _patrol := Patrol.new()
## Nodes go by their instance ids, as any may be freed between steps.
var _things: Dictionary[int, Thing] = {}
var _unwalked := PackedInt64Array()
var _entered := PackedInt64Array()
var _left := PackedInt64Array()
## Those that the first walk found, until they are sent.
var _first_things: Array[Thing] = []


func _init(context: Context, root: Node) -> void:
	_context = context
	_root = root
	_sky = SkyLight.new(context, root.get_viewport())
	_unwalked.append(root.get_instance_id())
	root.get_tree().node_added.connect(_on_node_added)
	root.get_tree().node_removed.connect(_on_node_removed)


func step(deadline_us: int) -> void:
	for node_id in _left:
		_review(node_id)
	_left.clear()
	while _unwalked or _entered:
		if _unwalked:
			_walk(_pop(_unwalked))
		else:
			_review(_pop(_entered))
		if Time.get_ticks_usec() > deadline_us:
			break
	for thing: Thing in _context.recruits:
		_patrol.add(thing)
	_context.recruits.clear()
	_patrol.step()
	if Engine.is_editor_hint():
		_notice_selection()


func notice(node: Node) -> void:
	if node.get_instance_id() in _things:
		_things[node.get_instance_id()].wake()


func is_idle() -> bool:
	return not (_unwalked or _entered or _left)


## Whether the nodes that were there at the start have been sent, or have failed.
func has_sent_first_nodes() -> bool:
	while _first_things and (_first_things[-1].is_tried or _first_things[-1].is_dropped):
		_first_things.pop_back()
	return _unwalked.is_empty() and _first_things.is_empty()


## Takes the watchers out of the scene. Don't step after this.
func release() -> void:
	for thing: Thing in _things.values():
		thing.drop()


# The inspector changes these. An exported game can't parse the singleton's name.
func _notice_selection() -> void:
	var selection: Object = Engine.get_singleton(&"EditorInterface").get_selection()
	for node: Node in selection.get_selected_nodes().slice(0, _MAX_SELECTED):
		notice(node)


func _on_node_added(node: Node) -> void:
	if node is VisualInstance3D or node is GridMap:
		_entered.append(node.get_instance_id())


func _on_node_removed(node: Node) -> void:
	if node.get_instance_id() in _things:
		_left.append(node.get_instance_id())


func _walk(node_id: int) -> void:
	var node := instance_from_id(node_id) as Node
	if not node:
		return
	_review(node_id)
	if node_id in _things:
		_first_things.append(_things[node_id])
	for child in node.get_children(true):
		_unwalked.append(child.get_instance_id())


# A node that has only moved to another parent keeps its thing.
func _review(node_id: int) -> void:
	var node := instance_from_id(node_id) as Node3D
	if not (node and _belongs(node)):
		if node_id in _things:
			_things[node_id].drop()
			_things.erase(node_id)
	elif node_id in _things:
		_things[node_id].wake()
	else:
		var thing := _make_thing(node)
		if thing:
			_things[node_id] = thing


func _belongs(node: Node3D) -> bool:
	return (
		node.is_inside_tree()
		and (node == _root or _root.is_ancestor_of(node))
		and node.get_world_3d() == _root.get_viewport().find_world_3d()
	)


func _make_thing(node: Node3D) -> Thing:
	if node is MeshInstance3D:
		return Single.new(_context, node)
	if node is MultiMeshInstance3D:
		return Multi.new(_context, node)
	if node is CSGShape3D:
		return Csg.new(_context, node)
	if node is GridMap:
		return Grid.new(_context, node)
	if node is DirectionalLight3D or node is OmniLight3D or node is SpotLight3D:
		return Lamp.new(_context, node)
	var geometry := node as GeometryInstance3D
	if node is Light3D or (geometry and geometry.gi_mode != GeometryInstance3D.GI_MODE_DISABLED):
		_context.warn(node.name, "is not sent, nor is any other " + node.get_class())
	return null


static func _pop(node_ids: PackedInt64Array) -> int:
	var last := node_ids[-1]
	node_ids.resize(node_ids.size() - 1)
	return last
