@tool
extends RefCounted
## Gives Remora's light to the materials that are in use.
##
## A standard material stays as it is, and only its twin in the RenderingServer gets another shader.
## So Godot goes on setting its parameters, and it is lit wherever it is drawn. When one of its
## features changes, Godot puts a shader of its own back, and often no signal tells of that.

signal problem(text: String)

const LitShaders := preload("lit_shaders.gd")
const ShaderFinder := preload("shader_finder.gd")

## The standard materials whose shader is checked in a frame. Larger takes time, and smaller leaves
## a changed material to Godot's ambient light for more frames.
const _CHECKS_PER_FRAME := 32
## The most nodes that may choose for themselves between surface cells and air cells, because they
## share a material with nodes of the other kind. Godot has room for 4,096 nodes with instance
## uniforms by default. Larger leaves less of it to the game.
const _MAX_CHOOSING_NODES := 1024


class Use:
	var nodes := 0
	var air_nodes := 0
	## Its part of _choosing_nodes.
	var choosing_nodes := 0
	## Godot's shader that was last dealt with. Invalid while one has to be.
	var original: RID


var _finder: ShaderFinder
var _uniforms: Dictionary[StringName, RID]
var _shaders: LitShaders
var _uses: Dictionary[Material, Use] = {}
var _touched: Dictionary[Material, bool] = {}
var _unchecked: Array[Material] = []
var _choosing_nodes := 0
var _warned: Dictionary[int, bool] = {}


func _init(finder: ShaderFinder, uniforms: Dictionary[StringName, RID], reflections: bool) -> void:
	_finder = finder
	_uniforms = uniforms
	_shaders = LitShaders.new(reflections)
	_finder.found.connect(_on_shader_found)


## Notes that [param change] more nodes draw with [param material], and whether they read air cells.
func count(material: Material, air: bool, change: int) -> void:
	if material not in _uses:
		_adopt(material)
	_uses[material].nodes += change
	_uses[material].air_nodes += change if air else 0
	_touched[material] = true


## Gives a counted material its lit shader anew. A feature that is turned on and off again between
## two checks would go unnoticed without this.
func recheck(material_id: int) -> void:
	var material: Material = instance_from_id(material_id)
	_uses[material].original = RID()
	_touched[material] = true


## Materials have their shaders once this frame's deferred calls have run.
func step() -> void:
	var asked: Array[BaseMaterial3D] = []
	for material: Material in _touched:
		if _uses[material].nodes == 0:
			_drop(material)
		else:
			_choose_cells(material, _uses[material])
		if material is BaseMaterial3D:
			asked.append(material)
	_touched.clear()
	if _unchecked.is_empty():
		_unchecked.assign(_uses.keys())
	for i in mini(_unchecked.size(), _CHECKS_PER_FRAME):
		var material: Material = _unchecked.pop_back()
		if material is BaseMaterial3D and material in _uses:
			asked.append(material)
	_finder.ask(asked)


func _adopt(material: Material) -> void:
	_uses[material] = Use.new()
	for uniform: StringName in _uniforms:
		RenderingServer.material_set_param(material.get_rid(), uniform, _uniforms[uniform])
	if material is BaseMaterial3D:
		material.property_list_changed.connect(recheck.bind(material.get_instance_id()))
	elif material is ShaderMaterial:
		var shader := (material as ShaderMaterial).shader
		if shader and LitShaders.takes_light(shader.code) and not LitShaders.reads_remora(shader):
			_warn(shader, "it does not include remora.gdshaderinc")


func _drop(material: Material) -> void:
	_choosing_nodes -= _uses[material].choosing_nodes
	_uses.erase(material)
	for uniform: StringName in _uniforms:
		RenderingServer.material_set_param(material.get_rid(), uniform, null)
	if material is BaseMaterial3D:
		material.property_list_changed.disconnect(recheck)


func _choose_cells(material: Material, use: Use) -> void:
	if material is not BaseMaterial3D:
		return
	_choosing_nodes -= use.choosing_nodes
	var is_shared := use.air_nodes > 0 and use.air_nodes < use.nodes
	var per_instance := is_shared and _choosing_nodes + use.nodes <= _MAX_CHOOSING_NODES
	if per_instance != (use.choosing_nodes > 0):
		use.original = RID()
	use.choosing_nodes = use.nodes if per_instance else 0
	_choosing_nodes += use.choosing_nodes
	var is_all_air := use.air_nodes == use.nodes
	RenderingServer.material_set_param(material.get_rid(), &"remora_air", is_all_air)


func _on_shader_found(material: BaseMaterial3D, original: RID) -> void:
	var use: Use = _uses.get(material)
	if use == null:
		RenderingServer.material_set_shader(material.get_rid(), original)
		return
	if use.original == original:
		return
	use.original = original
	var code := RenderingServer.shader_get_code(original)
	if not LitShaders.takes_light(code):
		return
	var lit := _shaders.lit_version(code, use.choosing_nodes > 0)
	if lit:
		RenderingServer.material_set_shader(material.get_rid(), lit.get_rid())
	else:
		_warn(material, "Remora's light could not be added to its shader")


func _warn(resource: Resource, reason: String) -> void:
	if resource.get_instance_id() in _warned:
		return
	_warned[resource.get_instance_id()] = true
	var label := resource.resource_path if resource.resource_path else resource.resource_name
	var what := '%s "%s"' % [resource.get_class(), label]
	problem.emit("The %s keeps Godot's ambient light: %s" % [what, reason])
