@tool
extends "comparison.gd"


func _init() -> void:
	scene_name = "sponza"
	credit = "Sponza by Marko Dabrovic, Frank Meinl, Morgan McGuire and Matthew Oliver. CC BY 3.0"
	sky_nits = Vector3(4000, 5000, 7000)
	nits_per_unit = 4000
	traced_paths = 256
	views = [
		View.new({
			"title": "Main camera",
			"eye": Vector3(15.464552, 4.387878, 0.452397),
			"target": Vector3(5.693416, 6.364453, -0.333767),
			"fov_deg": 45,
			"middle_nits": 400,
		}),
	]
	sdfgi = {
		"sdfgi_cascades": 4,
		"sdfgi_min_cell_size": 0.1,
		"sdfgi_use_occlusion": true,
		"sdfgi_bounce_feedback": 1.0,
	}
	voxel_subdiv = VoxelGI.SUBDIV_256
	voxel_gi = {"interior": true, "dynamic_range": 4.0}
