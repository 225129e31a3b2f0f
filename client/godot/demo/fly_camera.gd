extends Camera3D
## Flies with W, A, S, D, Q and E, and turns while the right mouse button is down.

@export var speed_m_s := 2.5
@export var turn_rad_per_pixel := 0.003


func _process(delta: float) -> void:
	var move := Vector3(_axis(KEY_A, KEY_D), _axis(KEY_Q, KEY_E), _axis(KEY_W, KEY_S))
	position += basis * move.normalized() * speed_m_s * delta


func _unhandled_input(event: InputEvent) -> void:
	var motion := event as InputEventMouseMotion
	if motion and motion.button_mask & MOUSE_BUTTON_MASK_RIGHT:
		var turn := motion.screen_relative * turn_rad_per_pixel
		rotation.y -= turn.x
		rotation.x = clampf(rotation.x - turn.y, -PI / 2, PI / 2)


func _axis(less: Key, more: Key) -> float:
	return float(Input.is_physical_key_pressed(more)) - float(Input.is_physical_key_pressed(less))
