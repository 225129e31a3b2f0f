@tool
extends RefCounted
## Godot's own shaders for standard materials, each with Remora's light added at its end.

const _INCLUDE := preload("../remora.gdshaderinc")
const _FRAGMENT := "void fragment() {"
## The last index, so that it seldom meets that of an overlay's or a next pass's own uniform.
const _INSTANCE_AIR := "instance uniform bool remora_air : instance_index(15);"
const _MATERIAL_AIR := "uniform bool remora_air;"

var _reflections: bool
var _shaders: Dictionary[String, Shader] = {}


func _init(reflections: bool) -> void:
	_reflections = reflections


## Whether a shader with this code is affected by ambient light at all.
static func takes_light(code: String) -> bool:
	var modes := code.get_slice("render_mode", 1).get_slice(";", 0)
	return not ("unshaded" in modes or "ambient_light_disabled" in modes)


## Whether a shader includes remora.gdshaderinc, and compiles.
static func reads_remora(shader: Shader) -> bool:
	return shader.get_shader_uniform_list().any(
		func(uniform: Dictionary) -> bool: return uniform["name"] == "remora_table"
	)


## The lit version of a generated shader's [param code], or null if there can be none. Its uniform
## [code]remora_air[/code] belongs to each instance or to the material.
func lit_version(code: String, air_per_instance: bool) -> Shader:
	var start := code.find(_FRAGMENT)
	if start < 0:
		return null
	var fragment := code.substr(start, code.rfind("}") - start)
	var normal := "REMORA_MAPPED_NORMAL" if "NORMAL_MAP" in fragment else "NORMAL"
	var lines: PackedStringArray = [
		code.left(start),
		"#define REMORA_REFLECTIONS" if _reflections else "",
		'#include "%s"' % _INCLUDE.resource_path,
		_INSTANCE_AIR if air_per_instance else _MATERIAL_AIR,
		fragment,
		"REMORA_LIGHT(%s, remora_air);" % normal,
		"}",
	]
	var lit_code := "\n".join(lines)
	if lit_code not in _shaders:
		var shader := Shader.new()
		shader.code = lit_code
		_shaders[lit_code] = shader if reads_remora(shader) else null
	return _shaders[lit_code]
