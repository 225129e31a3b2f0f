@tool
extends RefCounted
## Nodes and materials of many kinds. Each node covers its origin, as seen from +z.

const SIDE_M := 0.4


static func matte() -> StandardMaterial3D:
	var material := StandardMaterial3D.new()
	material.albedo_color = Color(0.5, 0.5, 0.5).linear_to_srgb()
	material.metallic_specular = 0.0
	return material


## Like [method matte], with a shader that includes Remora's.
static func own_material(air: bool) -> ShaderMaterial:
	var material := ShaderMaterial.new()
	material.shader = Shader.new()
	material.shader.code = """
		shader_type spatial;
		#include "res://addons/remora/remora.gdshaderinc"
		uniform bool air;
		uniform float tilt = 0.0;
		void fragment() {
			NORMAL = normalize(NORMAL + tilt * TANGENT);
			ALBEDO = vec3(0.5);
			SPECULAR = 0.0;
			REMORA_LIGHT(NORMAL, air);
		}
	"""
	material.set_shader_parameter(&"air", air)
	return material


static func quad(material: Material, side_m := SIDE_M) -> MeshInstance3D:
	var node := MeshInstance3D.new()
	node.mesh = _mesh(material, side_m)
	return node


## Each has a material of its own.
static func nodes() -> Dictionary[String, Node3D]:
	var override := quad(null)
	override.material_override = matte()
	var surface_override := quad(null)
	surface_override.set_surface_override_material(0, matte())
	var csg := CSGBox3D.new()
	csg.size = Vector3(SIDE_M, SIDE_M, 0.01)
	csg.material = matte()
	return {
		"mesh": quad(matte()),
		"override": override,
		"surface override": surface_override,
		"no material": quad(null),
		"own shader": quad(own_material(false)),
		"CSG": csg,
		"MultiMesh": _multimesh(),
		"GridMap": _grid_map(),
		"skinned mesh": _skeleton(),
	}


## Between them they have most of the features that a standard material can have.
static func rich_materials() -> Array[BaseMaterial3D]:
	var mapped := ORMMaterial3D.new()
	mapped.albedo_texture = _noise(1)
	mapped.orm_texture = _noise(2)
	mapped.ao_enabled = true
	mapped.ao_light_affect = 0.5
	mapped.normal_enabled = true
	mapped.normal_texture = _noise(3)
	mapped.heightmap_enabled = true
	mapped.heightmap_texture = _noise(4)
	mapped.uv1_scale = Vector3(2, 3, 1)
	mapped.uv1_offset = Vector3(0.3, 0.1, 0)
	mapped.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR
	mapped.cull_mode = BaseMaterial3D.CULL_DISABLED
	mapped.clearcoat_enabled = true
	var glass := StandardMaterial3D.new()
	glass.albedo_texture = _noise(5)
	glass.uv1_triplanar = true
	glass.vertex_color_use_as_albedo = true
	glass.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	glass.emission_enabled = true
	glass.emission_texture = _noise(6)
	glass.emission_energy_multiplier = 0.2
	glass.detail_enabled = true
	glass.detail_albedo = _noise(7)
	glass.rim_enabled = true
	glass.billboard_mode = BaseMaterial3D.BILLBOARD_ENABLED
	return [mapped, glass]


static func _mesh(material: Material, side_m := SIDE_M) -> Mesh:
	var mesh := QuadMesh.new()
	mesh.size = Vector2.ONE * side_m
	mesh.material = material
	return mesh


static func _multimesh() -> MultiMeshInstance3D:
	var node := MultiMeshInstance3D.new()
	node.multimesh = MultiMesh.new()
	node.multimesh.transform_format = MultiMesh.TRANSFORM_3D
	node.multimesh.mesh = _mesh(matte())
	node.multimesh.instance_count = 1
	node.multimesh.set_instance_transform(0, Transform3D.IDENTITY)
	return node


static func _grid_map() -> GridMap:
	var node := GridMap.new()
	node.mesh_library = MeshLibrary.new()
	node.mesh_library.create_item(0)
	node.mesh_library.set_item_mesh(0, _mesh(matte()))
	node.cell_size = Vector3.ONE * 0.01
	node.set_cell_item(Vector3i.ZERO, 0)
	return node


static func _skeleton() -> Skeleton3D:
	var arrays := _mesh(matte()).surface_get_arrays(0)
	arrays[Mesh.ARRAY_BONES] = PackedInt32Array(range(16).map(func(_i: int) -> int: return 0))
	arrays[Mesh.ARRAY_WEIGHTS] = PackedFloat32Array(
		range(16).map(func(_i: int) -> float: return 0.25)
	)
	var mesh := ArrayMesh.new()
	mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	mesh.surface_set_material(0, matte())
	var node := MeshInstance3D.new()
	node.mesh = mesh
	node.skeleton = ^".."
	var skeleton := Skeleton3D.new()
	skeleton.add_bone("root")
	skeleton.add_child(node)
	return skeleton


static func _noise(seed_value: int) -> ImageTexture:
	var random := RandomNumberGenerator.new()
	random.seed = seed_value
	var bytes := PackedByteArray(range(256).map(func(_i: int) -> int: return random.randi() % 256))
	var image := Image.create_from_data(8, 8, false, Image.FORMAT_RGBA8, bytes)
	return ImageTexture.create_from_image(image)
