@tool
extends Logger
## Keeps the errors of scripts, shaders and the engine, from any thread. Warnings are not kept.

var _mutex := Mutex.new()
var _errors := PackedStringArray()


func _log_error(
	_function: String,
	_file: String,
	_line: int,
	code: String,
	rationale: String,
	_editor_notify: bool,
	error_type: int,
	_script_backtraces: Array[ScriptBacktrace]
) -> void:
	if error_type != ERROR_TYPE_WARNING:
		_mutex.lock()
		_errors.append((code + " " + rationale).strip_edges())
		_mutex.unlock()


## Returns the errors so far, and forgets them.
func take() -> PackedStringArray:
	_mutex.lock()
	var errors := _errors
	_errors = PackedStringArray()
	_mutex.unlock()
	return errors


## Takes the errors. Each that holds none of the expected texts is a fault, and so is each text that
## no error holds.
func judge(expected: Array[String]) -> PackedStringArray:
	var errors := Array(take())
	var faults := PackedStringArray()
	for error: String in errors:
		if not expected.any(func(text: String) -> bool: return text in error):
			faults.append("Godot reported an error: " + error)
	for text in expected:
		if not errors.any(func(error: String) -> bool: return text in error):
			faults.append("Godot reported no error with: " + text)
	return faults
