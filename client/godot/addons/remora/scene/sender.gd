@tool
extends RefCounted
## Sends the nodes under a root to a world, and keeps them in step. It never waits for the network.
##
## It sends only while it holds the world's [Claim]. Each time that it gets the claim it builds a
## new copy of the scene, which then takes the place of the last one.

## Something can't be sent. Each text comes once.
signal problem(text: String)

const Claim := preload("claim.gd")
const Context := preload("context.gd")
const Follower := preload("follower.gd")
const Outbox := preload("outbox.gd")

## The time that each of a step's two parts may take, beyond its first piece of work. Larger makes
## frames stutter while a large scene is sent, and smaller sends it more slowly.
const _SLICE_US := 2000

var _client: RemoraClient
var _root: Node
var _nits_per_unit: float
var _claim: Claim
var _follower: Follower
var _outbox: Outbox
var _reported: Dictionary[String, bool] = {}
var _untold: Array[String] = []


## The client must be open, and without [code]skip_scene[/code]. One unit of Godot's radiance is
## [param nits_per_unit] cd/m².
func _init(client: RemoraClient, root: Node, nits_per_unit: float) -> void:
	_client = client
	_root = root
	_nits_per_unit = nits_per_unit
	_claim = Claim.new(client)
	_claim.won.connect(_begin_copy)
	_claim.lost.connect(_end_copy)
	_claim.problem.connect(_report)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and _outbox:
		_follower.release()
		_outbox.release()


## Call it once a frame, after the scene's own scripts.
func step() -> void:
	var state := _client.state()
	if _claim and state.connected and is_instance_valid(_root) and _root.is_inside_tree():
		_claim.step(state.epoch)
		if _outbox:
			_step_copy()
	while _untold:  # Only now, as a listener may change the scene or stop the sender.
		problem.emit(_untold.pop_front())


## Whether nothing is left to send: the server has every change that was noticed, or the world is
## another's. The light may still have to settle.
func is_in_step() -> bool:
	if not _outbox:
		return not _claim or _claim.is_denied
	return _claim.is_finished() and _follower.is_idle() and _outbox.is_idle()


## Looks at a node in the next step. Without this, a change of which Godot tells nobody, such as
## another mesh or material, waits for the node's turn. In a large scene that takes seconds.
func notice(node: Node) -> void:
	if _follower:
		_follower.notice(node)


## Ends the sending for good. The world keeps the scene, and another sender may take it over.
func stop() -> void:
	if _claim:
		_claim.give_up()
		_claim = null


func _begin_copy() -> void:
	var context := Context.new(_client, _claim.root_id, _nits_per_unit)
	context.problem.connect(_report)
	_outbox = Outbox.new(context, _claim.fence())
	_follower = Follower.new(context, _root)
	_claim.outlived.connect(context.remove)


func _step_copy() -> void:
	_follower.step(Time.get_ticks_usec() + _SLICE_US)
	if not _outbox.step(Time.get_ticks_usec() + _SLICE_US):
		_claim.give_up()
	elif not _claim.is_copy_shown and _follower.has_sent_first_nodes():
		_claim.show_copy()


func _end_copy() -> void:
	_follower.release()
	_outbox.release()
	_follower = null
	_outbox = null


func _report(text: String, topic := text) -> void:
	if topic not in _reported:
		_reported[topic] = true
		_untold.append(text)
