#include "client/preview/renderer.h"

#include <algorithm>
#include <iterator>

#include <glm/gtc/type_ptr.hpp>

#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "shaders/ggx.h"

namespace remora::preview {
namespace {

// More take more upload memory, and fewer take more submissions to fill the table.
constexpr uint32_t kCellsPerUpdate = 1 << 16;
// Enough for a client's probes to arrive and fade in. More hold up a frame while they keep
// changing, and with fewer a still picture lacks some.
constexpr uint32_t kUpdatesForProbes = 32;
constexpr int kGroupSide = 8;  // As in the compute shaders.
// Shadows take every third point of the jitter's sequence. With every point they would move in step
// with the pixels, and their edges would not average out.
constexpr uint32_t kShadowJitterStride = 3;
// For each entry of the albedo table. More delay the first picture, and fewer give metals the wrong
// brightness.
constexpr int kTableFacets = 512;

// The R2 sequence, which covers a pixel evenly from its centre on.
glm::dvec2 Jitter(uint32_t sample) {
  return fract(0.5 + glm::dvec2(0.7548776662466927, 0.5698402909980532) * double(sample)) - 0.5;
}

FloatImage MakeAlbedoTable() {
  FloatImage table{ivec2(kAlbedoTableSide)};
  for (int y = 0; y < kAlbedoTableSide; ++y) {
    for (int x = 0; x < kAlbedoTableSide; ++x) {
      const vec2 root = vec2(x, y) / float{kAlbedoTableSide - 1};
      const float roughness = std::max(root.y, kLeastRoughness);
      const float cosine = std::max(root.x * root.x, kLeastCosine);
      table.texels.emplace_back(GgxAlbedo(roughness * roughness, cosine, kTableFacets), 0, 0);
    }
  }
  return table;
}

absl::Status CheckSize(ivec2 size) {
  if (size == clamp(size, 1, kMaxPictureSide)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a picture's sides must be from 1 to ", kMaxPictureSide, " pixels"));
}

template <typename Texel>
absl::StatusOr<Raster<Texel>> ReadImage(const gpu::Gpu& gpu, const Image& image, ivec2 corner,
                                        ivec2 size) {
  Raster<Texel> raster{size};
  raster.texels.resize(static_cast<size_t>(raster.size.x) * raster.size.y);
  REMORA_PREVIEW_TRY(
      image.Download(gpu, corner, size, std::as_writable_bytes(std::span(raster.texels))));
  return raster;
}

}  // namespace

gpu::GpuOptions Renderer::GpuNeeds() { return {.features = {.samplerAnisotropy = VK_TRUE}}; }

Renderer::Renderer(const gpu::Gpu& gpu, const Client& client, Mirror mirror, Passes passes)
    : gpu_(gpu),
      client_(client),
      mirror_(std::move(mirror)),
      passes_(std::move(passes)),
      gpu_scene_(gpu, passes_.material_set) {}

absl::StatusOr<std::unique_ptr<Renderer>> Renderer::Create(const gpu::Gpu& gpu, Client& client) {
  RemoraMirrorOptions options = gpu.mirror_options();
  options.frames_in_flight = 1;
  options.cells_per_update = kCellsPerUpdate;
  Result<Mirror> mirror = Mirror::Create(client, options);
  if (!mirror.ok()) return ToAbsl(mirror.status());
  Passes passes;
  REMORA_GET(passes, Passes::Create(gpu));
  std::unique_ptr<Renderer> renderer(
      new Renderer(gpu, client, *std::move(mirror), std::move(passes)));
  REMORA_PREVIEW_TRY(renderer->CreateFixedResources());
  return renderer;
}

absl::Status Renderer::CreateFixedResources() {
  const FloatImage table = MakeAlbedoTable();
  REMORA_GET(albedo_table_, Image::UploadHalves(gpu_, table.size, table.texels));
  const gpu::Device& device = gpu_.device();
  REMORA_GET(frame_data_,
             gpu::Buffer::Create(device, sizeof(FrameData), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                                 gpu::Memory::kUpload));
  REMORA_GET(tile_data_,
             gpu::Buffer::Create(device, (kMaxCascades + kMaxSharedTiles) * sizeof(TileData),
                                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, gpu::Memory::kUpload));
  REMORA_GET(readings_,
             gpu::Buffer::Create(device, kReadings * sizeof(ReadingData),
                                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, gpu::Memory::kReadback));
  return Hold({ivec2(1), {vec4(0)}}, std::nullopt);
}

absl::Status Renderer::SetScene(std::shared_ptr<const RenderScene> scene) {
  if (gpu_scene_.scene()) ForgetShadowsThatDiffer(*gpu_scene_.scene(), *scene);
  const size_t light_bytes = (scene->lights.size() + 1) * sizeof(LightData);
  REMORA_PREVIEW_TRY(gpu_scene_.Set(std::move(scene)));
  if (gpu_scene_.has_glass()) REMORA_PREVIEW_TRY(passes_.AddGlass(gpu_));
  REMORA_PREVIEW_TRY(FitAtlas());
  if (light_data_.bytes() < light_bytes) {
    REMORA_GET(light_data_,
               gpu::Buffer::Create(gpu_.device(), light_bytes, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                   gpu::Memory::kUpload));
  }
  return BindFrameSet();
}

absl::Status Renderer::FitAtlas() {
  const bool tinted = gpu_scene_.has_tinted_shadows() &&
                      gpu_.device().properties.limits.maxImageDimension2D >= 3 * kAtlasHeight;
  const int bands = tinted ? 3 : 1;
  if (shadow_bands() == bands) return absl::OkStatus();
  drawn_tiles_.clear();
  REMORA_GET(atlas_, Image::Create(
                         gpu_, {kAtlasWidth, bands * kAtlasHeight}, kDepthFormat,
                         VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT));
  REMORA_GET(atlas_framebuffer_,
             passes_.shadow_pass.CreateFramebuffer(gpu_, atlas_.size(), {atlas_.view()}));
  return absl::OkStatus();
}

absl::Status Renderer::BindFrameSet() {
  const std::vector<Binding> bindings = {
      frame_data_.descriptor(),
      light_data_.descriptor(),
      tile_data_.descriptor(),
      atlas_.descriptor(passes_.shadow_sampler.get()),
      gpu_scene_.panorama().descriptor(passes_.panorama_sampler.get()),
      held_.descriptor(passes_.linear_sampler.get()),
      atlas_.descriptor(passes_.nearest_sampler.get()),
      albedo_table_.descriptor(passes_.linear_sampler.get()),
      mirror_.descriptor(),
      mirror_.reflection_descriptor()};
  REMORA_GET(frame_set_, Sets::Create(gpu_, passes_.frame_set, {bindings}));
  return absl::OkStatus();
}

// A door that swings redraws only the shadow maps that see it.
void Renderer::ForgetShadowsThatDiffer(const RenderScene& last, const RenderScene& next) {
  if (last.materials != next.materials || last.instances.size() != next.instances.size()) {
    drawn_tiles_.clear();
    return;
  }
  for (size_t i = 0; i < next.instances.size(); ++i) {
    if (last.instances[i] == next.instances[i]) continue;
    std::erase_if(drawn_tiles_, [&](const ShadowTile& tile) {
      return MayBeVisible(last.instances[i], tile.world_to_clip) ||
             MayBeVisible(next.instances[i], tile.world_to_clip);
    });
  }
}

absl::Status Renderer::Resize(ivec2 size) {
  if (size == this->size()) return absl::OkStatus();
  REMORA_PREVIEW_TRY(CheckSize(size));
  constexpr VkImageUsageFlags kRead = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  constexpr VkImageUsageFlags kColor = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | kRead;
  constexpr VkImageUsageFlags kStorage = VK_IMAGE_USAGE_STORAGE_BIT | kRead;
  targets_ = {};
  Targets t;
  REMORA_GET(t.depth, Image::Create(gpu_, size, kDepthFormat,
                                    VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | kRead));
  REMORA_GET(t.surfaces, Image::Create(gpu_, size, kSurfaceFormat, kColor));
  REMORA_GET(t.radiance, Image::Create(gpu_, size, kRadianceFormat, kColor | kStorage));
  REMORA_GET(t.normals, Image::Create(gpu_, size, kNormalFormat, kColor));
  REMORA_GET(t.metallic_roughness, Image::Create(gpu_, size, kMetallicRoughnessFormat, kColor));
  REMORA_GET(t.mean_radiance, Image::Create(gpu_, size, VK_FORMAT_R32G32B32A32_SFLOAT, kStorage));
  REMORA_GET(t.display, Image::Create(gpu_, size, VK_FORMAT_R8G8B8A8_UNORM, kStorage));
  for (Image& history : t.history) {
    REMORA_GET(history, Image::Create(gpu_, size, VK_FORMAT_R32G32B32A32_SFLOAT, kStorage));
  }
  REMORA_GET(t.surface_framebuffer, passes_.surface_pass.CreateFramebuffer(
                                        gpu_, size,
                                        {t.surfaces.view(), t.radiance.view(), t.normals.view(),
                                         t.metallic_roughness.view(), t.depth.view()}));
  REMORA_GET(t.glass_framebuffer,
             passes_.glass_pass.CreateFramebuffer(gpu_, size, {t.radiance.view(), t.depth.view()}));
  const auto writing = [&](size_t i) -> std::vector<Binding> {
    VkSampler nearest = passes_.nearest_sampler.get();
    return {t.depth.descriptor(nearest),
            t.surfaces.descriptor(nearest),
            t.radiance.descriptor(),
            readings_.descriptor(),
            t.history[1 - i].descriptor(),
            t.history[i].descriptor(),
            t.display.descriptor(),
            t.mean_radiance.descriptor(),
            t.metallic_roughness.descriptor(nearest)};
  };
  REMORA_GET(t.sets, Sets::Create(gpu_, passes_.target_set, {writing(0), writing(1)}));
  targets_ = std::move(t);
  std::ranges::fill(readings_.mapped<ReadingData>(), ReadingData{});
  return absl::OkStatus();
}

absl::StatusOr<bool> Renderer::TakeLight() {
  const uint64_t last_probe_bytes =
      std::exchange(probe_bytes_, client_.state().probe_bytes_received);
  // A server can be faster than this GPU, so one table's worth is enough for a call.
  const uint64_t updates = mirror_.stats().slots / kCellsPerUpdate + kUpdatesForProbes;
  for (uint64_t i = 0; i < updates; ++i) {
    REMORA_PREVIEW_TRY(gpu_.Run([&](VkCommandBuffer commands) { UpdateMirror(commands); }));
    if (mirror_.stats().up_to_date != 0) break;
  }
  const RemoraMirrorStats table = mirror_.stats();
  return table.uploads != drawn_table_.uploads || table.cells < drawn_table_.cells ||
         probe_bytes_ != last_probe_bytes;
}

absl::Status Renderer::Draw(const Shot& shot, const Blending& blending) {
  WriteFrame(shot, blending);
  gpu_scene_.Place(shot.camera.position_m, shot.prop);
  history_ = 1 - history_;
  const Passes& p = passes_;
  return gpu_.Run([&](VkCommandBuffer commands) {
    UpdateMirror(commands);
    drawn_table_ = mirror_.stats();
    DrawShadows(commands);
    DrawMeshes(commands, p.surface_pass, targets_.surface_framebuffer.get(),
               {p.mesh_layout.get(), p.surface.get(), p.surface_cut_out.get()});
    Dispatch(commands, p.shade.get(), size() + ivec2(0, 1));
    if (gpu_scene_.has_glass() && shot.appearance.view == ViewMode::kLit) {
      DrawMeshes(commands, p.glass_pass, targets_.glass_framebuffer.get(),
                 {.layout = p.mesh_layout.get(), .glass = p.glass.get(), .tint = p.tint.get()});
    }
    Dispatch(commands, p.resolve.get(), size());
  });
}

absl::Status Renderer::DrawStill(const Shot& shot, int samples) {
  for (int i = 0; i < samples; ++i) {
    REMORA_PREVIEW_TRY(Draw(shot, {static_cast<uint32_t>(i), 1 / static_cast<float>(i + 1)}));
  }
  return absl::OkStatus();
}

absl::Status Renderer::HoldPicture() {
  if (size() == ivec2(0) || size() != frame_.size) {
    return absl::FailedPreconditionError("there is no picture to hold yet");
  }
  FloatImage units;
  REMORA_GET(units, ReadImage<vec4>(gpu_, targets_.mean_radiance, ivec2(0), size()));
  return Hold(units, static_cast<ViewMode>(frame_.view));
}

absl::Status Renderer::HoldPicture(int width, int height, std::span<const float> rgb_nits) {
  FloatImage units{{width, height}};
  REMORA_PREVIEW_TRY(CheckSize(units.size));
  if (rgb_nits.size() != size_t{3} * width * height) {
    return absl::InvalidArgumentError("a picture to hold needs three numbers for each pixel");
  }
  units.texels.reserve(rgb_nits.size() / 3);
  for (size_t i = 0; i < rgb_nits.size(); i += 3) {
    units.texels.emplace_back(clamp(glm::make_vec3(&rgb_nits[i]) / kNitsPerUnit, 0.0f, kMostUnits),
                              0);
  }
  return Hold(units, ViewMode::kLit);
}

absl::Status Renderer::Hold(const FloatImage& units, std::optional<ViewMode> view) {
  REMORA_GET(held_, Image::UploadHalves(gpu_, units.size, units.texels));
  held_view_ = view;
  return scene() ? BindFrameSet() : absl::OkStatus();
}

void Renderer::WriteFrame(const Shot& shot, const Blending& blending) {
  const Camera previous = std::exchange(camera_, shot.camera);
  const dvec3 eye_m = camera_.position_m;
  const glm::dvec2 shift = Jitter(blending.sample) * 2.0 / glm::dvec2(size());
  dmat4 jitter(1);
  jitter[3] = dvec4(shift, 0, 1);
  world_to_clip_ = jitter * WorldToClip(camera_, size());
  WriteLights(camera_);

  const Basis basis = MakeBasis(camera_.forward, camera_.up);
  const dvec3 right = basis.right * Extent(camera_, size()).x;
  const dvec3 down = basis.down * Extent(camera_, size()).y;
  const Appearance& look = shot.appearance;
  frame_ = {.right = vec4(right, 0),
            .down = vec4(down, 0),
            .forward = vec4(basis.forward - right * shift.x - down * shift.y, 0),
            .to_previous_clip = RelativeTo(eye_m, jitter * WorldToClip(previous, size())),
            .sky_nits = vec4(gpu_scene_.sky_nits(), scene()->panorama_rotation_rad),
            .prop = shot.prop ? vec4(shot.prop->center_m - eye_m, shot.prop->radius_m) : vec4(0),
            .size = size(),
            .log_lux_range = look.lux_decades,
            .shadow_jitter = Jitter(kShadowJitterStride * blending.sample),
            .view = static_cast<int>(look.view),
            .tone_map = static_cast<int>(look.tone_map),
            .lights = static_cast<int>(plan_.lights.size()),
            .meters = std::min(static_cast<int>(shot.meters.size()), kMaxMeters),
            .direct = look.direct ? 1.0f : 0.0f,
            .indirect = look.indirect ? 1.0f : 0.0f,
            .exposure = ExposureFactor(look.view, look.ev100),
            .sample_weight = blending.weight,
            .history_is_stale = blending.stale ? 1 : 0,
            .physical = shot.physical ? 1 : 0,
            .matte = look.matte ? 1 : 0,
            .shadow_bands = shadow_bands(),
            .wipe = held_view_ == look.view ? look.wipe.value_or(0) : 0};
  for (int i = 0; i < kPaletteSize; ++i) frame_.palette[i] = vec4(PaletteOf(look.view)[i], 1);
  for (int i = 0; i < frame_.meters; ++i) {
    frame_.meter_positions[i] = vec4(shot.meters[i].position_m - eye_m, 1);
    frame_.meter_normals[i] = vec4(shot.meters[i].normal, 0);
  }
  frame_data_.mapped<FrameData>()[0] = frame_;
}

void Renderer::WriteLights(const Camera& camera) {
  plan_ = PlanLights(*gpu_scene_.scene(), camera);
  std::ranges::copy(plan_.lights, light_data_.mapped<LightData>().begin());
  std::ranges::transform(
      plan_.tiles, tile_data_.mapped<TileData>().begin(), [&](const ShadowTile& tile) {
        const double half = tile.size / 2.0;
        return TileData{RelativeTo(camera.position_m, tile.world_to_clip),
                        vec4(glm::dvec2(tile.corner) + half, half, tile.texel_m)};
      });
}

void Renderer::UpdateMirror(VkCommandBuffer commands) {
  mirror_.Update({.commands = commands, .origin_m = ToPublic(camera_.position_m)});
}

void Renderer::DrawShadows(VkCommandBuffer commands) {
  VkPipeline cut_out = passes_.shadow_cut_out.get();
  for (const ShadowTile& tile : plan_.tiles) {
    if (std::ranges::find(drawn_tiles_, tile) != drawn_tiles_.end()) continue;
    for (int band = 0; band < shadow_bands(); ++band) {
      passes_.shadow_pass.Begin(commands, atlas_framebuffer_.get(),
                                tile.corner + ivec2(0, band * kAtlasHeight), ivec2(tile.size));
      gpu_scene_.Draw(commands, {passes_.mesh_layout.get(), passes_.shadow.get(), cut_out, cut_out},
                      tile.world_to_clip, SeenBy::kLight);
      vkCmdEndRenderPass(commands);
      FullBarrier(commands);
    }
  }
  drawn_tiles_ = plan_.tiles;
}

void Renderer::DrawMeshes(VkCommandBuffer commands, const RenderPass& pass,
                          VkFramebuffer framebuffer, const MeshPipelines& pipelines) {
  pass.Begin(commands, framebuffer, ivec2(0), size());
  VkDescriptorSet set = frame_set_[0];
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipelines.layout, 0, 1, &set,
                          0, nullptr);
  gpu_scene_.Draw(commands, pipelines, world_to_clip_, SeenBy::kCamera);
  vkCmdEndRenderPass(commands);
  FullBarrier(commands);
}

void Renderer::Dispatch(VkCommandBuffer commands, VkPipeline pipeline, ivec2 size) {
  const std::array sets = {frame_set_[0], targets_.sets[history_]};
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, passes_.compute_layout.get(), 0,
                          sets.size(), sets.data(), 0, nullptr);
  const uvec2 groups = (size + kGroupSide - 1) / kGroupSide;
  vkCmdDispatch(commands, groups.x, groups.y, 1);
  FullBarrier(commands);
}

absl::Status Renderer::RequestMisses() {
  RemoraGBuffer gbuffer{.depth = targets_.depth.view(),
                        .normals = targets_.normals.view(),
                        .depth_layout = VK_IMAGE_LAYOUT_GENERAL,
                        .normals_layout = VK_IMAGE_LAYOUT_GENERAL,
                        .normals_biased = 1};
  const mat4 from_clip(frame_.right, frame_.down, vec4(0, 0, 0, 1 / kNearM), frame_.forward);
  std::copy_n(glm::value_ptr(from_clip), 16, std::begin(gbuffer.position_from_clip));
  Status status;
  REMORA_PREVIEW_TRY(gpu_.Run([&](VkCommandBuffer commands) {
    UpdateMirror(commands);
    status = mirror_.GatherMisses(commands, gbuffer);
  }));
  return ToAbsl(status);
}

absl::StatusOr<Bitmap> Renderer::ReadDisplay() const {
  return ReadImage<glm::u8vec4>(gpu_, targets_.display, ivec2(0), size());
}

absl::StatusOr<FloatImage> Renderer::ReadLight() const {
  return ReadImage<vec4>(gpu_, targets_.history[history_], ivec2(0), size());
}

absl::StatusOr<Raster<SurfacePoint>> Renderer::ReadSurfaces() const {
  return ReadSurfaces(ivec2(0), size());
}

absl::StatusOr<SurfacePoint> Renderer::Pick(ivec2 pixel) const {
  if (size() != frame_.size || pixel != clamp(pixel, ivec2(0), size() - 1)) return SurfacePoint{};
  Raster<SurfacePoint> one;
  REMORA_GET(one, ReadSurfaces(pixel, ivec2(1)));
  return one.at(0, 0);
}

absl::StatusOr<Raster<SurfacePoint>> Renderer::ReadSurfaces(ivec2 corner, ivec2 extent) const {
  Raster<float> depth;
  Raster<uvec4> surfaces;
  REMORA_GET(depth, ReadImage<float>(gpu_, targets_.depth, corner, extent));
  REMORA_GET(surfaces, ReadImage<uvec4>(gpu_, targets_.surfaces, corner, extent));
  Raster<SurfacePoint> points{extent, std::vector<SurfacePoint>(depth.texels.size())};
  for (int y = 0; y < extent.y; ++y) {
    for (int x = 0; x < extent.x; ++x) {
      const uvec4 texel = surfaces.at(x, y);
      if (texel.w == kSkyObject) continue;
      const vec2 clip = (vec2(corner + ivec2(x, y)) + 0.5f) / vec2(size()) * 2.0f - 1.0f;
      const vec3 ray = frame_.forward + clip.x * frame_.right + clip.y * frame_.down;
      points.at(x, y) = {camera_.position_m + dvec3(ray * kNearM / depth.at(x, y)),
                         RemoraFromOctahedron(glm::unpackSnorm2x16(texel.x)), texel.w};
    }
  }
  return points;
}

}  // namespace remora::preview
