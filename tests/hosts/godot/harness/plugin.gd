@tool
extends EditorPlugin

const Runner := preload("runner.gd")


func _ready() -> void:
	if not OS.get_cmdline_user_args().is_empty():
		add_child(Runner.new())
