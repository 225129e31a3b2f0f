@tool
extends "comparison.gd"


func _init() -> void:
	scene_name = "two_rooms"
	credit = "The bright room, at 200 cd/m² all over. Below it the dark one, exposed 20 times more."
	nits_per_unit = 100
	traced_paths = 16
	var partition := Vector3(0, 1.5, 0)
	views = [
		View.new({
			"title": "Bright room",
			"eye": Vector3(-3.5, 1.5, 0.5),
			"target": partition,
			"fov_deg": 70,
			"middle_nits": 400,
		}),
		View.new({
			"title": "Dark room",
			"table": "dark.csv",
			"eye": Vector3(3.5, 1.5, 0.5),
			"target": partition,
			"fov_deg": 70,
			"middle_nits": 20,
		}),
	]
	sdfgi = {
		"sdfgi_cascades": 2,
		"sdfgi_min_cell_size": 0.1,
		"sdfgi_use_occlusion": true,
		"sdfgi_bounce_feedback": 1.0,
	}
	voxel_subdiv = VoxelGI.SUBDIV_256
	voxel_gi = {"interior": true, "dynamic_range": 4.0, "propagation": 0.6}
