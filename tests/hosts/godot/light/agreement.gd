@tool
extends RefCounted
## Compares the light in a picture of the rooms with what `remora probe` reads.

const Rooms := preload("rooms.gd")
const Test := preload("../harness/test.gd")

const _BOUND := 0.02
## Errors are relative to at least this much light, as the dark room has none.
const _DIMMEST_LUX := 0.001 * Rooms.BRIGHT_LUX
const _LEAST_POINTS := 100

var _test: Test
var _rooms: Rooms
var _camera: Camera3D
var _source: String
var _image: Image
var _summary := ""


func _init(test: Test, rooms: Rooms, camera: Camera3D, source: String) -> void:
	_test = test
	_rooms = rooms
	_camera = camera
	_source = source


## Waits until 99 in 100 points agree within 2%, with a mean irradiance between the bounds. A CPU
## would take minutes to settle, and the two clients agree long before that.
func expect(title: String, least_lux: float, most_lux: float) -> void:
	var survey := _rooms.survey(_camera)
	_test.check(survey.points.size() >= _LEAST_POINTS, title + " has enough points")
	await _test.until(_agrees.bind(survey, least_lux, most_lux), title + " agrees")
	_test.save_picture(_image, title.to_snake_case(), 0.2)
	print("  %s: %s" % [title, _summary])


func _agrees(survey: Rooms.Survey, least_lux: float, most_lux: float) -> bool:
	var eye := _camera.global_position
	var flags := ["--eye", "%f,%f,%f" % [eye.x, eye.y, eye.z], "--timeout", "2"]
	var probed := await _test.probe(_source, survey.points, survey.normals, flags)
	_image = await _test.draw(_camera.get_viewport())
	var drawn := survey.irradiance_in(_image)
	if probed.size() != drawn.size():
		return false
	var errors: Array[float] = []
	var bias := 0.0
	var mean_lux := 0.0
	for i in probed.size():
		var difference := (drawn[i] - probed[i]) / maxf(probed[i].y, _DIMMEST_LUX)
		errors.append(absf(difference[difference.abs().max_axis_index()]))
		bias += difference.y / probed.size()
		mean_lux += drawn[i].y / probed.size()
	errors.sort()
	var quantiles := [0.5, 0.9, 0.99].map(
		func(share: float) -> float: return errors[int(share * errors.size())]
	)
	var percents := (quantiles + [bias]).map(func(share: float) -> float: return 100 * share)
	_summary = "%d points, mean %.2f lux; " % [errors.size(), mean_lux]
	_summary += "median %.3f%%, p90 %.3f%%, p99 %.3f%%, bias %+.3f%%" % percents
	return quantiles[2] <= _BOUND and mean_lux >= least_lux and mean_lux <= most_lux
