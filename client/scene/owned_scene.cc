#include "client/scene/owned_scene.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "remora/v1/scene.pb.h"

namespace remora {
namespace {

RemoraFloat3 Get(const v1::Rgb& color) { return {color.r(), color.g(), color.b()}; }
RemoraDouble3 Get(const v1::Vec3& v) { return {v.x(), v.y(), v.z()}; }

RemoraLightValues Get(const v1::LightValues& values) {
  const RemoraDouble3 up = values.has_up() ? Get(values.up()) : RemoraDouble3{0, 1, 0};
  return {.kind = static_cast<RemoraLightKind>(values.kind()),
          .color = Get(values.color()),
          .intensity = values.intensity(),
          .position_m = Get(values.position_m()),
          .direction = Get(values.direction()),
          .range_m = values.range_m(),
          .inner_cone_rad = values.inner_cone_rad(),
          .outer_cone_rad = values.outer_cone_rad(),
          .baked = values.baked(),
          .radius_m = values.radius_m(),
          .angular_diameter_rad = values.angular_diameter_rad(),
          .width_m = values.has_width_m() ? values.width_m() : 1,
          .height_m = values.has_height_m() ? values.height_m() : 1,
          .up = {static_cast<float>(up.x), static_cast<float>(up.y), static_cast<float>(up.z)},
          .no_shadow = values.no_shadow(),
          .muted = values.muted()};
}

RemoraSceneLight Get(const v1::SceneLight& light) {
  return {.name = light.name().c_str(),
          .id = light.id(),
          .node = light.node(),
          .visible = light.visible(),
          .values = Get(light.values())};
}

RemoraSceneCamera Get(const v1::SceneCamera& camera) {
  return {camera.name().c_str(), Get(camera.position_m()),  Get(camera.forward()),
          Get(camera.up()),      camera.vertical_fov_rad(), camera.saved()};
}

RemoraNodeValues Get(const v1::NodeValues& values) {
  const v1::Quat& q = values.rotation();
  return {.translation_m = Get(values.translation_m()),
          .rotation = {q.x(), q.y(), q.z(), q.w()},
          .scale = Get(values.scale()),
          .hidden = values.hidden(),
          .no_shadow = values.no_shadow()};
}

RemoraTexture Get(const v1::SceneTexture& texture, uint32_t image) {
  RemoraTexture out{.image = image,
                    .uv_set = std::min(texture.uv_set(), 1u),
                    .uv_transform = {1, 0, 0, 1, 0, 0},
                    .wrap_u = static_cast<RemoraWrap>(texture.wrap_u()),
                    .wrap_v = static_cast<RemoraWrap>(texture.wrap_v())};
  if (texture.uv_transform_size() == std::ssize(out.uv_transform)) {
    std::copy(texture.uv_transform().begin(), texture.uv_transform().end(), out.uv_transform);
  }
  return out;
}

RemoraMaterialValues Get(const v1::SceneMaterial& material) {
  return {.base_color = Get(material.base_color()),
          .emission_nits = Get(material.emission_nits()),
          .alpha = material.alpha(),
          .alpha_mode = static_cast<RemoraAlphaMode>(material.alpha_mode()),
          .alpha_cutoff = material.alpha_cutoff(),
          .transmission = material.transmission(),
          .double_sided = material.double_sided(),
          .normal_scale = material.normal_scale(),
          .metallic = material.metallic(),
          .roughness = material.has_roughness() ? material.roughness() : 1};
}

RemoraSkyValues Get(const v1::SceneSky& sky) {
  return {Get(sky.physical().on() ? sky.physical_factor() : sky.radiance_nits()),
          !sky.panorama().empty(), sky.rotation_rad(), sky.extract_sun()};
}

RemoraPhysicalSky Get(const v1::PhysicalSky& sky) {
  if (!sky.on()) return {};
  return {.on = 1, .haze = sky.haze(), .ground_albedo = Get(sky.ground_albedo())};
}

constexpr size_t kNumbersPerJoint = 12;

bool HasSoundPose(const v1::SceneNode& node) {
  const auto finite = [](float x) { return std::isfinite(x); };
  return node.joint_matrices_size() % kNumbersPerJoint == 0 &&
         std::all_of(node.joint_matrices().begin(), node.joint_matrices().end(), finite) &&
         std::all_of(node.morph_weights().begin(), node.morph_weights().end(), finite);
}

}  // namespace

// From an asset's id to its place in the state's list.
class OwnedScene::AssetIndex {
 public:
  explicit AssetIndex(const v1::SceneState& state) {
    for (int i = 0; i < state.assets_size(); ++i) places_.emplace(state.assets(i).id(), i);
  }

  [[nodiscard]] uint32_t Find(std::string_view id) const {
    const auto found = places_.find(id);
    return found == places_.end() ? REMORA_NO_INDEX : found->second;
  }

  // An empty id stands for no asset, and is in order.
  [[nodiscard]] bool Dangles(std::string_view id) const {
    return !id.empty() && !places_.contains(id);
  }

 private:
  absl::flat_hash_map<std::string_view, uint32_t> places_;
};

OwnedScene::OwnedScene(std::shared_ptr<const v1::SceneState> state, SceneSource source)
    : state_(std::move(state)),
      source_(std::move(source)),
      fingerprint_(absl::BytesToHexString(state_->fingerprint())) {
  const AssetIndex index(*state_);
  ListAssets();
  ListTextures(index);
  ListMaterials(index);
  ListMeshes(index);
  ListNodes(index);
  for (const auto& light : state_->lights()) lights_.push_back(Get(light));
  for (const auto& camera : state_->cameras()) cameras_.push_back(Get(camera));
  if (index.Dangles(state_->sky().panorama())) NoteMalformed("sky");

  RemoraSceneContent& content = *this;
  content = {.assets = assets_.data(),
             .asset_count = assets_.size(),
             .meshes = meshes_.data(),
             .mesh_count = meshes_.size(),
             .materials = material_contents_.data(),
             .low_m = Get(state_->low_m()),
             .high_m = Get(state_->high_m()),
             .panorama = index.Find(state_->sky().panorama()),
             .textures = textures_.data(),
             .texture_count = textures_.size()};
  scene_ = {.revision = state_->revision(),
            .lights = lights_.data(),
            .light_count = lights_.size(),
            .nodes = nodes_.data(),
            .node_count = nodes_.size(),
            .materials = materials_.data(),
            .material_count = materials_.size(),
            .sky = Get(state_->sky()),
            .fingerprint = fingerprint_.c_str(),
            .cameras = cameras_.data(),
            .camera_count = cameras_.size(),
            .content = &content,
            .physical_sky = Get(state_->sky().physical())};
}

void OwnedScene::ListAssets() {
  asset_ids_.reserve(state_->assets_size());  // So that the strings stay where they are.
  for (const v1::SceneAsset& asset : state_->assets()) {
    assets_.push_back(
        {asset_ids_.emplace_back(absl::BytesToHexString(asset.id())).c_str(), asset.weight()});
  }
}

void OwnedScene::ListTextures(const AssetIndex& index) {
  for (const v1::SceneImage& texture : state_->textures()) {
    textures_.push_back({texture.name().c_str(), texture.id(), index.Find(texture.image())});
  }
}

void OwnedScene::ListMaterials(const AssetIndex& index) {
  const auto texture = [&](const v1::SceneTexture& map) {
    if (index.Dangles(map.image()) || map.uv_set() > 1) NoteMalformed("textures");
    return Get(map, index.Find(map.image()));
  };
  for (const v1::SceneMaterial& material : state_->materials()) {
    const RemoraMaterialValues values = Get(material);
    materials_.push_back({.name = material.name().c_str(), .id = material.id(), .values = values});
    material_contents_.push_back(
        {.base_color_texture = texture(material.base_color_texture()),
         .normal_texture = texture(material.normal_texture()),
         .emission_texture = texture(material.emission_texture()),
         .normal_scale = material.normal_scale(),
         .alpha_mode = static_cast<RemoraAlphaMode>(material.alpha_mode()),
         .alpha = material.alpha(),
         .alpha_cutoff = material.alpha_cutoff(),
         .transmission = material.transmission(),
         .double_sided = material.double_sided(),
         .metallic = values.metallic,
         .roughness = values.roughness,
         .metallic_roughness_texture = texture(material.metallic_roughness_texture())});
  }
}

void OwnedScene::ListMeshes(const AssetIndex& index) {
  primitives_.reserve(state_->meshes_size());
  for (const v1::SceneMesh& mesh : state_->meshes()) {
    std::vector<RemoraPrimitive>& primitives = primitives_.emplace_back();
    for (const v1::ScenePrimitive& primitive : mesh.primitives()) {
      const uint32_t geometry = index.Find(primitive.geometry());
      if (geometry != REMORA_NO_INDEX && primitive.material() < materials_.size()) {
        primitives.push_back({geometry, primitive.material()});
      } else {
        NoteMalformed("meshes");
      }
    }
    meshes_.push_back({primitives.data(), primitives.size(), mesh.name().c_str(), mesh.id()});
  }
}

void OwnedScene::ListNodes(const AssetIndex& index) {
  for (const v1::SceneNode& node : state_->nodes()) {
    RemoraSceneNode out{.name = node.name().c_str(),
                        .id = node.id(),
                        .parent = node.parent(),
                        .visible = node.visible(),
                        .mesh = REMORA_NO_INDEX,
                        .placements = index.Find(node.placements()),
                        .owner = node.owner().c_str(),
                        .shadowless = node.shadowless(),
                        .values = Get(node.values())};
    const bool placed = node.to_world_size() == std::ssize(out.to_world);
    if (placed) std::copy(node.to_world().begin(), node.to_world().end(), out.to_world);
    if (node.has_mesh() && placed && node.mesh() < meshes_.size() &&
        !index.Dangles(node.placements())) {
      out.mesh = node.mesh();
      out.values.mesh_id = meshes_[out.mesh].id;
      out.values.mesh_name = meshes_[out.mesh].name;
    } else if (node.has_mesh()) {
      NoteMalformed("nodes");
    }
    if (!HasSoundPose(node)) {
      NoteMalformed("poses");
    } else if (!node.joint_matrices().empty() || !node.morph_weights().empty()) {
      out.values.pose = &poses_.emplace_back(
          RemoraPose{node.joint_matrices().data(), node.joint_matrices_size() / kNumbersPerJoint,
                     node.morph_weights().data(), static_cast<size_t>(node.morph_weights_size())});
    }
    nodes_.push_back(out);
  }
}

void OwnedScene::NoteMalformed(const char* what) {
  fault_.Update(absl::DataLossError(absl::StrCat("the scene has malformed ", what)));
}

absl::Status ForeignScene() {
  return absl::InvalidArgumentError("the scene is not one that a client gave");
}

}  // namespace remora
