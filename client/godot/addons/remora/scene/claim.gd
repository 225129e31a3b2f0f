@tool
extends RefCounted
## The right to keep a project's scene in a world, which one sender has at a time.
##
## The claim is an empty, transient node, so it ends a few seconds after its client has gone. The
## copy of the scene lasts, and lies under one root. A new copy stays hidden until it is complete,
## and then replaces the old one in one edit, so that light which has not changed is kept.

signal won
signal lost
## An earlier copy's mesh, material or texture is no longer needed.
signal outlived(kind: String, id: int)
signal problem(text: String)

enum Phase { WAITING, CLAIMING, BUILDING, SHOWING, HOLDING, REFUSED }

const Context := preload("context.gd")

const _CLAIM_PREFIX := "Godot sender "
const _ROOT_PREFIX := "Godot scene of "
## How often the world's scene is read. Larger delays a takeover, and smaller takes time in a large
## scene that moves.
const _LOOK_EVERY_MS := 500

## The node that the present copy lies under.
var root_id := 0
## The world is another's at present, or the server has refused the claim.
var is_denied := false
var is_copy_shown: bool:
	get:
		return _phase == Phase.SHOWING or _phase == Phase.HOLDING

var _client: RemoraClient
var _root_name: String
## The names of all claims from this project on this machine begin so.
var _seat: String
## Among the names of one seat, the greater takes over: a game from the editor, else the newer.
var _name: String
var _phase := Phase.WAITING
var _epoch := 0
var _id := 0
var _ticket := 0
## The first revision that has the claim.
var _revision := 0
var _next_look_ms := 0
## By kind, the ids of what earlier copies have left. Each kind comes before those that it uses.
var _leftovers: Dictionary[String, Array] = {}


func _init(client: RemoraClient) -> void:
	var project: String = ProjectSettings.get_setting("application/config/name")
	_client = client
	_root_name = _ROOT_PREFIX + project.left(Context.MAX_NAME)
	_seat = _CLAIM_PREFIX + (OS.get_unique_id() + OS.get_user_data_dir()).md5_text().left(12)
	var role := "editor" if Engine.is_editor_hint() else "game"
	_name = "%s %s %.6f" % [_seat, role, Time.get_unix_time_from_system()]


func step(epoch: int) -> void:
	if epoch != _epoch:
		_epoch = epoch
		_id = 0  # A restart has ended the claim.
		give_up()
	if _ticket != 0:
		_take_answer()
	elif _phase == Phase.CLAIMING:
		if _client.scene_revision() >= _revision:
			_confirm()
	elif _phase != Phase.REFUSED and Time.get_ticks_msec() >= _next_look_ms:
		_look()


## An edit that changes nothing. A batch that begins with it fails once the claim has ended.
func fence() -> Dictionary:
	return {"kind": "set_node", "id": _id, "node": {"hidden": false}}


func show_copy() -> void:
	var edits := [fence(), {"kind": "set_node", "id": root_id, "node": {"hidden": false}}]
	_ticket = _client.queue(edits + _leftovers["node"].map(_removal))
	_phase = Phase.SHOWING


func is_finished() -> bool:
	return _phase == Phase.HOLDING


## Ends the claim. Later steps try for a new one.
func give_up() -> void:
	var had_won := _phase == Phase.BUILDING or is_copy_shown
	if _id != 0:
		_client.drop_ticket(_client.queue([_removal(_id)]))
	_client.drop_ticket(_ticket)
	_id = 0
	_ticket = 0
	_phase = Phase.WAITING
	is_denied = false
	if had_won:
		lost.emit()


func _look() -> void:
	if _client.scene_revision() < 0:
		return
	_next_look_ms = Time.get_ticks_msec() + _LOOK_EVERY_MS
	var claims := _client.find("node", _CLAIM_PREFIX)
	if _phase != Phase.WAITING:
		if _id not in claims or root_id not in _roots():
			give_up()
		return
	is_denied = not (_outranks(claims.values()) and _is_ours_or_empty())
	if not is_denied:
		var claim := {"kind": "add_node", "new_name": _name, "transient": true}
		var root := {"kind": "add_node", "new_name": _root_name, "node": {"hidden": true}}
		_ticket = _client.queue([claim, root] + claims.keys().map(_removal))
		_phase = Phase.CLAIMING


func _outranks(names: Array) -> bool:
	for other: String in names:
		if not other.begins_with(_seat):
			problem.emit(
				"Another machine or project sends its scene to this world. This one shows that"
				+ " scene's light, and is sent once the other has left"
			)
			return false
		if other > _name:
			return false
	return true


# What others add to a world that has this project's scene stays beside it.
func _is_ours_or_empty() -> bool:
	if _roots():
		return true
	var strangers := _client.first_mesh_node()
	for stranger: String in strangers.values():
		problem.emit(
			'The scene is not sent, because the world holds another, with the node "%s".' % stranger
			+ " Turn off Send Scene, or use an empty world, as from remora-server --empty"
		)
	return strangers.is_empty()


func _take_answer() -> void:
	var outcome := _client.take_outcome(_ticket)
	if outcome.is_empty():
		return
	_ticket = 0
	if outcome.code != Context.APPLIED:
		give_up()
		if outcome.code not in Context.OVERTAKEN:
			_phase = Phase.REFUSED
			is_denied = true
			problem.emit("The server refuses the scene: " + outcome.error)
	elif _phase == Phase.CLAIMING:
		_id = outcome.ids[0]
		root_id = outcome.ids[1]
		_revision = outcome.revision
	else:
		_phase = Phase.HOLDING
		_leftovers.erase("node")
		for kind in _leftovers:
			for id: int in _leftovers[kind]:
				outlived.emit(kind, id)


# Two senders may have claimed at once. The later sees the earlier, whose id is lower, and yields.
func _confirm() -> void:
	if _client.find("node", _CLAIM_PREFIX).keys().min() != _id:
		give_up()
		return
	_leftovers = {"node": _roots()}
	_leftovers["node"].erase(root_id)
	for kind: String in ["mesh", "material", "texture"]:
		_leftovers[kind] = _client.find(kind, Context.CONTENT_PREFIX).keys()
	_phase = Phase.BUILDING
	won.emit()


func _roots() -> Array:
	var found := _client.find("node", _root_name)
	return found.keys().filter(func(id: int) -> bool: return found[id] == _root_name)


static func _removal(node_id: int) -> Dictionary:
	return {"kind": "remove_node", "id": node_id}
