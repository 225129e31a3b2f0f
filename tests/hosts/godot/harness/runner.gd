@tool
extends Node
## Runs the tests that the command line names, each in a new instance of its file.

const Test := preload("test.gd")
const ErrorLog := preload("error_log.gd")

var _errors := ErrorLog.new()
var _counts: Dictionary[String, int] = {"PASSED": 0, "FAILED": 0, "SKIPPED": 0}


func _ready() -> void:
	OS.add_logger(_errors)
	await get_tree().process_frame
	if Engine.is_editor_hint():
		while EditorInterface.get_resource_filesystem().is_scanning():
			await get_tree().process_frame
	for argument in OS.get_cmdline_user_args():
		var parts := (argument + ".").split(".")
		await _run_file(parts[0], parts[1])
	OS.remove_logger(_errors)
	print("%d passed, %d failed, %d skipped" % _counts.values())
	get_tree().quit(1 if _counts.FAILED > 0 else 0)


func _run_file(file: String, filter: String) -> void:
	var script: GDScript = load("res://tests/%s_test.gd" % file)
	var methods := PackedStringArray()
	if script != null and script.can_instantiate():
		for method in script.get_script_method_list():
			var method_name: String = method.name
			if method_name.begins_with("test_") and (filter == "" or filter in method_name):
				methods.append(method_name)
	if methods.is_empty():
		_report("FAILED", "%s: no such test, or its file does not load" % file)
	for method in methods:
		await _run_test(script.new(), method, "%s.%s" % [file, method])


func _run_test(test: Test, method: String, title: String) -> void:
	print("RUN ", title)
	_errors.take()
	var start_ms := Time.get_ticks_msec()
	test.name = title.validate_node_name()
	add_child(test)
	test.run(method)
	while not test.finished and Time.get_ticks_msec() - start_ms < test.timeout_s * 1000:
		await get_tree().process_frame
	var faults := test.conclude()
	var skipped := test.skipped
	var expected := test.expected_errors
	test.queue_free()
	await get_tree().process_frame
	await get_tree().process_frame  # What the test's nodes do on leaving counts too.
	faults.append_array(_errors.judge(expected))

	for fault in faults:
		print("  ", fault)
	var seconds := (Time.get_ticks_msec() - start_ms) / 1000.0
	if not faults.is_empty():
		_report("FAILED", "%s (%.1f s)" % [title, seconds])
	elif skipped != "":
		_report("SKIPPED", "%s: %s" % [title, skipped])
	else:
		_report("PASSED", "%s (%.1f s)" % [title, seconds])


func _report(outcome: String, text: String) -> void:
	_counts[outcome] += 1
	print(outcome, " ", text)
