#include "client/preview/assets.h"

#include <stb_image.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "proto/transport/edit_limits.h"

namespace remora::preview {
namespace {

// More let a damaged scene take all the memory, and fewer refuse real scenes.
constexpr size_t kMaxInstances = size_t{1} << 24;

// A camera's field of view is held within these, beyond which its projection degenerates.
constexpr double kMinFovRad = 0.001;
constexpr double kMaxFovRad = 3;

// A rectangular light's sides are at least this long. Longer shows, and shorter is lost in
// rounding.
constexpr float kLeastSideM = 0.01f;

absl::Status Malformed(const char* what) {
  return absl::DataLossError(absl::StrCat("the scene has malformed ", what));
}

// Element `index` of a flat array of vectors, or `absent` if there is no array.
template <int N, typename Number>
glm::vec<N, Number> Element(const Number* numbers, size_t index, Number absent = 0) {
  glm::vec<N, Number> element(absent);
  for (int i = 0; i < N && numbers != nullptr; ++i) element[i] = numbers[N * index + i];
  return element;
}

template <typename Number>
dmat4 TransformAt(const Number* numbers, size_t index) {
  dmat4 transform;
  for (int column = 0; column < 4; ++column) {
    transform[column] = dvec4(Element<3>(numbers, 4 * index + column), column == 3 ? 1 : 0);
  }
  return transform;
}

Asset DecodeGeometry(const RemoraGeometry& from) {
  auto geometry = std::make_shared<Geometry>();
  if (from.vertex_count > 0) geometry->low = geometry->high = Element<3>(from.positions_m, 0);
  geometry->vertices.reserve(from.vertex_count);
  for (size_t i = 0; i < from.vertex_count; ++i) {
    const vec3 position = Element<3>(from.positions_m, i);
    geometry->low = min(geometry->low, position);
    geometry->high = max(geometry->high, position);
    geometry->vertices.push_back(
        {position, Element<3>(from.normals, i),
         vec4(Element<2>(from.uv0, i), Element<2>(from.uv1, i)),
         glm::u16vec4(clamp(Element<4>(from.colors, i, 1.0f), 0.0f, 1.0f) * 65535.0f + 0.5f)});
  }
  geometry->indices.assign(from.indices, from.indices + from.index_count);
  geometry->colored = from.colors != nullptr;
  geometry->rig = DecodeRig(from);
  return {.geometry = std::move(geometry)};
}

absl::StatusOr<Asset> DecodeImage(const RemoraImageFile& file) {
  const int bytes = static_cast<int>(file.byte_count);
  ivec2 size;
  if (stbi_info_from_memory(file.bytes, bytes, &size.x, &size.y, nullptr) == 0 ||
      size != clamp(size, 1, int{edit_limits::kImageSide})) {
    return Malformed("images");
  }
  const std::unique_ptr<void, void (*)(void*)> decoded(
      stbi_load_from_memory(file.bytes, bytes, &size.x, &size.y, nullptr, 4), stbi_image_free);
  if (!decoded) return Malformed("images");
  const auto* texels = static_cast<const glm::u8vec4*>(decoded.get());
  return Asset{.bitmap = std::make_shared<Bitmap>(
                   Bitmap{size, {texels, texels + static_cast<ptrdiff_t>(size.x) * size.y}})};
}

Asset DecodePlacements(const RemoraPlacements& from) {
  auto placements = std::make_shared<std::vector<dmat4>>();
  for (size_t i = 0; i < from.count; ++i) placements->push_back(TransformAt(from.to_node, i));
  return {.placements = std::move(placements)};
}

Asset DecodePanorama(const RemoraPanorama& from) {
  auto panorama = std::make_shared<FloatImage>(FloatImage{ivec2(from.width, from.height)});
  for (size_t i = 0; i < size_t{from.width} * from.height; ++i) {
    panorama->texels.emplace_back(Element<3>(from.texels, i), 1);
  }
  return {.panorama = std::move(panorama)};
}

// An empty asset for REMORA_NO_INDEX, or for one that has not been loaded.
const Asset& AssetAt(uint32_t index, const RemoraSceneContent& content, const Assets& assets) {
  static const Asset kNone;
  if (index == REMORA_NO_INDEX) return kNone;
  const auto found = assets.find(content.assets[index].id);
  return found == assets.end() ? kNone : found->second;
}

Wrap ReadWrap(RemoraWrap wrap) {
  if (wrap == kRemoraWrapClamp) return Wrap::kClamp;
  return wrap == kRemoraWrapMirror ? Wrap::kMirror : Wrap::kRepeat;
}

Material ReadMaterial(const RemoraScene& description, size_t index, const Assets& assets) {
  const RemoraMaterialValues& values = description.materials[index].values;
  const RemoraMaterialContent& from = description.content->materials[index];
  Material material;
  MaterialData& data = material.data;
  const std::array maps = {&from.base_color_texture, &from.normal_texture, &from.emission_texture,
                           &from.metallic_roughness_texture};
  for (size_t i = 0; i < maps.size(); ++i) {
    const RemoraTexture& map = *maps[i];
    material.textures[i] = {AssetAt(map.image, *description.content, assets).bitmap,
                            ReadWrap(map.wrap_u), ReadWrap(map.wrap_v)};
    const auto& t = map.uv_transform;
    data.uv_rows[2 * i] = vec4(t[0], t[2], t[4], map.uv_set);
    data.uv_rows[2 * i + 1] = vec4(t[1], t[3], t[5], map.uv_set);
  }
  data.base_color = vec4(ToGlm(values.base_color), from.alpha);
  data.emission_nits = ToGlm(values.emission_nits);
  data.normal_scale = material.textures[1].bitmap ? from.normal_scale : 0;
  data.alpha_cutoff = from.alpha_mode == kRemoraAlphaMask ? from.alpha_cutoff : 0;
  data.transmission = from.transmission;
  data.blends = from.alpha_mode == kRemoraAlphaBlend ? 1 : 0;
  data.double_sided = from.double_sided != 0 ? 1 : 0;
  data.metallic = from.metallic;
  data.roughness = from.roughness;
  return material;
}

dvec3 UnitOr(RemoraDouble3 direction, dvec3 fallback) {
  const double size = length(ToGlm(direction));
  return std::isnormal(size) ? ToGlm(direction) / size : fallback;
}

Light ReadLight(const RemoraLightValues& values) {
  Light light{.intensity = ToGlm(values.color) * values.intensity,
              .position_m = ToGlm(values.position_m),
              .direction = UnitOr(values.direction, {0, -1, 0}),
              .range_m = values.range_m,
              .inner_cone_rad = values.inner_cone_rad,
              .outer_cone_rad = values.outer_cone_rad,
              .radius = values.radius_m,
              .casts_shadow = values.no_shadow == 0};
  if (values.kind == kRemoraDirectionalLight) {
    light.kind = LightKind::kDirectional;
    light.radius = values.angular_diameter_rad / 2;
  }
  if (values.kind == kRemoraRectangleLight) {
    light.kind = LightKind::kRectangle;
    const Basis basis = MakeBasis(light.direction, ToGlm(values.up));
    light.half_width_m = vec3(basis.right) * std::max(values.width_m, kLeastSideM) / 2.0f;
    light.half_height_m = vec3(basis.down) * std::max(values.height_m, kLeastSideM) / 2.0f;
    light.radius = length(light.half_width_m + light.half_height_m);
  }
  if (values.kind == kRemoraSpotLight) light.kind = LightKind::kSpot;
  return light;
}

absl::Status AddInstances(const RemoraSceneNode& node, const Assets& assets, Poser& poser,
                          RenderScene& scene) {
  const RemoraSceneContent& content = *scene.description->content;
  const RemoraMesh& mesh = content.meshes[node.mesh];
  const dmat4 to_world = TransformAt(node.to_world, 0);
  const std::vector<dmat4> once = {dmat4(1)};
  const auto& placements = AssetAt(node.placements, content, assets).placements;
  for (const RemoraPrimitive& primitive : std::span(mesh.primitives, mesh.primitive_count)) {
    const auto& unposed = AssetAt(primitive.geometry, content, assets).geometry;
    if (!unposed) return Malformed("meshes");
    const std::shared_ptr<const Geometry> geometry = poser.Pose(unposed, node);
    for (const dmat4& to_node : placements ? *placements : once) {
      if (scene.instances.size() == kMaxInstances) {
        return absl::ResourceExhaustedError(
            absl::StrCat("the preview draws ", kMaxInstances, " instances at most"));
      }
      scene.instances.push_back(
          {geometry, primitive.material, node.id, to_world * to_node, node.shadowless == 0});
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Asset> DecodeAsset(const RemoraAsset& asset) {
  switch (asset.kind) {
    case kRemoraGeometryAsset:
      return DecodeGeometry(asset.geometry);
    case kRemoraImageAsset:
      return DecodeImage(asset.image);
    case kRemoraPlacementsAsset:
      return DecodePlacements(asset.placements);
    case kRemoraPanoramaAsset:
      return DecodePanorama(asset.panorama);
    default:
      return Asset{};  // A kind from a later release.
  }
}

std::vector<Camera> CamerasOf(const RemoraScene& description) {
  std::vector<Camera> cameras;
  for (const RemoraSceneCamera& camera : std::span(description.cameras, description.camera_count)) {
    cameras.push_back({camera.name, ToGlm(camera.position_m), UnitOr(camera.forward, {0, 0, -1}),
                       UnitOr(camera.up, {0, 1, 0}),
                       std::clamp<double>(camera.vertical_fov_rad, kMinFovRad, kMaxFovRad)});
  }
  // Saving a camera does not change which is the first.
  const Camera overview =
      Overview(ToGlm(description.content->low_m), ToGlm(description.content->high_m));
  const bool is_replaced = std::ranges::count(cameras, overview.name, &Camera::name) > 0;
  if (cameras.empty() || (description.cameras[0].saved != 0 && !is_replaced)) {
    cameras.insert(cameras.begin(), overview);
  }
  return cameras;
}

absl::StatusOr<RenderScene> RenderSceneBuilder::Build(
    std::shared_ptr<const RemoraScene> description, const Assets& assets) {
  const RemoraScene& from = *description;
  const RemoraSceneContent& content = *from.content;
  RenderScene scene{.cameras = CamerasOf(from),
                    .sky_nits = ToGlm(from.sky.radiance_nits),
                    .panorama = AssetAt(content.panorama, content, assets).panorama,
                    .panorama_rotation_rad = from.sky.rotation_rad,
                    .low_m = ToGlm(content.low_m),
                    .high_m = ToGlm(content.high_m),
                    .description = std::move(description)};
  for (size_t i = 0; i < from.material_count; ++i) {
    scene.materials.push_back(ReadMaterial(from, i, assets));
  }
  if (absl::Status painted = sky_.Paint(scene); !painted.ok()) return painted;
  const RemoraDaylight daylight = sky_.daylight();
  for (const RemoraSceneLight& listed : LightsOf(from)) {
    if (listed.visible == 0 || listed.values.baked != 0) continue;
    Light light = ReadLight(listed.values);
    if (from.physical_sky.on != 0 && listed.id == daylight.sun) {
      light.intensity = ToGlm(daylight.sunlight_lux);
    }
    if (RemoraLuminance(light.intensity) > 0) scene.lights.push_back(light);
  }
  poser_.BeginScene();
  for (const RemoraSceneNode& node : NodesOf(from)) {
    if (node.visible == 0 || node.mesh == REMORA_NO_INDEX) continue;
    if (absl::Status added = AddInstances(node, assets, poser_, scene); !added.ok()) return added;
  }
  return scene;
}

}  // namespace remora::preview
