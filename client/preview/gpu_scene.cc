#include "client/preview/gpu_scene.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace remora::preview {
namespace {

// The prop's rings of latitude. More cost triangles, and fewer show in its outline.
constexpr uint32_t kRings = 32;
// The prop's albedo. Higher clips in bright light, and lower hides the colour of what lights it.
constexpr float kPropAlbedo = 0.8f;
// The brightest texel of the panorama is stored as this half float. Twice as much overflows, and
// less loses the dark parts of the sky.
constexpr float kPanoramaPeak = 32768;

// No device asks for a coarser alignment of uniform buffers.
struct alignas(256) AlignedMaterial {
  MaterialData data;
};

std::shared_ptr<const Geometry> MakeBall() {
  constexpr uint32_t kColumns = 2 * kRings + 1;
  auto ball = std::make_shared<Geometry>(Geometry{.low = vec3(-1), .high = vec3(1)});
  for (uint32_t ring = 0; ring <= kRings; ++ring) {
    for (uint32_t column = 0; column < kColumns; ++column) {
      const vec2 angles = vec2(column, ring) * std::numbers::pi_v<float> / float{kRings};
      const vec3 point(std::sin(angles.y) * std::cos(angles.x), std::cos(angles.y),
                       std::sin(angles.y) * std::sin(angles.x));
      ball->vertices.push_back({point, point});
      if (ring == 0 || column == 0) continue;
      const uint32_t i = ring * kColumns + column;
      ball->indices.insert(ball->indices.end(),
                           {i, i - 1, i - kColumns, i - 1, i - kColumns - 1, i - kColumns});
    }
  }
  return ball;
}

VkSamplerAddressMode AddressMode(Wrap wrap) {
  if (wrap == Wrap::kClamp) return VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
  return wrap == Wrap::kMirror ? VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT
                               : VK_SAMPLER_ADDRESS_MODE_REPEAT;
}

// Neighbouring slots that hold copies of one primitive.
struct QueuedDraw {
  int phase = 0;  // Opaque, cut-out, glass.
  double order = 0;
  const Instance* instance = nullptr;  // The first.
  uint32_t first_slot = 0;
  uint32_t count = 1;
};

auto PrimitiveOf(const Instance& instance) {
  return std::pair(instance.material, instance.geometry.get());
}

InstanceData DataOf(const Instance& instance, uint32_t object, dvec3 eye_m) {
  dmat4 to_eye = instance.to_world;
  to_eye[3] -= dvec4(eye_m, 0);
  const mat4 rows = transpose(to_eye);
  return {.to_eye_rows = {rows[0], rows[1], rows[2]},
          .object = object,
          .mirrored = determinant(glm::dmat3(to_eye)) < 0 ? 1u : 0u};
}

}  // namespace

GpuScene::GpuScene(const gpu::Gpu& gpu, const SetLayout& material_set)
    : gpu_(gpu), material_set_(material_set), ball_(MakeBall()), geometry_(gpu) {}

absl::Status GpuScene::Set(std::shared_ptr<const RenderScene> scene) {
  std::shared_ptr<const RenderScene> last = std::exchange(scene_, std::move(scene));
  if (!last || last->materials != scene_->materials) REMORA_PREVIEW_TRY(SetMaterials());
  if (!last || last->panorama != scene_->panorama) REMORA_PREVIEW_TRY(SetPanorama());
  last.reset();  // Its geometry need not be kept.
  REMORA_PREVIEW_TRY(SetGeometry());
  return SetInstances();
}

bool GpuScene::has_glass() const { return std::ranges::any_of(materials_, &Material::is_glass); }

bool GpuScene::has_tinted_shadows() const {
  return has_glass() && std::ranges::any_of(scene_->instances, [&](const Instance& instance) {
           return instance.casts_shadow && MayTint(instance, materials_[instance.material]);
         });
}

absl::Status GpuScene::SetGeometry() {
  std::vector used{ball_};
  for (const Instance& instance : scene_->instances) {
    if (instance.geometry != used.back()) used.push_back(instance.geometry);
  }
  return geometry_.Add(used);
}

absl::Status GpuScene::SetInstances() {
  const std::vector<Instance>& instances = scene_->instances;
  const auto primitive = [&](uint32_t i) {
    return std::pair(instances[i].material, geometry_.at(*instances[i].geometry).number);
  };
  // A move leaves the order as it is.
  if (order_.size() != instances.size() || !std::ranges::is_sorted(order_, {}, primitive)) {
    order_.resize(instances.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, primitive);
  }
  eye_m_.reset();
  const size_t bytes = (instances.size() + 1) * sizeof(InstanceData);
  if (instance_data_.bytes() >= bytes) return absl::OkStatus();
  REMORA_GET(instance_data_,
             gpu::Buffer::Create(gpu_.device(), bytes, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                                 gpu::Memory::kUpload));
  return absl::OkStatus();
}

absl::StatusOr<VkDescriptorImageInfo> GpuScene::Use(const Texture& texture, VkFormat format,
                                                    Textures& unused) {
  const TextureKey key{texture.bitmap, format};
  if (auto kept = unused.extract(key)) textures_.insert(std::move(kept));
  if (!textures_.contains(key)) {
    const Bitmap white{{1, 1}, {glm::u8vec4(255)}};
    const Bitmap& bitmap = texture.bitmap ? *texture.bitmap : white;
    const uint32_t limit = gpu_.device().properties.limits.maxImageDimension2D;
    if (static_cast<uint32_t>(std::max(bitmap.size.x, bitmap.size.y)) > limit) {
      return absl::ResourceExhaustedError(
          absl::StrCat("a texture is larger than this GPU's limit of ", limit, " pixels"));
    }
    REMORA_GET(textures_[key], Image::Upload(gpu_, bitmap.size, format,
                                             std::as_bytes(std::span(bitmap.texels)), true));
  }
  Owned<VkSampler>& sampler = samplers_[{texture.wrap_u, texture.wrap_v}];
  if (sampler.get() == VK_NULL_HANDLE) {
    REMORA_GET(sampler, CreateSampler(gpu_, {.wrap_u = AddressMode(texture.wrap_u),
                                             .wrap_v = AddressMode(texture.wrap_v),
                                             .anisotropic = true}));
  }
  return textures_[key].descriptor(sampler.get());
}

absl::Status GpuScene::SetMaterials() {
  materials_ = scene_->materials;
  materials_.push_back({.data = {.base_color = vec4(vec3(kPropAlbedo), 1)}});
  std::vector<AlignedMaterial> data;
  data.reserve(materials_.size());
  for (const Material& material : materials_) data.push_back({material.data});
  REMORA_GET(material_data_,
             gpu_.Upload(std::as_bytes(std::span(data)), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT));

  constexpr std::array kFormats = {VK_FORMAT_R8G8B8A8_SRGB, VK_FORMAT_R8G8B8A8_UNORM,
                                   VK_FORMAT_R8G8B8A8_SRGB, VK_FORMAT_R8G8B8A8_UNORM};
  Textures unused = std::exchange(textures_, {});
  std::vector<std::vector<Binding>> contents(materials_.size());
  for (size_t i = 0; i < materials_.size(); ++i) {
    contents[i].emplace_back(VkDescriptorBufferInfo{
        material_data_.get(), i * sizeof(AlignedMaterial), sizeof(AlignedMaterial)});
    for (size_t map = 0; map < kFormats.size(); ++map) {
      REMORA_GET(contents[i].emplace_back(),
                 Use(materials_[i].textures[map], kFormats[map], unused));
    }
  }
  REMORA_GET(material_sets_, Sets::Create(gpu_, material_set_, contents));
  return absl::OkStatus();
}

absl::Status GpuScene::SetPanorama() {
  const FloatImage white{{1, 1}, {vec4(1)}};
  const FloatImage& image = scene_->panorama ? *scene_->panorama : white;
  float peak = 1e-20f;
  for (const vec4& texel : image.texels) peak = std::max({peak, texel.r, texel.g, texel.b});
  panorama_scale_ = peak / kPanoramaPeak;
  REMORA_GET(panorama_, Image::UploadHalves(gpu_, image.size, image.texels, 1 / panorama_scale_));
  return absl::OkStatus();
}

void GpuScene::Place(dvec3 eye_m, const std::optional<Prop>& prop) {
  const std::span<InstanceData> slots = instance_data_.mapped<InstanceData>();
  if (std::exchange(eye_m_, eye_m) != eye_m) {
    std::ranges::transform(order_, slots.begin(), [&](uint32_t i) {
      return DataOf(scene_->instances[i], kFirstInstance + i, eye_m);
    });
  }
  prop_.reset();
  if (!prop) return;
  Instance ball{.geometry = ball_,
                .material = static_cast<uint32_t>(materials_.size() - 1),
                .to_world = dmat4(prop->radius_m)};
  ball.to_world[3] = dvec4(prop->center_m, 1);
  slots[order_.size()] = DataOf(ball, kPropObject, eye_m);
  prop_ = std::move(ball);
}

void GpuScene::Draw(VkCommandBuffer commands, const MeshPipelines& pipelines,
                    const dmat4& world_to_clip, SeenBy seen_by) const {
  const dvec3 eye_m = eye_m_.value_or(dvec3(0));
  const std::array by_phase = {pipelines.opaque, pipelines.cut_out, pipelines.glass};
  std::vector<QueuedDraw> queue;
  // Near to far spares overdraw, and glass must blend from far to near, a copy at a time.
  const auto add = [&](const Instance& instance, uint32_t slot) {
    if (seen_by == SeenBy::kLight && !instance.casts_shadow) return;
    const Material& material = materials_[instance.material];
    const int phase = material.is_glass() ? 2 : static_cast<int>(material.is_cut_out());
    if (by_phase[phase] == VK_NULL_HANDLE || !MayBeVisible(instance, world_to_clip)) return;
    const dvec4 middle((instance.geometry->low + instance.geometry->high) / 2.0f, 1);
    const double distance_m = length(dvec3(instance.to_world * middle) - eye_m);
    QueuedDraw* last = queue.empty() || phase == 2 ? nullptr : &queue.back();
    if (last != nullptr && last->first_slot + last->count == slot &&
        PrimitiveOf(*last->instance) == PrimitiveOf(instance)) {
      ++last->count;
      last->order = std::min(last->order, distance_m);
    } else {
      queue.push_back({phase, phase == 2 ? -distance_m : distance_m, &instance, slot});
    }
  };
  uint32_t slot = 0;
  for (const uint32_t i : order_) add(scene_->instances[i], slot++);
  if (seen_by == SeenBy::kCamera && prop_) add(*prop_, slot);
  std::ranges::stable_sort(
      queue, {}, [](const QueuedDraw& draw) { return std::pair(draw.phase, draw.order); });

  const mat4 eye_to_clip = RelativeTo(eye_m, world_to_clip);
  vkCmdPushConstants(commands, pipelines.layout, kPushStages, 0, sizeof(eye_to_clip), &eye_to_clip);
  VkPipeline pipeline = VK_NULL_HANDLE;
  VkDescriptorSet bound = VK_NULL_HANDLE;
  const GeometryStore::Batch* batch = nullptr;
  for (const QueuedDraw& draw : queue) {
    const Instance& instance = *draw.instance;
    if (bound != material_sets_[instance.material]) {
      bound = material_sets_[instance.material];
      vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipelines.layout, 1, 1,
                              &bound, 0, nullptr);
    }
    const GeometryStore::Range& range = geometry_.at(*instance.geometry);
    if (batch != range.batch.get()) {
      batch = range.batch.get();
      const std::array buffers = {batch->vertices.get(), instance_data_.get()};
      const std::array<VkDeviceSize, 2> starts{};
      vkCmdBindVertexBuffers(commands, 0, buffers.size(), buffers.data(), starts.data());
      vkCmdBindIndexBuffer(commands, batch->indices.get(), 0, VK_INDEX_TYPE_UINT32);
    }
    const auto draw_with = [&](VkPipeline wanted) {
      if (std::exchange(pipeline, wanted) != wanted) {
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, wanted);
      }
      vkCmdDrawIndexed(commands, static_cast<uint32_t>(instance.geometry->indices.size()),
                       draw.count, range.first_index, range.first_vertex, draw.first_slot);
    };
    if (pipelines.tint != VK_NULL_HANDLE && MayTint(instance, materials_[instance.material])) {
      draw_with(pipelines.tint);
    }
    draw_with(by_phase[draw.phase]);
  }
}

}  // namespace remora::preview
