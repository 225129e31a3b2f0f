@tool
extends RefCounted
## Turns the saved results of a scene into a table and a sheet of pictures.

const View := preload("view.gd")

const TILE := Vector2i(400, 225)
const GAP := 4
const CREDIT_HEIGHT := 20
const METHODS: Dictionary[String, String] = {
	"path_tracer": "Path tracer", "remora": "Remora", "sdfgi": "SDFGI", "voxel_gi": "VoxelGI"
}

var _views: Array[View]
var _stem: Callable


## [param stem] gives the path of a view's and a method's files, without the extension.
func _init(views: Array[View], stem: Callable) -> void:
	_views = views
	_stem = stem


## Prints a row for each result, and returns their number.
func print_table() -> int:
	var rows := 0
	for view in _views:
		print("%s, %d points" % [view.title, view.points.size()])
		for method in METHODS:
			var file := FileAccess.open(_stem.call(view, method) + ".lux", FileAccess.READ)
			if not file:
				continue
			var lux: PackedVector3Array = file.get_var()
			if lux.size() != view.points.size():
				push_error("The saved result of %s is for other points." % METHODS[method])
			else:
				print("  %-8s %s" % [METHODS[method], _judge(lux, view.true_lux)])
				rows += 1
	return rows


func picture_size() -> Vector2i:
	var tiles := Vector2i(2, 2 * _views.size())
	return tiles * TILE + (tiles - Vector2i.ONE) * GAP + Vector2i(0, CREDIT_HEIGHT)


func lay_out_pictures(credit: String) -> Control:
	var sheet := ColorRect.new()
	sheet.color = Color(0.2, 0.2, 0.2)
	sheet.size = picture_size()
	for row in _views.size():
		var view := _views[row]
		for i in METHODS.size():
			var method: String = METHODS.keys()[i]
			var path: String = _stem.call(view, method) + ".exr"
			var tile := TextureRect.new()
			tile.position = Vector2i(i & 1, 2 * row + (i >> 1)) * (TILE + Vector2i(GAP, GAP))
			if FileAccess.file_exists(path):
				tile.texture = _tone_map(Image.load_from_file(path), view.middle_nits)
			tile.add_child(_label(METHODS[method], 16, Vector2(6, 2)))
			sheet.add_child(tile)
	sheet.add_child(_label(credit, 12, Vector2(6, sheet.size.y - CREDIT_HEIGHT + 2)))
	return sheet


## Where the truth is black, the light is a leak, and is given as a share of the first view's.
func _judge(lux: PackedVector3Array, truth: PackedVector3Array) -> String:
	if _total(truth) == 0:
		var bright := _total(_views[0].true_lux) / _views[0].true_lux.size()
		var leaks := Array(lux).map(func(light: Vector3) -> float: return _sum(light) / bright)
		var mean := _total(lux) / lux.size() / bright
		return "leak %s, mean %.2f" % [_percentiles(leaks, "%.2f"), 100 * mean]
	# Godot's methods have a setting for their energy. This is the best that it could do.
	var best_gain := 1.0
	for step in range(-80, 81):
		var gain := pow(2, step / 20.0)
		if _median(_errors(lux, truth, gain)) < _median(_errors(lux, truth, best_gain)):
			best_gain = gain
	var best := _accuracy(lux, truth, best_gain)
	return "error %s; at %.2f times the energy %s" % [_accuracy(lux, truth, 1), best_gain, best]


## Median / p90 / p99 / bias, in per cent, as docs/performance.md defines them.
static func _accuracy(lux: PackedVector3Array, truth: PackedVector3Array, gain: float) -> String:
	var bias := gain * _total(lux) / _total(truth) - 1
	return "%s / %+.1f" % [_percentiles(_errors(lux, truth, gain), "%.1f"), 100 * bias]


static func _errors(lux: PackedVector3Array, truth: PackedVector3Array, gain: float) -> Array:
	var least := 0.01 * _total(truth) / lux.size()
	var errors := []
	for i in lux.size():
		errors.append(_sum((gain * lux[i] - truth[i]).abs()) / (_sum(truth[i]) + least))
	return errors


static func _median(values: Array) -> float:
	return _quantile(values, 0.5)


static func _percentiles(values: Array, format: String) -> String:
	var texts := PackedStringArray()
	for share: float in [0.5, 0.9, 0.99]:
		texts.append(format % (100 * _quantile(values, share)))
	return " / ".join(texts)


static func _quantile(values: Array, share: float) -> float:
	values.sort()
	return values[int(values.size() * share)]


static func _sum(light: Vector3) -> float:
	return light.dot(Vector3.ONE)


static func _total(lights: PackedVector3Array) -> float:
	var total := 0.0
	for light in lights:
		total += _sum(light)
	return total


## Reinhard's curve, the same for every method.
static func _tone_map(nits: Image, middle_nits: float) -> ImageTexture:
	var shown := Image.create_empty(TILE.x, TILE.y, false, Image.FORMAT_RGB8)
	for y in TILE.y:
		for x in TILE.x:
			var pixel := nits.get_pixel(x, y)
			var color := pixel / (pixel + Color.WHITE * middle_nits)
			shown.set_pixel(x, y, color.linear_to_srgb())
	return ImageTexture.create_from_image(shown)


static func _label(text: String, font_size: int, place: Vector2) -> Label:
	var label := Label.new()
	label.text = text
	label.position = place
	label.label_settings = LabelSettings.new()
	label.label_settings.font_size = font_size
	label.label_settings.outline_size = 5
	label.label_settings.outline_color = Color.BLACK
	return label
