@tool
extends RefCounted
## How the values that Godot draws with relate to those of its lights and materials.

## Linear. That of Godot's default material.
const DEFAULT_ALBEDO := Color(0.6, 0.6, 0.6)
const _PHYSICAL_UNITS := "rendering/lights_and_shadows/use_physical_light_units"


## Whether lights are in lux and lumens, and a unit of radiance is 1 cd/m².
static func are_physical() -> bool:
	return ProjectSettings.get_setting(_PHYSICAL_UNITS)


## The factor that Godot puts on lights, emission and the sky before it draws them in a viewport.
static func exposure_in(viewport: Viewport) -> float:
	var camera := viewport.get_camera_3d()
	var attributes := camera.attributes if camera else null
	if not attributes:
		attributes = viewport.find_world_3d().camera_attributes
	if not attributes:
		return 1.0
	var exposure := attributes.exposure_multiplier
	var physical := attributes as CameraAttributesPhysical
	if are_physical() and physical:
		var light_needed := physical.exposure_aperture ** 2 * physical.exposure_shutter_speed
		exposure *= physical.exposure_sensitivity / (120.0 * light_needed)
	elif are_physical():
		exposure *= attributes.exposure_sensitivity / 3072007.0  # As at f/16 and 1/100 s.
	return exposure if exposure > 0.0 else 1.0
