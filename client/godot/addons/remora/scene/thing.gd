@tool
extends RefCounted
## Something of Godot's that has a counterpart on the server, which is removed when this is freed.
##
## The outbox takes it through [method look], [method plan], [method compose], [method refine] and
## [method accept]. Only then is it looked at again, so a thing that keeps changing has one batch
## under way at a time.

## Whatever needs this thing must be sent again.
signal outdated

enum Stage { IDLE, DUE, PLANNED, SENDING }

const Context := preload("context.gd")

var context: Context
## For the server's name of it, and for warnings.
var label: String
## As in the names of edits.
var kind: String
## The server's ids. It is empty until the server has the thing, and stays so if that fails.
var ids := PackedInt32Array()
var id: int:
	get:
		return ids[0] if ids else 0
var stage := Stage.IDLE
## What [method look] last gave.
var seen := []
## The things that must be sent first, and those that the server's counterpart uses now.
var needs: Array[RefCounted] = []
var used: Array[RefCounted] = []
## Things with one round of the patrol delay only each other. With none it is not patrolled.
var patrol_round := &""
## It has a [method refine].
var is_heavy := false
## It has been through all stages once.
var is_tried := false
## Its original has changed, and a new thing takes its place.
var is_outdated := false
## Its original is gone.
var is_dropped := false


func _init(shared: Context, thing_kind: String, thing_label: String) -> void:
	context = shared
	kind = thing_kind
	label = thing_label.left(Context.MAX_NAME)
	context.recruits.append(self)
	wake()


# Members are freed after this, so a removal comes before those of the things that it used.
func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		for own_id in ids:
			context.remove(kind, own_id)


## Has it looked at soon.
func wake() -> void:
	if stage == Stage.IDLE:
		stage = Stage.DUE
		context.due.append(self)


## Has it sent again, whatever it looks like.
func invalidate() -> void:
	seen = []
	wake()


## For a thing that never changes: has its users ask for a new one.
func outdate() -> void:
	if not is_outdated:
		is_outdated = true
		outdated.emit()


func drop() -> void:
	is_dropped = true


## Reads, as cheaply as it can, values that differ whenever there is something to send.
func look() -> Array:
	return [true]


## Follows a look that differed, and sets [member needs].
func plan() -> void:
	pass


func is_ready() -> bool:
	for need in needs:
		if not need.get(&"is_tried"):
			return false
	return true


## The edits, if any.
func compose() -> Array[Dictionary]:
	return []


## Does the slow part of the edits, on another thread. To send nothing, it clears them and may
## return the cause.
func refine(_edits: Array[Dictionary]) -> String:
	return ""


## Takes the id of each edit, once the server has applied them.
func accept(edit_ids: PackedInt32Array) -> void:
	ids = edit_ids


static func label_of(resource: Resource) -> String:
	for text: String in [resource.resource_name, resource.resource_path]:
		if text:
			return text
	return resource.get_class()
