@tool
extends Node
## An open client at work: it sends the scene, follows the cameras and draws the light.
##
## It must outlast its scene by a moment, to give the materials their own shaders back. So it lives
## under the tree's root, and frees itself after [method finish].

## Comes first in each frame's work.
signal stepping
signal stepped(settled: bool)
signal problem(text: String)

const DrawnNodes := preload("drawn_nodes.gd")
const Materials := preload("materials.gd")
const Sender := preload("../scene/sender.gd")
const ShaderFinder := preload("shader_finder.gd")
const Table := preload("table.gd")
const Views := preload("views.gd")

## So that it sees where the game's scripts have put everything in this frame.
const _LAST_PRIORITY := 1 << 30

var cameras: Array[Camera3D] = []
var resolution_scale := 1.0

var _client: RemoraClient
var _sender: Sender
var _views := Views.new()
var _last_views: Array[Dictionary] = []
var _table: Table
var _materials: Materials
var _nodes: DrawnNodes


func _init(client: RemoraClient) -> void:
	_client = client
	process_mode = PROCESS_MODE_ALWAYS
	process_priority = _LAST_PRIORITY


func _process(delta: float) -> void:
	stepping.emit()
	if _sender:
		_sender.step()
	if _table:
		_follow_cameras(delta)
	# Read before the table's update, which then has all the light that this speaks of.
	var settled: bool = _client.state()["settled"] and (not _sender or _sender.is_in_step())
	if _table:
		_table.update(_last_views[0]["position"] if _last_views else Vector3.ZERO)
		_nodes.step()
		_materials.step()
	stepped.emit(settled and (not _table or _table.up_to_date))


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and _table:
		_table.release()


func start_sending(root: Node, nits_per_unit: float) -> void:
	_sender = Sender.new(_client, root, nits_per_unit)
	_sender.problem.connect(problem.emit)


func start_drawing(root: Node, world: World3D, nits_per_unit: float, reflections: bool) -> void:
	var finder := ShaderFinder.new()
	add_child(finder)
	_table = Table.new(_client, nits_per_unit)
	_materials = Materials.new(finder, _table.uniforms(reflections), reflections)
	_materials.problem.connect(problem.emit)
	_nodes = DrawnNodes.new(root, world, _materials)


func notice(node: Node) -> void:
	if _sender:
		_sender.notice(node)
	if _nodes:
		_nodes.notice(node)


## Closes the client.
func finish() -> void:
	set_process(false)
	if _sender:
		_sender.stop()
	_client.close()
	if _nodes:
		_nodes.release()
	_restore_materials.call_deferred()


func _follow_cameras(delta_s: float) -> void:
	var views := _views.follow(cameras, resolution_scale, delta_s)
	if views != _last_views:
		_last_views = views
		_client.set_views(views)


func _restore_materials() -> void:
	if _materials:
		_materials.step()
	queue_free.call_deferred()
