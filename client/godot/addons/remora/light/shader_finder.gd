@tool
extends Node
## Finds the shader that Godot has generated for a standard material.
##
## Scripts have one way to it: [method Material.inspect_native_shader_code] sends it to the nodes of
## a group, in a deferred call. This node joins that group while it asks, and the editor's own
## member, which would open a window, leaves it meanwhile.

## Comes once for each material of [method ask], among the deferred calls that follow.
signal found(material: BaseMaterial3D, shader: RID)

const _GROUP := &"_native_shader_source_visualizer"

var _asked: Array[BaseMaterial3D] = []
var _answered := 0


func ask(materials: Array[BaseMaterial3D]) -> void:
	if materials.is_empty() or not is_inside_tree():
		return
	var others := get_tree().get_nodes_in_group(_GROUP)
	for other in others:
		other.remove_from_group(_GROUP)
	add_to_group(_GROUP)
	for material in materials:
		material.inspect_native_shader_code()
	remove_from_group(_GROUP)
	for other in others:
		other.add_to_group(_GROUP)
	_asked.append_array(materials)


func _inspect_shader(shader: RID) -> void:
	var material := _asked[_answered]
	_answered += 1
	if _answered == _asked.size():
		_asked.clear()
		_answered = 0
	found.emit(material, shader)
