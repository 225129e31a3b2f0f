@tool
extends "../thing.gd"
## The light that Godot's environment gives as ambient light: a colour, the sky, or a mix of both.

const Units := preload("../../units.gd")

## The panorama's texels. Larger takes longer to read and to send, and smaller blurs the sky.
const _SIZE := Vector2i(128, 64)
## Reading the sky waits for the GPU, so a sky that keeps changing is read only this often.
const _READ_EVERY_MS := 500

var _viewport: Viewport
## The ambient light is the colour plus the sky times its share, both in cd/m².
var _color := Color.BLACK
var _sky: Sky
var _sky_share := 0.0
var _sky_basis := Basis.IDENTITY

var _planned_frame := 0
var _next_read_ms := 0
## Godot had not drawn the sky yet.
var _is_unread := false
var _material: Material
var _property_names: Array[StringName] = []


func _init(shared: Context, viewport: Viewport) -> void:
	super(shared, "sky", "Sky")
	_viewport = viewport
	patrol_round = &"lights"
	is_heavy = true


func look() -> Array:
	var values := _read_ambient()
	var sky: Sky = values[1]
	if sky:
		if _is_unread and _read_sky(sky):
			_is_unread = false
			seen = []
		values.append_array([context.sun_changes, _properties_of(sky.sky_material)])
	return values


func plan() -> void:
	_color = seen[0]
	_sky = seen[1]
	_sky_share = seen[2]
	_sky_basis = seen[3]
	_planned_frame = Engine.get_process_frames()


# Godot must have drawn the changed sky.
func is_ready() -> bool:
	return (
		not _sky
		or (Engine.get_process_frames() > _planned_frame and Time.get_ticks_msec() >= _next_read_ms)
	)


func compose() -> Array[Dictionary]:
	var values := {"radiance": _color, "panorama": false, "physical": false, "extract_sun": false}
	if _sky:
		_next_read_ms = Time.get_ticks_msec() + _READ_EVERY_MS
		var image := _read_sky(_sky)
		_is_unread = not image
		if image:
			values.merge({"pixels": image, "radiance": Color.WHITE, "panorama": true}, true)
			values.rotation = 0.0
		elif DisplayServer.get_name() == "headless":
			context.warn(label, "is not sent, as Godot draws none without a screen")
	return [{"kind": "set_sky", "sky": values}]


func refine(edits: Array[Dictionary]) -> String:
	var values: Dictionary = edits[0].sky
	if "pixels" in values:
		var data := _resample(values.pixels).get_data()
		values.pixels = {"width": _SIZE.x, "height": _SIZE.y, "data": data}
	return ""


func accept(_edit_ids: PackedInt32Array) -> void:
	pass  # There is nothing to remove later.


# The colour, the sky or null, its share, and its rotation.
func _read_ambient() -> Array:
	var camera := _viewport.get_camera_3d()
	var world := _viewport.find_world_3d()
	var env := camera.environment if camera and camera.environment else world.environment
	if not env:
		env = world.fallback_environment
	# The colours and the sky are as Godot draws them, after the exposure.
	var nits := context.nits_per_unit / Units.exposure_in(_viewport)
	var color := RenderingServer.get_default_clear_color().srgb_to_linear()
	if not env:
		return [color * nits, null, 0.0, Basis.IDENTITY]

	var source := env.ambient_light_source
	var from_background := source == Environment.AMBIENT_SOURCE_BG
	var from_sky := source == Environment.AMBIENT_SOURCE_SKY
	if from_background and env.background_mode == Environment.BG_SKY:
		from_sky = true
	if from_sky or source == Environment.AMBIENT_SOURCE_COLOR:
		color = env.ambient_light_color.srgb_to_linear() * env.ambient_light_energy
	elif from_background and env.background_mode == Environment.BG_COLOR:
		color = env.background_color.srgb_to_linear() * env.background_energy_multiplier
	elif from_background and env.background_mode == Environment.BG_CLEAR_COLOR:
		color *= env.background_energy_multiplier
	else:
		color = Color.BLACK
	var share := env.ambient_light_sky_contribution if from_sky else 0.0
	if share == 0.0 or not env.sky:
		return [color * (1.0 - share) * nits, null, 0.0, Basis.IDENTITY]
	return [
		color * (1.0 - share) * nits,
		env.sky,
		share * nits,
		Basis.from_euler(env.sky_rotation),
		env.background_energy_multiplier,
		env.background_intensity
	]


func _properties_of(material: Material) -> Array:
	if material != _material:
		_material = material
		_property_names.clear()
		for property in material.get_property_list() if material else []:
			if property.usage & PROPERTY_USAGE_STORAGE:
				_property_names.append(property.name)
	return [material] + _property_names.map(material.get) if material else []


# From Godot's panorama to Remora's: see RemoraPanorama.
func _resample(source: Image) -> Image:
	var image := Image.create_empty(_SIZE.x, _SIZE.y, false, Image.FORMAT_RGBF)
	var to_sky := _sky_basis.inverse()
	for y in _SIZE.y:
		var polar := PI * (y + 0.5) / _SIZE.y
		for x in _SIZE.x:
			var azimuth := TAU * ((x + 0.5) / _SIZE.x - 0.5)
			var d := Vector3(sin(azimuth) * sin(polar), cos(polar), -cos(azimuth) * sin(polar))
			d = to_sky * d
			# Godot's texels are taken at their upper left corners.
			var column := posmod(roundi(_SIZE.x * atan2(-d.x, -d.z) / TAU), _SIZE.x)
			var row := _SIZE.y * acos(d.y) / PI
			var above := source.get_pixel(column, mini(floori(row), _SIZE.y - 1))
			var below := source.get_pixel(column, mini(ceili(row), _SIZE.y - 1))
			image.set_pixel(x, y, _color + above.lerp(below, fmod(row, 1.0)) * _sky_share)
	return image


static func _read_sky(sky: Sky) -> Image:
	return RenderingServer.sky_bake_panorama(sky.get_rid(), 1.0, false, _SIZE)
