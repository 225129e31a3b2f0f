@tool
extends Node3D
## Tells when its parent has moved, as Godot tells that only to a node's own script. It is an
## internal child, so it is not saved, duplicated or listed.

signal moved


func _init(parent: Node3D) -> void:
	set_notify_transform(true)
	parent.add_child(self, false, INTERNAL_MODE_BACK)


func _notification(what: int) -> void:
	if what == NOTIFICATION_TRANSFORM_CHANGED:
		moved.emit()
