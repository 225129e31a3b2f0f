@tool
extends "harness/test.gd"
## The extension's class RemoraClient.

const FLOOR := {"position": Vector3(-2, 0, 0), "normal": Vector3.UP, "footprint": 1.0}
const QUICK_BAKE: Array[String] = [
	"--backend=cpu", "--cell-size=1", "--cells=131072", "--no-reflections", "--settled-error=0.03"
]


func test_bad_options_name_their_cause() -> void:
	var client := RemoraClient.new()
	var causes: Dictionary[String, Dictionary] = {
		'the key "adress" is unknown': {"adress": "127.0.0.1:1"},
		"address: expected String, but got int": {"address": 7},
		"table_slots: -1 is negative": {"table_slots": -1},
		"res://none.remora does not exist": {"baked_file": "res://none.remora"},
	}
	for cause in causes:
		var error := client.open(causes[cause])
		check(cause in error, '"%s" lacks "%s"' % [error, cause])
	expected_errors = ["update: the client is not open"]
	check_equal(client.update(Vector3.ZERO), {}, "A closed client's update")
	check_equal(client.state().connected, false, "Its connection")


func test_bad_edits_are_errors() -> void:
	var client := RemoraClient.new()
	var server := await serve(["--empty"])
	check_equal(client.open({"address": server.web_address}), "", "The error of opening")
	var pixels := {"width": 2, "height": 2, "data": PackedByteArray([0, 0, 0, 0])}
	var geometry := {
		"positions": PackedVector3Array([Vector3.ZERO, Vector3.UP, Vector3.LEFT]),
		"triangles": PackedInt32Array([0, 1, 2]),
		"normals": PackedVector3Array([Vector3.UP]),
	}
	expected_errors = ["pixels: the data's length", "parts: geometry: an array's length"]
	client.queue([{"kind": "add_texture", "pixels": pixels}])
	client.queue([{"kind": "add_mesh", "parts": [{"geometry": geometry}]}])
	var ticket := client.queue([{"kind": "remove_node", "id": 7}])
	await until(func() -> bool: return client.state().edits_waiting == 0, "the server answers")
	check("7" in client.take_outcome(ticket).error, "The refusal names the node")


func test_a_baked_file_opens_inside_a_pack() -> void:
	var scene := known_scene("two_rooms")
	if scene == "":
		return
	var folder := DirAccess.create_temp("pack")
	var baked := folder.get_current_dir().path_join("rooms.remora")
	var pack := folder.get_current_dir().path_join("rooms.pck")
	await execute("remora-bake", [scene, "--out", baked] + QUICK_BAKE)
	var packer := PCKPacker.new()
	packer.pck_start(pack)
	packer.add_file("res://packed/rooms.remora", baked)
	packer.flush()
	ProjectSettings.load_resource_pack(pack)

	var client := RemoraClient.new()
	if not check_equal(client.open({"baked_file": "res://packed/rooms.remora"}), "", "The error"):
		return
	client.set_views([{"position": Vector3(-2, 1, 0)}])
	await until(func() -> bool: return client.state().settled, "the light has settled")
	check_near(client.lookup(FLOOR).irradiance_lux.y, 200 * PI, 6 * PI, "The floor's light")
	var update := client.update(Vector3.ZERO)
	check(update.cells > 0, "The table has cells")
	check_equal(update.table_bytes.size(), 16 * update.table_rows.size(), "The rows' length")
