extends SceneTree
## The linter: Godot's own parser reads every script of the project, with its warnings and untyped
## declarations as errors.

const WARNINGS := "debug/gdscript/warnings/"
const WARN := 1
const FAIL := 2
const MAX_COLUMNS := 100
const TAB := "    "


func _initialize() -> void:
	_make_strict()
	await ProjectSettings.settings_changed
	var paths := _find_scripts("res://")
	var faults := 0
	for path in paths:
		faults += int(not _parses(path)) + _count_bad_lines(path)
	print("Checked %d scripts, and found %d faults." % [paths.size(), faults])
	quit(1 if faults > 0 else 0)


func _make_strict() -> void:
	for property in ProjectSettings.get_property_list():
		var setting: String = property.name
		if setting.begins_with(WARNINGS) and is_same(ProjectSettings.get_setting(setting), WARN):
			ProjectSettings.set_setting(setting, FAIL)
	ProjectSettings.set_setting(WARNINGS + "untyped_declaration", FAIL)
	ProjectSettings.set_setting(WARNINGS + "directory_rules", {})  # By default addons/ is exempt.


func _find_scripts(folder: String) -> PackedStringArray:
	var paths := PackedStringArray()
	for file in DirAccess.get_files_at(folder):
		if file.get_extension() == "gd":
			paths.append(folder.path_join(file))
	for child in DirAccess.get_directories_at(folder):
		paths.append_array(_find_scripts(folder.path_join(child)))
	return paths


func _parses(path: String) -> bool:
	var script: GDScript = load(path)
	return script != null and script.get_instance_base_type() != &""


func _count_bad_lines(path: String) -> int:
	var lines := FileAccess.get_file_as_string(path).split("\n")
	var bad := 0
	for i in lines.size():
		var line := lines[i].replace("\t", TAB)
		if line.length() > MAX_COLUMNS or line.ends_with(" ") or lines[i].begins_with(" "):
			printerr("%s:%d: too long, indented with spaces, or ends in one" % [path, i + 1])
			bad += 1
	return bad
