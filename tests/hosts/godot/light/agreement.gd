@tool
extends RefCounted
## Compares the light in a picture of the rooms with what `remora probe` reads.

const Rooms := preload("rooms.gd")
const Test := preload("../harness/test.gd")

const _BOUND := 0.02
const _LEAST_POINTS := 100
## Errors are relative to at least this much light, as the dark room has none.
const _DIMMEST_LUX := 0.001 * Rooms.BRIGHT_LUX


## Checks that 99 in 100 points agree within 2%, and returns the mean irradiance that was drawn.
static func check(
	test: Test, title: String, reading: Rooms.Reading, source: String, eye: Vector3
) -> float:
	var flags := ["--eye", "%f,%f,%f" % [eye.x, eye.y, eye.z]]
	var probed := await test.probe(source, reading.points, reading.normals, flags)
	if not test.check(probed.size() >= _LEAST_POINTS, "%s has enough points" % title):
		return NAN
	var errors: Array[float] = []
	var bias := 0.0
	var mean_lux := 0.0
	for i in probed.size():
		var scale := maxf(probed[i].y, _DIMMEST_LUX)
		var difference := reading.lux[i] - probed[i]
		errors.append(absf(difference[difference.abs().max_axis_index()]) / scale)
		bias += difference.y / scale / probed.size()
		mean_lux += reading.lux[i].y / probed.size()
	errors.sort()
	var quantiles := [0.5, 0.9, 0.99].map(
		func(share: float) -> float: return errors[int(share * errors.size())]
	)
	var percents := (quantiles + [bias]).map(func(share: float) -> float: return 100 * share)
	print(
		"  %s: %d points, mean %.2f lux; " % [title, errors.size(), mean_lux],
		"median %.3f%%, p90 %.3f%%, p99 %.3f%%, bias %+.3f%%" % percents
	)
	test.check(quantiles[2] <= _BOUND, "%s is within 2%% of `remora probe`" % title)
	test.check(is_finite(mean_lux), "%s has only finite pixels" % title)
	return mean_lux
