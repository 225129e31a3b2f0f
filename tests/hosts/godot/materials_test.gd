@tool
extends "harness/test.gd"
## What RemoraGI does with materials and with the nodes that draw them, in a bake of two_rooms.

const Rooms := preload("light/rooms.gd")
const Samples := preload("light/samples.gd")

const SIZE := Vector2i(64, 64)
## The cameras look at the wall at z = -2.
const IN_BRIGHT := Vector3(-2, 1.5, 0)
const IN_DARK := Vector3(3, 1.5, 0)
## A matte grey in the bright room.
const LIT := Rooms.ALBEDO * Rooms.BRIGHT_LUX / PI / Rooms.NITS_PER_UNIT

var _viewport: SubViewport
var _rooms: Rooms
var _problems: Array[String] = []


func test_nodes_of_each_kind_are_lit_when_added() -> void:
	if not await _add_rooms(IN_BRIGHT):
		return
	var nodes := Samples.nodes()
	for i in nodes.size():
		_place(nodes.values()[i], Vector3(i % 3 - 1, floori(i / 3.0) - 1, -3) * 0.5)
	await _rooms.settle(self)
	var image := await draw(_viewport)
	save_picture(image, "kinds_of_nodes", 0.2)
	for kind: String in nodes:
		var pixel := _rooms.camera.unproject_position(nodes[kind].global_position)
		check_near(image.get_pixelv(pixel).g, LIT, 0.3 * LIT, "The " + kind)
	check_equal(_problems, [], "The list of problems")


func test_materials_keep_their_look_under_direct_light() -> void:
	if not await _add_rooms(IN_DARK):
		return
	_rooms.gi.enabled = false
	_place(OmniLight3D.new(), Vector3(0.3, 0.4, -0.5))
	var materials := Samples.rich_materials()
	for i in materials.size():
		_place(Samples.quad(materials[i], 0.7), Vector3(0.8 * i - 0.4, 0, -1))
	var saved := materials.map(var_to_str)
	var original := await draw(_viewport)
	save_picture(original, "rich_materials")

	# The room gets no light from Remora, so any of Godot's ambient light would show.
	_rooms.environment.ambient_light_color = Color.WHITE
	check(_difference(await draw(_viewport), original) > 0.1, "Godot's ambient light shows")
	_rooms.gi.enabled = true
	await _rooms.settle(self)
	var difference := _difference(await draw(_viewport), original)
	print("  lit materials differ by %.4f%%" % (100 * difference))
	check_near(difference, 0.0, 0.001, "The lit materials' difference")
	check_equal(materials.map(var_to_str), saved, "What is saved of the materials")


func test_changes_are_followed() -> void:
	if not await _add_rooms(IN_BRIGHT):
		return
	var material := Samples.matte()
	var node := Samples.quad(material)
	_place(node, Vector3(0, 0, -1))
	await _rooms.settle(self)
	var grey := await _middle_pixel()
	check_near(grey, LIT, 0.3 * LIT, "The grey")
	material.albedo_color = Color.WHITE
	await _expect_middle(2 * grey, "a new colour shows")
	material.disable_ambient_light = true
	await _expect_middle(0.0, "a material takes no ambient light")
	material.disable_ambient_light = false
	await _expect_middle(2 * grey, "it takes that again")
	node.material_override = Samples.matte()
	await _expect_middle(grey, "a new material is lit")

	for i in 1000:
		_rooms.add_child(MeshInstance3D.new())
	await _rooms.settle(self)
	node.material_override = Samples.matte()
	_rooms.gi.notice(node)
	await get_tree().process_frame
	check_near(await _middle_pixel(), grey, 0.005 * LIT, "A noticed node among many")


func test_a_noticed_material_is_lit_again() -> void:
	if not await _add_rooms(IN_BRIGHT):
		return
	var material := Samples.matte()
	var node := Samples.quad(material)
	_place(node, Vector3(0, 0, -1))
	_place(Samples.quad(Samples.matte()), Vector3(0, 0, 1))  # Keeps Godot's shader for both.
	await _rooms.settle(self)
	var grey := await _middle_pixel()
	# As if it were undone before the material's turn.
	for mode: BaseMaterial3D.CullMode in [BaseMaterial3D.CULL_DISABLED, BaseMaterial3D.CULL_BACK]:
		material.cull_mode = mode
		material.inspect_native_shader_code()  # Godot puts its own shader back now.
	_rooms.gi.notice(node)
	await _rooms.settle(self)
	check_near(await _middle_pixel(), grey, 0.005 * LIT, "The material")


func test_an_internal_child_is_lit_from_the_start() -> void:
	if not await _add_rooms(IN_BRIGHT):
		return
	var node := Samples.quad(Samples.matte())
	node.position.z = -1
	_rooms.camera.add_child(node, false, INTERNAL_MODE_BACK)
	_rooms.gi.table_slots *= 2  # Starts anew.
	await _rooms.settle(self)
	check_near(await _middle_pixel(), LIT, 0.3 * LIT, "The child")


func test_what_moves_reads_air_cells() -> void:
	if not await _add_rooms(IN_DARK, Rooms.OPENED):
		return
	var node := Samples.quad(null, 3.0)
	_place(node, Vector3(0, 0, -1.995))
	var on_surface := await _draw_with(node, Samples.own_material(false))
	var in_air := await _draw_with(node, Samples.own_material(true))
	check(_difference(in_air, on_surface) > 0.01, "The two kinds of cell differ")

	var material := Samples.matte()
	check(_difference(await _draw_with(node, material), on_surface) < 0.001, "A static node")
	node.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
	check(_difference(await _draw_with(node, material), in_air) < 0.001, "A dynamic node")

	var other := Samples.quad(material)
	_place(other, Vector3(0, 0, 1))
	check(_difference(await _draw_with(node, material), in_air) < 0.001, "One that shares")
	node.gi_mode = GeometryInstance3D.GI_MODE_STATIC
	other.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
	check(_difference(await _draw_with(node, material), on_surface) < 0.001, "The other way round")


func test_a_normal_map_turns_the_light() -> void:
	if not await _add_rooms(IN_DARK, Rooms.OPENED):
		return
	var node := Samples.quad(null, 3.0)
	_place(node, Vector3(0, 0, -1.995))
	var own := Samples.own_material(false)
	var level := await _draw_with(node, own)
	own.set_shader_parameter(&"tilt", 0.6 / 0.8)
	var tilted := await _draw_with(node, own)
	check(_difference(tilted, level) > 0.01, "The cells' light depends on the normal")

	var map := Image.create_empty(1, 1, false, Image.FORMAT_RGBAF)
	map.fill(Color(0.5 + 0.5 * 0.6, 0.5, 0.5 + 0.5 * 0.8))
	var mapped := Samples.matte()
	mapped.normal_enabled = true
	mapped.normal_texture = ImageTexture.create_from_image(map)
	check(_difference(await _draw_with(node, mapped), tilted) < 0.001, "The map tilts it as much")


func test_a_mirror_shows_the_probes() -> void:
	if not await _add_rooms(IN_DARK, Rooms.OPENED):
		return
	var mirror := StandardMaterial3D.new()
	mirror.metallic = 1.0
	mirror.roughness = 0.0
	var node := Samples.quad(null, 4.0)
	_place(node, Vector3(0, 0, -1.995))
	await _draw_with(node, mirror)
	check_near(await _middle_pixel(), 0.0, 0.001, "The reflection of Godot's black sky")
	_rooms.gi.reflections = true
	var image := await _draw_with(node, mirror)
	var pixels: Array[Vector2] = []
	var file := FileAccess.create_temp(FileAccess.WRITE, "mirror", "csv")
	file.store_line("x,y,z,nx,ny,nz,dx,dy,dz,roughness")
	for i in 25:
		pixels.append(Vector2(i % 5, floori(i / 5.0)) * 10 + Vector2(12.5, 12.5))
		var p := _rooms.camera.project_position(pixels[-1], 1.995)
		var d := _rooms.camera.project_ray_normal(pixels[-1]).bounce(Vector3.BACK)
		file.store_line("%f,%f,%f,0,0,1,%f,%f,%f,0" % [p.x, p.y, p.z, d.x, d.y, d.z])
	file.flush()
	var flags := ["--reflections", "--points", file.get_path(), "--eye", "3,1.5,0"]
	var table := (await execute("remora", ["probe", _rooms.gi.baked_file] + flags)).split("\n")
	for i in pixels.size():
		var nits := table[i + 1].split_floats(",")[table[0].split(",").find("g")]
		var drawn := image.get_pixelv(pixels[i]).g * Rooms.NITS_PER_UNIT
		check_near(drawn, nits, 0.02 * nits, "The reflection at %s" % pixels[i])


func test_a_foreign_shader_stays_with_one_warning() -> void:
	if not await _add_rooms(IN_BRIGHT):
		return
	var shader := Shader.new()
	shader.resource_name = "Foreign"
	shader.code = "shader_type spatial; void fragment() { EMISSION = vec3(0.25); }"
	for i in 2:
		var material := ShaderMaterial.new()
		material.shader = shader
		_place(Samples.quad(material), Vector3(0, 0, -1 - i))
	await _rooms.settle(self)
	check_near(await _middle_pixel(), 0.25, 0.001, "The shader's own light")
	check(_problems.size() == 1 and "Foreign" in _problems[0], "One warning: %s" % [_problems])


func _add_rooms(eye: Vector3, partition := Vector3.ZERO) -> bool:
	var gltf := known_scene("two_rooms")
	if gltf == "":
		return false
	_viewport = add_viewport(SIZE)
	_rooms = Rooms.new(gltf)
	_rooms.camera.position = eye
	_rooms.environment.ambient_light_color = Color.BLACK
	_rooms.gi.problem.connect(_problems.append)
	_viewport.add_child(_rooms)
	_rooms.partition.position = partition
	return await _rooms.use_bake(self)


func _place(node: Node3D, from_camera: Vector3) -> void:
	node.position = _rooms.camera.position + from_camera
	_rooms.add_child(node)


func _draw_with(node: MeshInstance3D, material: Material) -> Image:
	node.material_override = material
	await _rooms.settle(self)
	return await draw(_viewport)


func _middle_pixel() -> float:
	return (await draw(_viewport)).get_pixelv(SIZE * 0.5).g


func _expect_middle(value: float, what: String) -> void:
	await until(func() -> bool: return absf(await _middle_pixel() - value) < 0.005 * LIT, what)


# The mean difference, over the mean of `reference`.
static func _difference(image: Image, reference: Image) -> float:
	var sums := Vector2.ZERO
	for y in SIZE.y:
		for x in SIZE.x:
			var color := reference.get_pixel(x, y)
			var change := image.get_pixel(x, y) - color
			sums.x += absf(change.r) + absf(change.g) + absf(change.b)
			sums.y += color.r + color.g + color.b
	return sums.x / sums.y
