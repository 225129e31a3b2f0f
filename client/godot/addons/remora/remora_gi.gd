@tool
@icon("icon.svg")
class_name RemoraGI
extends Node3D
## Lights a scene with global illumination from a Remora server or a baked file.
##
## Standard materials get Remora's irradiance in place of Godot's ambient light, and keep Godot's
## where Remora has none. In a game that holds for what lies under the node's viewport and in its
## [World3D], and in the editor for the edited scene. No node or resource is changed. The node's own
## transform has no effect, and only one RemoraGI works at a time.

## Something went wrong, or can't be shown. The text is also printed as a warning.
signal problem(text: String)
## [member settled] has changed.
signal settled_changed(is_settled: bool)

const Session := preload("light/session.gd")
const Units := preload("units.gd")
const Views := preload("light/views.gd")

const _GROUP := &"_remora_gi"
## The editor waits this long after a change before it connects. Smaller connects to addresses that
## are half typed.
const _TYPING_S := 1.0

## While this is off, the node has no connection and the scene has Godot's own light.
@export var enabled := true:
	set(value):
		enabled = _restarting(enabled, value)
## HOST:PORT of the server's [code]--web[/code] port.
@export_placeholder("HOST:PORT") var address := "":
	set(value):
		address = _restarting(address, value)
## From [code]remora-bake[/code] or [code]remora pull[/code]. With an [member address] too, the
## light starts from the file and the server sends what differs.
@export_file_path("*.remora") var baked_file := "":
	set(value):
		baked_file = _restarting(baked_file, value)
## Sends this scene's meshes, lights and sky to the server, and keeps them in step. Turn it off if
## the server has loaded the scene itself, or if another client sends it.
@export var send_scene := true:
	set(value):
		send_scene = _restarting(send_scene, value)
## The cd/m² that one unit of Godot's light stands for. A directional light of energy 1 gives π
## times as many lux. It matters where the server or the file has lights of its own. In a project
## with physical light units it is always 1.
@export_range(0.001, 100000.0, 0.001, "or_greater", "exp", "suffix:cd/m²")
var nits_per_unit := 1000.0:
	set(value):
		nits_per_unit = _restarting(nits_per_unit, value)
## Takes reflections from Remora's probes, in place of Godot's sky.
@export var reflections := false:
	set(value):
		reflections = _restarting(reflections, value)

@export_group("Views")
## The cameras to fetch light for, as in a split screen: eight at most. With none it is the
## viewport's current camera. The editor uses its own.
@export var cameras: Array[Camera3D] = []
## At 1 a cell spans 1/64 to 1/32 of its distance from the camera, and at 2 half of that.
@export_range(0.0625, 4.0, 0.0625) var resolution_scale := 1.0

@export_group("Server")
## One of the server's worlds.
@export_placeholder("default") var world := "":
	set(value):
		world = _restarting(world, value)
## A file that holds the token, if [member token] is empty. Keep it out of the project. With
## neither, the token is the environment variable REMORA_TOKEN.
@export_global_file var token_file := "":
	set(value):
		token_file = _restarting(token_file, value)
## Connects over TLS, trusting the system's certificates.
@export var tls := false:
	set(value):
		tls = _restarting(tls, value)
## Connects over TLS, trusting these PEM certificates.
@export_file_path("*.pem", "*.crt") var ca_file := "":
	set(value):
		ca_file = _restarting(ca_file, value)
## Connects over TLS, expecting this name in the certificate.
@export var server_name := "":
	set(value):
		server_name = _restarting(server_name, value)

@export_group("Budgets")
## Slots in the table of cells, at 36 bytes of GPU memory each. Rounded up to a power of two.
@export_range(1024, 4194304, 1, "exp") var table_slots := 524288:
	set(value):
		table_slots = _restarting(table_slots, value)
## The most reflection probes, at 33 kB of GPU memory each.
@export_range(16, 4096, 1, "exp") var probe_slots := 256:
	set(value):
		probe_slots = _restarting(probe_slots, value)
## The mean rate at which the server may send.
@export_range(1000, 100000000, 1, "exp", "suffix:B/s") var bytes_per_s := 384000:
	set(value):
		bytes_per_s = _restarting(bytes_per_s, value)

## The token, for a script to set. It is never saved.
var token := "":
	set(value):
		token = _restarting(token, value)
## All the light for the cameras is drawn and final, with every change that was sent. Read only.
var settled := false
## Why there is no light from the server or the file at present, or empty. Read only.
var error := ""
## The open client, or null. It is replaced when a setting changes. Read only.
var client: RemoraClient

var _session: Session
var _restarts := 0


func _enter_tree() -> void:
	add_to_group(_GROUP)
	_restart_soon()


func _exit_tree() -> void:
	remove_from_group(_GROUP)
	_stop()


func _get_configuration_warnings() -> PackedStringArray:
	var warnings := PackedStringArray()
	if address.is_empty() and baked_file.is_empty():
		warnings.append("Set a server's Address or a Baked File.")
	if enabled and not _drawing_obstacle().is_empty():
		warnings.append(_drawing_obstacle())
	var environment := get_world_3d().environment if is_inside_tree() else null
	if enabled and environment and environment.sdfgi_enabled:
		warnings.append("The environment has SDFGI on, which draws over Remora's light.")
	if not error.is_empty():
		warnings.append(error)
	return warnings


## Sends and lights a node's new mesh, material or other setting at once. In a large scene it
## otherwise takes some seconds to be noticed. Moves and changes of visibility need no call.
func notice(node: Node) -> void:
	if _session:
		_session.notice(node)


func _restarting(old: Variant, value: Variant) -> Variant:
	if old != value and is_inside_tree():
		_set_settled(false)
		_restart_soon(_TYPING_S if Engine.is_editor_hint() and value is not bool else 0.0)
	return value


func _restart_soon(delay_s := 0.0) -> void:
	_restarts += 1
	if delay_s > 0.0:
		get_tree().create_timer(delay_s).timeout.connect(_restart.bind(_restarts))
	else:
		_restart.call_deferred(_restarts)


func _restart(number: int) -> void:
	if number != _restarts or not is_inside_tree():
		return
	_stop()
	_restarts = 0
	var has_source := not (address.is_empty() and baked_file.is_empty())
	var is_shown := not Engine.is_editor_hint() or (is_part_of_edited_scene() and _has_screen())
	_set_error(_start() if enabled and has_source and is_shown else "")
	update_configuration_warnings()


# Returns an error, or nothing.
func _start() -> String:
	for other: RemoraGI in get_tree().get_nodes_in_group(_GROUP):
		if other.client:
			return 'Only one RemoraGI works at a time, and "%s" does' % other.name
	if not is_finite(nits_per_unit) or nits_per_unit <= 0.0:
		return "nits_per_unit must be more than zero"
	var options := _client_options()
	if token.is_empty() and not token_file.is_empty():
		options["token"] = FileAccess.get_file_as_string(token_file).strip_edges()
		if options["token"] == "":
			return 'The token file "%s" is empty or can\'t be read' % token_file
	var opened := RemoraClient.new()
	var failure := opened.open(options)
	if failure.is_empty():
		client = opened
		_start_session()
	return failure


func _client_options() -> Dictionary:
	return {
		"address": address.strip_edges(),
		"baked_file": baked_file,
		"world": world,
		"token": token,
		"tls": tls,
		"ca_file": ca_file,
		"server_name": server_name,
		"table_slots": table_slots,
		"probe_slots": probe_slots,
		"bytes_per_s": bytes_per_s,
		"reflections": reflections,
		"skip_scene": not send_scene,
	}


func _start_session() -> void:
	var root: Node = get_tree().edited_scene_root if Engine.is_editor_hint() else get_viewport()
	var nits := 1.0 if Units.are_physical() else nits_per_unit
	_session = Session.new(client)
	_session.problem.connect(_report, CONNECT_DEFERRED)
	_session.stepping.connect(_on_stepping)
	_session.stepped.connect(_on_stepped)
	get_tree().root.add_child(_session, false, INTERNAL_MODE_BACK)
	if send_scene and not address.is_empty():
		_session.start_sending(root, nits)
	if _drawing_obstacle().is_empty():
		_session.start_drawing(root, get_world_3d(), nits, reflections)
	elif _has_screen():
		_report(_drawing_obstacle())


func _stop() -> void:
	if not client:
		return
	if is_instance_valid(_session):
		_session.finish()
	_session = null
	client = null
	_set_settled(false)
	for other: RemoraGI in get_tree().get_nodes_in_group(_GROUP):
		if other != self:
			other._restart_soon()


func _on_stepping() -> void:
	_session.resolution_scale = resolution_scale
	if Engine.is_editor_hint():
		_session.cameras = Views.editor_cameras()
	elif cameras.is_empty():
		_session.cameras = [get_viewport().get_camera_3d()]
	else:
		_session.cameras = cameras


func _on_stepped(is_settled: bool) -> void:
	var status := client.status()
	_set_settled(is_settled and _restarts == 0)
	_set_error(status)


func _set_settled(value: bool) -> void:
	if value != settled:
		settled = value
		settled_changed.emit(settled)


func _set_error(text: String) -> void:
	if text != error:
		error = text
		update_configuration_warnings()
		if not text.is_empty():
			_report(text)


func _report(text: String) -> void:
	push_warning("RemoraGI: " + text)
	problem.emit(text)


static func _has_screen() -> bool:
	return DisplayServer.get_name() != "headless"


static func _drawing_obstacle() -> String:
	if RenderingServer.get_rendering_device():
		return ""
	return "Remora's light needs the Forward+ or the Mobile renderer, and not Compatibility"
