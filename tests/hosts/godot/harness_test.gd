@tool
extends "harness/test.gd"
## The instruments of the other tests, on cases whose answer is known.


func test_pixels_are_linear_and_not_clamped() -> void:
	var viewport := add_viewport(Vector2i(8, 8))
	var material := StandardMaterial3D.new()
	material.emission_enabled = true
	material.emission = Color.WHITE
	material.albedo_color = Color.BLACK
	material.metallic_specular = 0
	var wall := MeshInstance3D.new()
	wall.mesh = QuadMesh.new()
	wall.material_override = material
	wall.position.z = -0.5
	viewport.add_child(wall)
	viewport.add_child(Camera3D.new())
	for energy: float in [0.01, 5.0]:
		material.emission_energy_multiplier = energy
		check_near((await draw(viewport)).get_pixel(4, 4).g, energy, energy * 0.005, "A pixel")


func test_probe_reads_the_closed_form() -> void:
	var scene := known_scene("two_rooms")
	if scene == "":
		return
	var server := await serve([scene])
	var light := await probe(server.address, [Vector3(-2, 0, 0)], [Vector3.UP])
	check_near(light[0].y, 200 * PI, 200 * PI * 0.03, "The bright room's irradiance")
