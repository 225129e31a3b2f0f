@tool
extends Node
## Draws the nodes under a root with a client's light.
##
## It must outlast that scene by a moment to give the materials their own shaders back. So it lives
## under the tree's root, and frees itself after [method finish].

signal problem(text: String)

const DrawnNodes := preload("drawn_nodes.gd")
const Materials := preload("materials.gd")
const ShaderFinder := preload("shader_finder.gd")
const Table := preload("table.gd")

var _table: Table
var _materials: Materials
var _nodes: DrawnNodes


func _init(client: RemoraClient, nits_per_unit: float, reflections: bool) -> void:
	var finder := ShaderFinder.new()
	add_child(finder)
	_table = Table.new(client, nits_per_unit)
	_materials = Materials.new(finder, _table.uniforms(), reflections)
	_materials.problem.connect(problem.emit)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		_table.release()


func start(root: Node, world: World3D) -> void:
	root.get_tree().root.add_child(self, false, INTERNAL_MODE_BACK)
	_nodes = DrawnNodes.new(root, world, _materials)


## Returns whether all the light that the client holds is drawn.
func step(origin: Vector3) -> bool:
	_table.update(origin)
	_nodes.step()
	_materials.step()
	return _table.up_to_date


func finish() -> void:
	_nodes.release()
	_nodes = null
	_restore.call_deferred()


func _restore() -> void:
	_materials.step()
	queue_free.call_deferred()
