@tool
extends "../thing.gd"
## A material, as far as it bounces, passes or emits light.

enum VertexColors { UNUSED, LINEAR, SRGB }

const Picture := preload("picture.gd")
const Units := preload("../../units.gd")

const _ALPHA_MODES: Dictionary[int, String] = {
	BaseMaterial3D.TRANSPARENCY_DISABLED: "opaque",
	BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR: "mask",
}

## The server always multiplies by a mesh's colours, so a shape needs this.
var vertex_colors := VertexColors.UNUSED

var _material: BaseMaterial3D
var _values := {}
var _albedo: Picture
var _emission: Picture


## [param material] may be null.
static func of(shared: Context, material: Material) -> RefCounted:
	if material and material is not BaseMaterial3D:
		shared.warn(
			label_of(material),
			"bounces light as plain grey, as does every material that is not a standard one"
		)
	var standard := material as BaseMaterial3D
	var key := [standard.get_instance_id() if standard else 0]
	return shared.share(key, func() -> RefCounted: return new(shared, standard))


func _init(shared: Context, material: BaseMaterial3D) -> void:
	super(shared, "material", label_of(material) if material else "Default")
	_material = material
	patrol_round = &"materials" if material else &""


func look() -> Array:
	var m := _material
	if not m:
		return super()
	var values := [
		m.albedo_color, m.albedo_texture, m.transparency, m.alpha_scissor_threshold, m.blend_mode,
		m.cull_mode, m.vertex_color_use_as_albedo, m.vertex_color_is_srgb, m.texture_repeat,
		m.uv1_scale, m.uv1_offset, m.uv1_triplanar
	]
	if m.emission_enabled:
		values.append_array([
			m.emission, m.emission_energy_multiplier, m.emission_intensity, m.emission_operator,
			m.emission_texture, m.emission_on_uv2, m.uv2_scale, m.uv2_offset, m.uv2_triplanar
		])
	return values


func plan() -> void:
	_values = {"base_color": Units.DEFAULT_ALBEDO}  # It also stands in for a shader's.
	_albedo = null
	_emission = null
	if _material:
		_plan_albedo(_material)
		_plan_emission(_material)
		_plan_vertex_colors(_material)


func compose() -> Array[Dictionary]:
	if _material:
		_values.base_color_texture = _use_of(_albedo, false)
		_values.emission_texture = _use_of(_emission, _material.emission_on_uv2)
		if _emission and _emission.id == 0:
			_values.emission = Color.BLACK
	if id != 0:
		return [{"kind": "set_material", "id": id, "material": _values}]
	var edit := {"kind": "add_material", "new_name": Context.CONTENT_PREFIX + label}
	return [edit.merged({"material": _values})]


func _plan_albedo(m: BaseMaterial3D) -> void:
	var color := m.albedo_color.srgb_to_linear().clamp()
	_values = {
		"base_color": color,
		"alpha": color.a,
		"alpha_mode": _ALPHA_MODES.get(m.transparency, "blend"),
		"alpha_cutoff": m.alpha_scissor_threshold,
		"double_sided": m.cull_mode != BaseMaterial3D.CULL_BACK,
	}
	# A glow or a stain is drawn over what lies behind it, and hides none of that.
	if m.blend_mode not in [BaseMaterial3D.BLEND_MODE_MIX, BaseMaterial3D.BLEND_MODE_PREMULT_ALPHA]:
		_values.merge({"alpha": 0.0, "alpha_mode": "blend"}, true)
	if m.albedo_texture:
		_albedo = Picture.of(context, m.albedo_texture, m.uv1_triplanar, Color.BLACK)
		needs.append(_albedo)


func _plan_emission(m: BaseMaterial3D) -> void:
	_values.emission = Color.BLACK
	if not m.emission_enabled:
		return
	var color := m.emission.srgb_to_linear().clamp(Color.BLACK, Color(INF, INF, INF))
	var adds := m.emission_operator == BaseMaterial3D.EMISSION_OP_ADD
	if m.emission_texture:
		var is_triplanar := m.uv2_triplanar if m.emission_on_uv2 else m.uv1_triplanar
		var added := color if adds else Color.BLACK
		_emission = Picture.of(context, m.emission_texture, is_triplanar, added)
		needs.append(_emission)
		if adds:
			color += Color.WHITE
	elif not adds:
		return  # Godot multiplies by a black texture.
	var energy := maxf(m.emission_energy_multiplier, 0.0)
	if context.has_physical_units:
		energy *= m.emission_intensity
	_values.emission = color * energy * context.nits_per_unit


func _plan_vertex_colors(m: BaseMaterial3D) -> void:
	var before := vertex_colors
	vertex_colors = VertexColors.UNUSED
	if m.vertex_color_use_as_albedo:
		vertex_colors = VertexColors.SRGB if m.vertex_color_is_srgb else VertexColors.LINEAR
	if is_tried and vertex_colors != before:
		outdated.emit()


func _use_of(picture: Picture, on_uv2: bool) -> Dictionary:
	if not picture or picture.id == 0:
		return {}
	var scale := _material.uv2_scale if on_uv2 else _material.uv1_scale
	var offset := _material.uv2_offset if on_uv2 else _material.uv1_offset
	return {
		"id": picture.id,
		"uv_set": int(on_uv2),
		"uv_transform":
		Transform2D(Vector2(scale.x, 0), Vector2(0, scale.y), Vector2(offset.x, offset.y)),
		"repeat": _material.texture_repeat,
	}
