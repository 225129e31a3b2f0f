@tool
extends "harness/sending.gd"
## The light that the server measures for what was sent, against closed forms and Godot's pixels.


func test_lamps_shine_as_godot_draws_them() -> void:
	await begin()
	var lamps: Array[Light3D] = [DirectionalLight3D.new(), OmniLight3D.new(), SpotLight3D.new()]
	for lamp in lamps:
		lamp.light_color = Color(1, 0.8, 0.5)
		lamp.light_energy = 3
		lamp.rotation.x = -PI / 2
		lamp.set_param(Light3D.PARAM_RANGE, 10)
		lamp.set_param(Light3D.PARAM_ATTENUATION, 2)
		put(lamp, Vector3(0, 2, 0))
		await _expect_godots_direct(lamp)
		lamp.hide()
	check_equal(player.problems, [], "The warnings")

	# With the default attenuation, the two agree at 0.4 of the range.
	await _expect_godots_direct(put(OmniLight3D.new(), Vector3(0, 2, 0)), 0.02)
	check_equal(player.problems.size(), 1, "The count of warnings")


func test_a_spot_keeps_its_flux() -> void:
	await begin()
	var spot: SpotLight3D = put(SpotLight3D.new(), Vector3.UP)
	spot.rotation.x = -PI / 2
	spot.spot_range = 100
	spot.spot_attenuation = 2
	var rings: Array[Vector3] = []
	for i in 200:
		rings.append(Vector3((i + 0.5) / 200, 0, 0))
	for attenuation: float in [0.25, 1.0, 5.0]:
		spot.spot_angle_attenuation = attenuation
		await catch_up([spot])
		var lux := await direct_at(rings)
		var lumens := 0.0
		for i in rings.size():
			lumens += lux[i].y * TAU * rings[i].x / rings.size()
		var expected := PI * NITS * TAU * (1 - cos(PI / 4)) / (1 + attenuation)
		check_near(lumens, expected, 0.005 * expected, "The flux at %s" % attenuation)


func test_lights_follow_their_switches() -> void:
	await begin()
	var sun := put_sun()
	var switches := {
		"light_energy": 0.0,
		"light_indirect_energy": 0.0,
		"light_bake_mode": Light3D.BAKE_DISABLED,
		"sky_mode": DirectionalLight3D.SKY_MODE_SKY_ONLY,
		"light_negative": true,
		"rotation": Vector3(PI / 2, 0, 0),
	}
	for property: String in switches:
		await expect_shadow([], [Vector3.ZERO], "the sun shines")
		var before: Variant = sun.get(property)
		sun.set(property, switches[property])
		await expect_shadow([Vector3.ZERO], [], property + " puts it out")
		sun.set(property, before)
	sun.free()
	await expect_counts({"light": 0}, "it is gone")


func test_physical_units_are_lux_and_lumens() -> void:
	ProjectSettings.set_setting(PHYSICAL_UNITS, true)
	await begin()
	var sun := put_sun()
	sun.light_intensity_lux = 500
	var bulb: OmniLight3D = put(OmniLight3D.new(), Vector3(50, 2, 0))
	bulb.light_intensity_lumens = 8000
	bulb.omni_range = 40
	bulb.omni_attenuation = 2
	await catch_up()
	ProjectSettings.set_setting(PHYSICAL_UNITS, false)
	var lux := await direct_at([Vector3.ZERO, Vector3(50, 0, 0)])
	var tint := sun.get_correlated_color().srgb_to_linear().g * NITS
	check_near(lux[0].y / tint, 500, 0.5, "The sun's lux")
	check_near((lux[1] - lux[0]).y / tint, 8000 / (4 * PI * 2 * 2), 0.5, "The bulb's lux")


# In a closed room that emits L and reflects ρ everywhere, the irradiance is π L / (1 - ρ).
func test_a_room_glows_by_its_material() -> void:
	await begin()
	var material := StandardMaterial3D.new()
	material.albedo_color = Color(0.5, 0.25, 0).linear_to_srgb()
	material.emission_enabled = true
	material.emission = Color(0.5, 0.5, 0.5).linear_to_srgb()
	material.emission_energy_multiplier = 2
	var mesh := BoxMesh.new()
	mesh.size = Vector3(2, 2, 2)
	mesh.flip_faces = true
	var room := put_mesh(mesh, Vector3(0.5, 1.25, 0.5))
	room.set_surface_override_material(0, material)
	var floor_spot := spot_at(Vector3(0.5, 0.25, 0.5))
	var unit := PI * NITS
	await expect_light(floor_spot, unit * Vector3(2, 4.0 / 3, 1), 0.02, "the room glows")

	var half := Color(0.5, 0.5, 0.5).linear_to_srgb()
	material.albedo_texture = texture_of([half])
	material.emission_texture = texture_of([Color.BLUE])
	await expect_light(floor_spot, unit * Vector3(4.0 / 3, 8.0 / 7, 3), 0.02, "a texture is added")

	material.albedo_color = Color.BLACK
	material.emission_operator = BaseMaterial3D.EMISSION_OP_MULTIPLY
	material.emission_texture = texture_of([Color.RED, Color.GREEN])
	material.uv1_triplanar = true
	await expect_light(floor_spot, unit * Vector3(0.5, 0.5, 0), 0.02, "it is a triplanar factor")

	mesh.flip_faces = false
	await expect_light(floor_spot, Vector3.ZERO, 0.02, "its faces shine outwards")


func test_vertex_colors_count_when_the_material_uses_them() -> void:
	await begin()
	environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	environment.ambient_light_color = Color.WHITE
	var ground := SurfaceTool.new()
	ground.begin(Mesh.PRIMITIVE_TRIANGLES)
	ground.set_color(Color(1, 0.5, 0))
	for corner: Vector3 in [Vector3(-1, 0, -1), Vector3(1, 0, -1), Vector3(0, 0, 1)]:
		ground.add_vertex(500 * corner)
	var material := StandardMaterial3D.new()
	ground.set_material(material)
	put_mesh(ground.commit())
	var tile := put_mesh(PlaneMesh.new(), Vector3(0, 20.25, 0))
	tile.rotation.x = PI
	var below := spot_at(tile.position, Vector3.DOWN)
	await expect_light(below, PI * NITS * Vector3.ONE, 0.02, "the ground is white")
	material.vertex_color_use_as_albedo = true
	await expect_light(below, PI * NITS * Vector3(1, 0.5, 0), 0.02, "it has its vertices' colour")


func test_the_sky_lights_as_godot_draws_it() -> void:
	await begin()
	var card := _put_card()
	environment.ambient_light_source = Environment.AMBIENT_SOURCE_BG
	environment.background_mode = Environment.BG_COLOR
	environment.background_color = Color(0.3, 0.5, 0.8)
	environment.background_energy_multiplier = 2
	await _expect_godots_ambient(card, "the background's colour")

	# It is linear in the direction, so its irradiance has a closed form, which Godot's only nears.
	var sky := ShaderMaterial.new()
	sky.shader = Shader.new()
	sky.shader.code = "shader_type sky; uniform float k = 1.0;\n"
	sky.shader.code += "void sky() { COLOR = 0.5 + 0.5 * k * EYEDIR; }"
	environment.sky = Sky.new()
	environment.sky.radiance_size = Sky.RADIANCE_SIZE_64
	environment.sky.sky_material = sky
	environment.background_mode = Environment.BG_SKY
	environment.background_energy_multiplier = 1
	environment.sky_rotation = Vector3(0.5, 1.0, 0.2)
	stage.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	var up := Basis.from_euler(environment.sky_rotation).inverse() * Vector3.UP
	var lux := PI * NITS * (Vector3.ONE / 2 + up / 3)
	await expect_light(spot_at(card.position), lux, 0.02, "the sky is turned")

	sky.set_shader_parameter(&"k", 0.0)
	environment.background_energy_multiplier = 2
	environment.ambient_light_color = Color.RED
	environment.ambient_light_sky_contribution = 0.75
	card.hide()
	var mix := 0.75 * await _drawn_lux() + 0.25 * PI * NITS * Vector3(1, 0, 0)
	stage.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	await expect_light(spot_at(card.position, Vector3.ZERO), mix, 0.02, "it is mixed with a colour")


# A white, matte card at the origin that faces up, and a camera that looks at it.
func _put_card() -> MeshInstance3D:
	var material := StandardMaterial3D.new()
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	material.metallic_specular = 0
	var card := put_mesh(PlaneMesh.new())
	card.material_override = material
	var camera: Camera3D = put(Camera3D.new(), Vector3.UP, card)
	camera.rotation.x = -PI / 2
	camera.fov = 1
	environment.reflected_light_source = Environment.REFLECTION_SOURCE_DISABLED
	return card


func _drawn_lux() -> Vector3:
	var pixel := (await draw(stage)).get_pixel(4, 4)
	return PI * NITS * Vector3(pixel.r, pixel.g, pixel.b)


func _expect_godots_direct(lamp: Light3D, share := 0.01) -> void:
	var card := _put_card()
	var drawn := await _drawn_lux()
	card.free()
	await catch_up()
	var lux := (await direct_at([Vector3.ZERO]))[0]
	check(drawn.y > 1 and lux.distance_to(drawn) < share * drawn.length(), "%s: %s, drawn %s" % [
		lamp.get_class(), lux, drawn
	])


func _expect_godots_ambient(card: Node3D, what: String) -> void:
	await catch_up()
	var drawn := await _drawn_lux()
	stage.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	check(drawn.y > 1, "Godot draws " + what)
	await expect_light(spot_at(card.position), drawn, 0.02, "the server has " + what)
