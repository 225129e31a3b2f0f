extends Node3D
## Switches Remora and the motion on and off, and says how the light is doing.

const KEYS := "R: Remora on or off    Space: pause    W A S D Q E: fly    Right mouse button: look"

@onready var _remora: RemoraGI = $RemoraGI
@onready var _motion: AnimationPlayer = $Motion
@onready var _label: Label = $Label


func _process(_delta: float) -> void:
	_label.text = "%s\n%s" % [_describe_light(), KEYS]


func _unhandled_key_input(event: InputEvent) -> void:
	if not event.is_pressed() or event.is_echo():
		return
	match (event as InputEventKey).keycode:
		KEY_R:
			_remora.enabled = not _remora.enabled
		KEY_SPACE when _motion.is_playing():
			_motion.pause()
		KEY_SPACE:
			_motion.play()


func _describe_light() -> String:
	if not _remora.enabled:
		return "Remora is off. This is Godot's ambient light."
	if _remora.error != "":
		return "Remora has no light: " + _remora.error
	return "Remora is on, and has settled." if _remora.settled else "Remora is on."
