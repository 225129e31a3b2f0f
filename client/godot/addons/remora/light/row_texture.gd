@tool
extends RefCounted
## One of the mirror's buffers as a texture, since Godot's materials take no storage buffer.
##
## A row of 16 bytes is two texels of four 16-bit integers. That is the widest integer format that
## Godot gives to a material, and a float texture may alter bits that look like a NaN or a denormal.

## In texels. remora.gdshaderinc knows the texture by this width.
const WIDTH := 4096
const ROW_BYTES := 16
## The row before the buffer's first, which is the plug-in's own.
const FRAME_ROW := -1

const _GROUP_SIZE := 64
const _SCATTER := """
#version 450
layout(local_size_x = %d) in;
layout(binding = 0, rgba16ui) uniform restrict writeonly uimage2D image;
layout(binding = 1, std430) restrict readonly buffer Rows { int rows[]; };
layout(binding = 2, std430) restrict readonly buffer Values { uvec4 values[]; };
layout(push_constant, std430) uniform Push { uvec4 count; };

void main() {
	uint i = gl_GlobalInvocationID.x;
	if (i >= count.x) return;
	int texel = 2 * (rows[i] + 1);
	ivec2 at = ivec2(texel %% imageSize(image).x, texel / imageSize(image).x);
	uvec4 low = values[i] & 0xffffu;
	uvec4 high = values[i] >> 16;
	imageStore(image, at, uvec4(low.x, high.x, low.y, high.y));
	imageStore(image, at + ivec2(1, 0), uvec4(low.z, high.z, low.w, high.w));
}
"""

## For materials. It is a small placeholder until the first [method write].
var rid := RenderingServer.texture_2d_placeholder_create()

# These belong to the render thread.
var _device := RenderingServer.get_rendering_device()
var _image: RID
var _shader: RID
var _pipeline: RID
var _buffers: Array[RID] = []
var _uniforms: RID
var _capacity_rows := 0


## Stores [param values] in [param rows] of a buffer of [param size] bytes, which never changes.
func write(size: int, rows: PackedInt32Array, values: PackedByteArray) -> void:
	if not rows.is_empty():
		RenderingServer.call_on_render_thread(_scatter.bind(size, rows, values))


func release() -> void:
	RenderingServer.free_rid(rid)
	# A lambda keeps this object until it has run.
	RenderingServer.call_on_render_thread(func() -> void: _free(_buffers + [_shader, _image]))


func _scatter(size: int, rows: PackedInt32Array, values: PackedByteArray) -> void:
	if not _image.is_valid():
		_create_image(size)
		_create_pipeline()
	if rows.size() > _capacity_rows:
		_create_buffers(nearest_po2(rows.size()))
	var row_bytes := rows.to_byte_array()
	_device.buffer_update(_buffers[0], 0, row_bytes.size(), row_bytes)
	_device.buffer_update(_buffers[1], 0, values.size(), values)
	var count := PackedInt32Array([rows.size(), 0, 0, 0]).to_byte_array()
	var list := _device.compute_list_begin()
	_device.compute_list_bind_compute_pipeline(list, _pipeline)
	_device.compute_list_bind_uniform_set(list, _uniforms, 0)
	_device.compute_list_set_push_constant(list, count, count.size())
	_device.compute_list_dispatch(list, ceili(rows.size() / float(_GROUP_SIZE)), 1, 1)
	_device.compute_list_end()


func _create_image(size: int) -> void:
	var format := RDTextureFormat.new()
	format.format = RenderingDevice.DATA_FORMAT_R16G16B16A16_UINT
	format.width = WIDTH
	format.height = ceili(2.0 * (size + ROW_BYTES) / (ROW_BYTES * WIDTH))
	format.usage_bits = (
		RenderingDevice.TEXTURE_USAGE_SAMPLING_BIT
		| RenderingDevice.TEXTURE_USAGE_STORAGE_BIT
		| RenderingDevice.TEXTURE_USAGE_CAN_COPY_TO_BIT
	)
	_image = _device.texture_create(format, RDTextureView.new())
	_device.texture_clear(_image, Color(0, 0, 0, 0), 0, 1, 0, 1)
	RenderingServer.texture_replace(rid, RenderingServer.texture_rd_create(_image))


func _create_pipeline() -> void:
	var source := RDShaderSource.new()
	source.source_compute = _SCATTER % _GROUP_SIZE
	_shader = _device.shader_create_from_spirv(_device.shader_compile_spirv_from_source(source))
	_pipeline = _device.compute_pipeline_create(_shader)


func _create_buffers(capacity_rows: int) -> void:
	_free(_buffers)
	_capacity_rows = capacity_rows
	_buffers = [
		_device.storage_buffer_create(4 * capacity_rows),
		_device.storage_buffer_create(ROW_BYTES * capacity_rows),
	]
	var uniforms: Array[RDUniform] = [
		_uniform(0, RenderingDevice.UNIFORM_TYPE_IMAGE, _image),
		_uniform(1, RenderingDevice.UNIFORM_TYPE_STORAGE_BUFFER, _buffers[0]),
		_uniform(2, RenderingDevice.UNIFORM_TYPE_STORAGE_BUFFER, _buffers[1]),
	]
	_uniforms = _device.uniform_set_create(uniforms, _shader, 0)


# Godot frees the pipeline and the uniform set with what they depend on.
func _free(resources: Array) -> void:
	for resource: RID in resources:
		if resource.is_valid():
			_device.free_rid(resource)


static func _uniform(binding: int, type: RenderingDevice.UniformType, resource: RID) -> RDUniform:
	var uniform := RDUniform.new()
	uniform.binding = binding
	uniform.uniform_type = type
	uniform.add_id(resource)
	return uniform
