@tool
extends RefCounted
## What the things of one copy of the scene share.

## Texts of one topic are reported once.
signal problem(text: String, topic: String)

const Units := preload("../units.gd")

## An outcome's codes. The last are those of an edit whose target is gone, or that a restart of the
## server has cut off.
const APPLIED := 0
const INVALID := 3
const OVERTAKEN: Array[int] = [5, 10]
## Marks the meshes, materials and textures of all copies.
const CONTENT_PREFIX := "Godot: "
## In characters. The server takes names of 1,024 bytes, and charges memory for them.
const MAX_NAME := 100

var client: RemoraClient
var root_id: int
var nits_per_unit: float
var has_physical_units := Units.are_physical()
## Counts the changes of directional lights, which a sky may show.
var sun_changes := 0

## The things that have work to do, and those that are new to the patrol.
var due: Array[RefCounted] = []
var recruits: Array[RefCounted] = []
## The instances whose transform or pose has changed.
var moved: Dictionary[RefCounted, bool] = {}
var removals: Array[Dictionary] = []

var _shared: Dictionary[Array, WeakRef] = {}
var _prune_at := 0


func _init(open_client: RemoraClient, root: int, nits: float) -> void:
	client = open_client
	root_id = root
	nits_per_unit = nits


## The thing with this key, which [param make] makes if nothing uses an up-to-date one.
func share(key: Array, make: Callable) -> RefCounted:
	var thing: RefCounted = _shared[key].get_ref() if key in _shared else null
	if thing and not thing.get(&"is_outdated"):
		return thing
	if _shared.size() > _prune_at:
		for old: Array in _shared.keys():
			if not _shared[old].get_ref():
				_shared.erase(old)
		_prune_at = 2 * _shared.size()
	thing = make.call()
	_shared[key] = weakref(thing)
	return thing


func remove(kind: String, id: int) -> void:
	removals.append({"kind": "remove_" + kind, "id": id})


## Of all the things with one cause, only the first is named.
func warn(label: String, cause: String) -> void:
	problem.emit('"%s" %s' % [label, cause], cause)
