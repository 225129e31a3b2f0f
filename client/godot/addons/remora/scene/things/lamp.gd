@tool
extends "node_thing.gd"
## A directional, omni or spot light. It always casts shadows, or its bounce would pass walls.

## Godot fades a light by (1 - (d / range)⁴)², and Remora by 1 - (d / range)⁴. With this share of
## the range, the two have the same mean.
const _RANGE_SHARE := 8.0 / 9.0
## A light that does not fall with the square of the distance is matched at this share of its range,
## but no further away than these metres. Its bounce is too bright off nearer surfaces, and too dim
## off farther ones.
const _MATCH_SHARE := 0.4
const _MAX_MATCH_M := 4.0


func _init(shared: Context, original: Node3D) -> void:
	super(shared, "light", original)
	patrol_round = &"lights"


func look() -> Array:
	var light := node as Light3D
	var transform := light.global_transform
	var color := light.light_color.srgb_to_linear()
	if context.has_physical_units:
		color *= light.get_correlated_color().srgb_to_linear()
	var values := {
		"color": color,
		"intensity": light.light_energy * light.light_indirect_energy * context.nits_per_unit,
		"muted": not _shines(),
	}
	if is_in_reach(transform) and transform.basis.z != Vector3.ZERO:
		values.position = transform.origin
		values.direction = -transform.basis.z
	else:
		values.muted = true
	if light is DirectionalLight3D:
		_read_directional(light, values)
		return [values, light.light_energy, light.visible]  # A sky shows it even while muted.
	_read_punctual(light, values)
	return [values]


func plan() -> void:
	var light := node as Light3D
	if light is DirectionalLight3D:
		context.sun_changes += 1
	elif not seen[0].muted and light.get_param(Light3D.PARAM_ATTENUATION) != 2.0:
		context.warn(
			label,
			"bounces only roughly the right light, as does every lamp whose Attenuation is not 2"
		)
	if light.light_negative:
		context.warn(label, "is not sent, nor is any other negative light")
	if light.light_projector:
		context.warn(label, "is sent without its projector, as is every light")
	if light is SpotLight3D and light.spot_angle > 90.0:
		context.warn(label, "is sent with an angle of 90°, as is every wider spot")


func compose() -> Array[Dictionary]:
	var values: Dictionary = look()[0]
	if id != 0:
		return [{"kind": "set_light", "id": id, "light": values}]
	return [{"kind": "add_light", "id": context.root_id, "new_name": label, "light": values}]


func _shines() -> bool:
	var light := node as Light3D
	return (
		light.is_visible_in_tree()
		and light.light_bake_mode != Light3D.BAKE_DISABLED
		and not light.light_negative
		and not (light.editor_only and not Engine.is_editor_hint())
	)


# Without physical units, an energy of 1 makes a white surface that faces the light show 1.
func _read_directional(light: DirectionalLight3D, values: Dictionary) -> void:
	values.kind = "directional"
	values.intensity *= light.light_intensity_lux if context.has_physical_units else PI
	values.angular_diameter = deg_to_rad(light.light_angular_distance)
	if light.sky_mode == DirectionalLight3D.SKY_MODE_SKY_ONLY:
		values.muted = true


func _read_punctual(light: Light3D, values: Dictionary) -> void:
	var spot := light as SpotLight3D
	var reach := light.get_param(Light3D.PARAM_RANGE)
	var matched_m := minf(_MATCH_SHARE * reach, _MAX_MATCH_M)
	values.kind = "spot" if spot else "point"
	values.radius = light.light_size
	if reach > 0.0:
		values.range = _RANGE_SHARE * reach
		values.intensity *= pow(matched_m, 2.0 - light.get_param(Light3D.PARAM_ATTENUATION))
	else:
		values.muted = true
	if context.has_physical_units:
		values.intensity *= light.light_intensity_lumens / (PI if spot else 4.0 * PI)
	else:
		values.intensity *= PI
	if spot:
		_read_cone(spot, values)


# Let t go from 0 on the axis to 1 at the rim, evenly in solid angle. Godot's cone lets through
# 1 - t^(1 / attenuation). Remora's lets through all up to its inner angle, and falls from there as
# a square, whose mean is a third. The inner angle is chosen so that the flux is the same.
static func _read_cone(spot: SpotLight3D, values: Dictionary) -> void:
	var outer := deg_to_rad(clampf(spot.spot_angle, 0.0, 90.0))
	var mean := 1.0 / (1.0 + maxf(spot.spot_angle_attenuation, 0.0))
	var inner_t := maxf((3.0 * mean - 1.0) / 2.0, 0.0)
	values.outer_cone = outer
	values.inner_cone = minf(acos(1.0 - inner_t * (1.0 - cos(outer))), outer)
	values.intensity *= minf(3.0 * mean, 1.0)
