@tool
extends "../thing.gd"
## A texture. It never changes: when the texture does, a new picture takes its place.

## The most texels a side. Larger takes longer to send, and smaller loses fine cut-outs.
const _MAX_SIDE := 512
## The texels a side from which a mean is taken.
const _MEAN_SIDE := 64

var _texture: Texture2D
var _is_mean: bool
var _added: Color


## With [param is_mean] it is one texel of the mean colour, for a mapping that the server lacks.
## A texel t becomes (t + [param added]) / (1 + [param added]), in linear light.
static func of(shared: Context, texture: Texture2D, is_mean: bool, added: Color) -> RefCounted:
	var key := [texture.get_instance_id(), is_mean, added]
	return shared.share(key, func() -> RefCounted: return new(shared, texture, is_mean, added))


func _init(shared: Context, texture: Texture2D, is_mean: bool, added: Color) -> void:
	super(shared, "texture", label_of(texture))
	is_heavy = true
	_texture = texture
	_is_mean = is_mean
	_added = added
	texture.changed.connect(outdate)


func compose() -> Array[Dictionary]:
	var image := _texture.get_image()
	if image and not image.is_empty():
		var new_name := Context.CONTENT_PREFIX + label
		return [{"kind": "add_texture", "new_name": new_name, "pixels": image}]
	if _texture is not NoiseTexture2D:  # That changes once its image is made.
		context.warn(label, "has no image that can be read, so its material is sent without it")
	return []


func refine(edits: Array[Dictionary]) -> String:
	var image: Image = edits[0].pixels.duplicate()  # The texture may still use the original.
	image.clear_mipmaps()
	if image.is_compressed() and image.decompress() != OK:
		edits.clear()
		return "is compressed in a way that Godot can't undo, so its material is sent without it"
	# A filter would mix sRGB values, which darkens, and would fill the holes of a cut-out.
	var side := _MEAN_SIDE if _is_mean else _MAX_SIDE
	var size := image.get_size().mini(side)
	image.resize(size.x, size.y, Image.INTERPOLATE_NEAREST)
	var is_linear := image.get_format() in range(Image.FORMAT_RF, Image.FORMAT_RGBE9995 + 1)
	image.convert(Image.FORMAT_RGBA8)
	if is_linear:
		image.linear_to_srgb()
	if _is_mean:
		image = _mean_of(image)
	if _added != Color.BLACK:
		_add_color(image)
	edits[0].pixels = {
		"width": image.get_width(), "height": image.get_height(), "data": image.get_data()
	}
	return ""


func _add_color(image: Image) -> void:
	var added := Color(_added, 0.0)
	for y in image.get_height():
		for x in image.get_width():
			var sum := image.get_pixel(x, y).srgb_to_linear() + added
			image.set_pixel(x, y, (sum / (Color.WHITE + added)).linear_to_srgb())


static func _mean_of(image: Image) -> Image:
	var sum := Color(0, 0, 0, 0)
	for y in image.get_height():
		for x in image.get_width():
			sum += image.get_pixel(x, y).srgb_to_linear()
	var mean := Image.create_empty(1, 1, false, Image.FORMAT_RGBA8)
	mean.fill((sum / (image.get_width() * image.get_height())).linear_to_srgb())
	return mean
