@tool
extends "../thing.gd"
## A thing whose original is a node.

const Watcher := preload("watcher.gd")

## The server takes no place beyond this, in metres.
const _MAX_REACH := 1e9

var node: Node3D

var _watcher: Watcher


func _init(shared: Context, thing_kind: String, original: Node3D) -> void:
	super(shared, thing_kind, original.name)
	node = original
	node.visibility_changed.connect(wake)
	_watcher = Watcher.new(node)
	_watcher.moved.connect(_on_moved)


func drop() -> void:
	super()
	if is_instance_valid(_watcher):
		_watcher.queue_free()


func _on_moved() -> void:
	wake()


## False for a node that physics has lost, say.
static func is_in_reach(transform: Transform3D) -> bool:
	return transform.is_finite() and transform.origin.length() < _MAX_REACH
