@tool
extends RefCounted
## A client's cells and reflection probes on the GPU, where remora.gdshaderinc reads them.

const RowTexture := preload("row_texture.gd")

## No change is left waiting.
var up_to_date := false

var _client: RemoraClient
var _nits_per_unit: float
var _cells := RowTexture.new()
var _probes := RowTexture.new()
var _frame_row := PackedByteArray()
var _awaits_drawing := false


func _init(client: RemoraClient, nits_per_unit: float) -> void:
	_client = client
	_nits_per_unit = nits_per_unit
	RenderingServer.frame_pre_draw.connect(_on_frame_pre_draw)


## The value of each uniform of remora.gdshaderinc.
func uniforms(reflections: bool) -> Dictionary[StringName, RID]:
	if reflections:
		return {&"remora_table": _cells.rid, &"remora_probes": _probes.rid}
	return {&"remora_table": _cells.rid}


## Copies what has changed. Shaders work relative to [param origin], so it should be near the view.
func update(origin: Vector3) -> void:
	# While a window is minimised, copies would pile up.
	if _awaits_drawing:
		up_to_date = false
		return
	var changes := _client.update(origin)
	up_to_date = changes["up_to_date"]
	var rows: PackedInt32Array = changes["table_rows"]
	var values: PackedByteArray = changes["table_bytes"]
	var frame := PackedFloat32Array([origin.x, origin.y, origin.z, _nits_per_unit]).to_byte_array()
	if frame != _frame_row:
		_frame_row = frame
		rows.append(RowTexture.FRAME_ROW)
		values.append_array(frame)
	var probe_rows: PackedInt32Array = changes["probes_rows"]
	if rows.is_empty() and probe_rows.is_empty():
		return
	var probe_values: PackedByteArray = changes["probes_bytes"]
	var table_size: int = changes["table_size"]
	var probes_size: int = changes["probes_size"]
	_cells.write(table_size, rows, values)
	_probes.write(probes_size, probe_rows, probe_values)
	# The editor draws only after a change that the RenderingServer knows of. Any will do.
	RenderingServer.texture_set_path(_cells.rid, "Remora's table")
	_awaits_drawing = true


func release() -> void:
	_cells.release()
	_probes.release()


func _on_frame_pre_draw() -> void:
	_awaits_drawing = false
