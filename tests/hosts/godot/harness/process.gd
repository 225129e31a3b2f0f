@tool
extends RefCounted
## One of Remora's programs, or one with an absolute path, running.
## It ends with Godot, also if that crashes.

## What it has printed so far, as of the last [method poll].
var output := ""
## For a server that is ready: HOST:PORT of its gRPC port and of its web port.
var address := ""
var web_address := ""
## The file that gets its standard error.
var log_path: String

var _pid: int
var _stdout: FileAccess


func _init(program: String, arguments: PackedStringArray, log_file: String) -> void:
	log_path = log_file
	var command := PackedStringArray(["-c", 'exec setpriv --pdeathsig KILL "$@" 2>>"$0"', log_path])
	var folder := OS.get_environment("REMORA_BIN")
	command.append(program if program.is_absolute_path() else folder.path_join(program))
	var pipes := OS.execute_with_pipe("sh", command + arguments, false)
	_pid = pipes.pid
	_stdout = pipes.stdio


## Reads what it has printed, and says whether it still runs.
func poll() -> bool:
	var running := _pid != 0 and OS.is_process_running(_pid)
	while _stdout.get_length() > 0:
		output += _stdout.get_buffer(_stdout.get_length()).get_string_from_utf8()
	var ports := RegEx.create_from_string("listening on (\\S+)\\npage on https?://(\\S+)/\\n")
	var found := ports.search(output)
	if found != null:
		address = found.get_string(1)
		web_address = found.get_string(2)
	return running


func exit_code() -> int:
	return OS.get_process_exit_code(_pid)


## Kills it at once.
func stop() -> void:
	if poll():
		OS.kill(_pid)
	_pid = 0
