#include "client/preview/assets.h"

#include <stb_image.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "client/preview/messages.h"

namespace remora::preview {
namespace {

constexpr int kMaxImageSide = 16384;
constexpr size_t kMaxInstances = size_t{1} << 24;
constexpr int kTransformNumbers = 12;

absl::Status Malformed(const char* what) {
  return absl::DataLossError(absl::StrCat("the scene has malformed ", what));
}

// Element `index` of a flat array of vectors, or `absent` if the array is too short.
template <int N, typename Number>
glm::vec<N, Number> Element(const google::protobuf::RepeatedField<Number>& numbers, int index,
                            Number absent = 0) {
  glm::vec<N, Number> element(absent);
  for (int i = 0; i < N && index < numbers.size() / N; ++i) element[i] = numbers[N * index + i];
  return element;
}

template <typename Number>
dmat4 TransformAt(const google::protobuf::RepeatedField<Number>& numbers, int index) {
  dmat4 transform;
  for (int column = 0; column < 4; ++column) {
    transform[column] = dvec4(Element<3>(numbers, 4 * index + column), column == 3 ? 1 : 0);
  }
  return transform;
}

absl::StatusOr<Asset> DecodeGeometry(const v1::GeometryAsset& message) {
  auto geometry = std::make_shared<Geometry>();
  const int count = message.positions_size() / 3;
  geometry->low = geometry->high = Element<3>(message.positions(), 0);
  geometry->vertices.reserve(count);
  for (int i = 0; i < count; ++i) {
    const vec3 position = Element<3>(message.positions(), i);
    if (any(isnan(position)) || any(isinf(position))) return Malformed("positions");
    geometry->low = min(geometry->low, position);
    geometry->high = max(geometry->high, position);
    geometry->vertices.push_back(
        {position, Element<3>(message.normals(), i),
         vec4(Element<2>(message.uv0(), i), Element<2>(message.uv1(), i)),
         glm::u16vec4(clamp(Element<4>(message.colors(), i, 1.0f), 0.0f, 1.0f) * 65535.0f + 0.5f)});
  }
  geometry->indices.reserve(message.index_deltas_size());
  int64_t index = 0;
  for (const int32_t delta : message.index_deltas()) {
    index += delta;
    if (index < 0 || index >= count) return Malformed("indices");
    geometry->indices.push_back(static_cast<uint32_t>(index));
  }
  return Asset{.geometry = std::move(geometry)};
}

absl::StatusOr<Asset> DecodeImage(const v1::ImageAsset& message) {
  const auto* file = reinterpret_cast<const stbi_uc*>(message.file().data());
  const int bytes = static_cast<int>(message.file().size());
  ivec2 size;
  if (stbi_info_from_memory(file, bytes, &size.x, &size.y, nullptr) == 0 ||
      size != clamp(size, 1, kMaxImageSide)) {
    return Malformed("images");
  }
  const std::unique_ptr<void, void (*)(void*)> decoded(
      stbi_load_from_memory(file, bytes, &size.x, &size.y, nullptr, 4), stbi_image_free);
  if (!decoded) return Malformed("images");
  const auto* texels = static_cast<const glm::u8vec4*>(decoded.get());
  return Asset{.bitmap = std::make_shared<Bitmap>(
                   Bitmap{size, {texels, texels + static_cast<ptrdiff_t>(size.x) * size.y}})};
}

Asset DecodePlacements(const v1::PlacementsAsset& message) {
  auto placements = std::make_shared<std::vector<dmat4>>();
  for (int i = 0; i < message.to_node_size() / kTransformNumbers; ++i) {
    placements->push_back(TransformAt(message.to_node(), i));
  }
  return {.placements = std::move(placements)};
}

absl::StatusOr<Asset> DecodePanorama(const v1::PanoramaAsset& message) {
  const ivec2 size(message.width(), message.height());
  if (size != clamp(size, 1, 4096) || message.texels_size() != 3 * size.x * size.y) {
    return Malformed("sky");
  }
  auto panorama = std::make_shared<FloatImage>(FloatImage{size});
  for (int i = 0; i < size.x * size.y; ++i) {
    panorama->texels.emplace_back(Element<3>(message.texels(), i), 1);
  }
  return Asset{.panorama = std::move(panorama)};
}

// An empty asset for an id that is not there.
const Asset& AssetOf(const Assets& assets, const std::string& id) {
  static const Asset kNone;
  const auto found = assets.find(id);
  return found == assets.end() ? kNone : found->second;
}

Wrap ReadWrap(v1::SceneTexture::Wrap wrap) {
  if (wrap == v1::SceneTexture::WRAP_CLAMP) return Wrap::kClamp;
  return wrap == v1::SceneTexture::WRAP_MIRROR ? Wrap::kMirror : Wrap::kRepeat;
}

Material ReadMaterial(const v1::SceneMaterial& message, const Assets& assets) {
  Material material;
  MaterialData& data = material.data;
  const std::array maps = {&message.base_color_texture(), &message.normal_texture(),
                           &message.emission_texture()};
  for (size_t i = 0; i < maps.size(); ++i) {
    const v1::SceneTexture& map = *maps[i];
    material.textures[i] = {AssetOf(assets, map.image()).bitmap, ReadWrap(map.wrap_u()),
                            ReadWrap(map.wrap_v())};
    const auto& t = map.uv_transform();
    const bool given = t.size() == 6;
    data.uv_rows[2 * i] = vec4(given ? vec3(t[0], t[2], t[4]) : vec3(1, 0, 0), map.uv_set());
    data.uv_rows[2 * i + 1] = vec4(given ? vec3(t[1], t[3], t[5]) : vec3(0, 1, 0), map.uv_set());
  }
  data.base_color = vec4(FromMessage(message.base_color()), message.alpha());
  data.emission_nits = FromMessage(message.emission_nits());
  data.normal_scale = material.textures[1].bitmap ? message.normal_scale() : 0;
  data.alpha_cutoff =
      message.alpha_mode() == v1::SceneMaterial::ALPHA_MODE_MASK ? message.alpha_cutoff() : 0;
  data.transmission = message.transmission();
  data.blends = message.alpha_mode() == v1::SceneMaterial::ALPHA_MODE_BLEND ? 1 : 0;
  data.double_sided = message.double_sided() ? 1 : 0;
  return material;
}

dvec3 Direction(const v1::Vec3& message, dvec3 fallback) {
  const double size = length(FromMessage(message));
  return std::isnormal(size) ? FromMessage(message) / size : fallback;
}

Light ReadLight(const v1::LightValues& values) {
  Light light{.intensity = FromMessage(values.color()) * values.intensity(),
              .position_m = FromMessage(values.position_m()),
              .direction = Direction(values.direction(), {0, -1, 0}),
              .range_m = values.range_m(),
              .inner_cone_rad = values.inner_cone_rad(),
              .outer_cone_rad = values.outer_cone_rad()};
  if (values.kind() == v1::LIGHT_KIND_DIRECTIONAL) light.kind = LightKind::kDirectional;
  if (values.kind() == v1::LIGHT_KIND_SPOT) light.kind = LightKind::kSpot;
  return light;
}

absl::Status AddInstances(const v1::SceneNode& node, const Assets& assets, RenderScene& scene) {
  if (node.mesh() >= static_cast<uint32_t>(scene.state->meshes_size()) ||
      node.to_world_size() != kTransformNumbers) {
    return Malformed("nodes");
  }
  const dmat4 to_world = TransformAt(node.to_world(), 0);
  const std::vector<dmat4> once = {dmat4(1)};
  const auto& placements = AssetOf(assets, node.placements()).placements;
  for (const auto& primitive : scene.state->meshes(static_cast<int>(node.mesh())).primitives()) {
    const auto& geometry = AssetOf(assets, primitive.geometry()).geometry;
    if (!geometry || primitive.material() >= scene.materials.size()) return Malformed("meshes");
    for (const dmat4& to_node : placements ? *placements : once) {
      if (scene.instances.size() == kMaxInstances) {
        return absl::ResourceExhaustedError(
            absl::StrCat("the preview draws ", kMaxInstances, " instances at most"));
      }
      scene.instances.push_back({geometry, primitive.material(), node.id(), to_world * to_node});
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Asset> DecodeAsset(const v1::Asset& message) {
  if (message.has_geometry()) return DecodeGeometry(message.geometry());
  if (message.has_image()) return DecodeImage(message.image());
  if (message.has_placements()) return DecodePlacements(message.placements());
  if (message.has_panorama()) return DecodePanorama(message.panorama());
  return Asset{};  // A kind from a later release.
}

std::vector<Camera> CamerasOf(const v1::SceneState& state) {
  std::vector<Camera> cameras;
  for (const v1::SceneCamera& camera : state.cameras()) {
    cameras.push_back({camera.name(), FromMessage(camera.position_m()),
                       Direction(camera.forward(), {0, 0, -1}), Direction(camera.up(), {0, 1, 0}),
                       std::clamp<double>(camera.vertical_fov_rad(), 0.001, 3)});
  }
  if (cameras.empty()) {
    cameras.push_back(Overview(FromMessage(state.low_m()), FromMessage(state.high_m())));
  }
  return cameras;
}

absl::StatusOr<RenderScene> BuildRenderScene(std::shared_ptr<const v1::SceneState> state,
                                             const Assets& assets) {
  RenderScene scene{.cameras = CamerasOf(*state),
                    .sky_nits = FromMessage(state->sky().radiance_nits()),
                    .panorama = AssetOf(assets, state->sky().panorama()).panorama,
                    .low_m = FromMessage(state->low_m()),
                    .high_m = FromMessage(state->high_m())};
  scene.state = std::move(state);
  for (const v1::SceneMaterial& material : scene.state->materials()) {
    scene.materials.push_back(ReadMaterial(material, assets));
  }
  for (const v1::SceneLight& light : scene.state->lights()) {
    if (light.visible() && !light.values().baked() && light.values().intensity() > 0) {
      scene.lights.push_back(ReadLight(light.values()));
    }
  }
  for (const v1::SceneNode& node : scene.state->nodes()) {
    if (!node.visible() || !node.has_mesh()) continue;
    if (absl::Status added = AddInstances(node, assets, scene); !added.ok()) return added;
  }
  return scene;
}

}  // namespace remora::preview
