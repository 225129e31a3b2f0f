#include "server/scene/exporter.h"

#include <limits>
#include <mutex>
#include <numbers>

#include "absl/container/flat_hash_set.h"
#include "proto/codec/compression.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/asset_index.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/messages.h"
#include "server/scene/rectangle.h"
#include "server/scene/saved_cameras.h"
#include "server/scene/sun.h"

namespace remora {

// Keeps the last physical sky, from which the next is quick to make. Thread-safe.
class DaylightCache {
 public:
  std::shared_ptr<const Daylight> For(const SkyConditions& conditions) {
    const std::lock_guard lock(mutex_);
    if (last_ == nullptr || last_->conditions() != conditions) {
      last_ = std::make_shared<Daylight>(conditions, last_.get());
    }
    return last_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const Daylight> last_;
};

namespace {

// `sun` may be null.
void FillDaylight(v1::SceneDaylight* out, const Daylight& daylight, const Light* sun) {
  constexpr float kStepsPerStop = 256;
  constexpr float kBlackNits = 1e-9f;  // Stands for zero, which has no logarithm.
  const SkyConditions& conditions = daylight.conditions();
  if (sun != nullptr) out->set_sun(sun->id);
  Fill(out->mutable_sunlight_share(), SunlightShare(conditions.haze, conditions.towards_sun.y));
  out->set_columns(SkyTable::kColumns);
  out->set_rows(SkyTable::kRows);
  glm::ivec3 last(0);
  for (const glm::vec3& nits : daylight.nits()) {
    const glm::ivec3 steps(glm::round(kStepsPerStop * glm::log2(glm::max(nits, kBlackNits))));
    for (int i = 0; i < 3; ++i) out->add_radiance_deltas(steps[i] - last[i]);
    last = steps;
  }
}

// Well under the 4 MiB that gRPC accepts by default. Smaller chunks only add messages.
constexpr size_t kSceneChunkBytes = 1 << 20;

class StateWriter {
 public:
  StateWriter(const IndexedScene& edited, AssetIndex& index, v1::SceneState& state)
      : edited_(edited), scene_(edited.scene), index_(index), state_(state) {}

  void AddTextures() {
    for (const Content& texture : edited_.textures.catalog.items()) {
      v1::SceneImage* out = state_.add_textures();
      out->set_id(texture.id);
      out->set_name(texture.name);
      out->set_image(List(scene_.images[texture.index]));
    }
  }

  void AddMaterials() {
    material_places_.resize(scene_.materials.size());
    for (const Content& content : edited_.materials.catalog.items()) {
      const Material& m = scene_.materials[content.index];
      material_places_[content.index] = state_.materials_size();
      v1::SceneMaterial* out = state_.add_materials();
      out->set_id(content.id);
      out->set_name(m.name);
      Fill(out->mutable_base_color(), m.base_color);
      out->set_alpha(m.base_color.a);
      if (m.base_color_texture.image >= 0) {
        FillTexture(out->mutable_base_color_texture(), m.base_color_texture);
      }
      if (m.normal_texture.image >= 0) FillTexture(out->mutable_normal_texture(), m.normal_texture);
      out->set_normal_scale(m.normal_scale);
      Fill(out->mutable_emission_nits(), m.emission_nits);
      if (m.emission_texture.image >= 0)
        FillTexture(out->mutable_emission_texture(), m.emission_texture);
      out->set_alpha_mode(static_cast<v1::SceneMaterial::AlphaMode>(m.alpha_mode));
      out->set_alpha_cutoff(m.alpha_cutoff);
      out->set_transmission(m.transmission);
      out->set_double_sided(m.double_sided);
      out->set_metallic(m.metallic);
      out->set_roughness(m.roughness);
      if (m.metallic_roughness_texture.image >= 0) {
        FillTexture(out->mutable_metallic_roughness_texture(), m.metallic_roughness_texture);
      }
    }
  }

  void AddMeshes() {
    mesh_places_.resize(scene_.meshes.size());
    for (const Content& content : edited_.meshes.catalog.items()) {
      mesh_places_[content.index] = state_.meshes_size();
      v1::SceneMesh* out = state_.add_meshes();
      out->set_id(content.id);
      out->set_name(content.name);
      const std::shared_ptr<const Mesh>& mesh = scene_.meshes[content.index];
      for (const Primitive& primitive : mesh->primitives) {
        v1::ScenePrimitive* part = out->add_primitives();
        part->set_geometry(List(mesh, primitive));
        part->set_material(material_places_[primitive.material]);
      }
    }
  }

  void AddNodes() {
    const NodePoses poses(scene_);
    state_.mutable_nodes()->Reserve(static_cast<int>(scene_.nodes.size()));
    for (const Node& node : scene_.nodes) {
      v1::SceneNode* out = state_.add_nodes();
      const Pose pose = poses.Of(node);
      out->set_id(node.id);
      out->set_name(node.name);
      out->set_parent(node.parent);
      Fill(out->mutable_values(), node);
      out->mutable_to_world()->Reserve(12);
      for (int i = 0; i < 12; ++i) out->add_to_world(pose.to_world[i / 3][i % 3]);
      out->set_visible(pose.visible);
      out->set_shadowless(pose.no_shadow);
      out->set_owner(edited_.rights.Of({ThingKind::kNode, node.id}).owner);
      if (node.mesh >= 0) out->set_mesh(mesh_places_[node.mesh]);
      if (node.placements) out->set_placements(List(node.placements));
      if (!node.skin && !node.deformation) continue;
      const Instance* instance = scene_.instances.Find(uint64_t{node.id} << 32);
      if (instance == nullptr || !instance->deformation) continue;
      AddFloats(out->mutable_joint_matrices(), instance->deformation->joints);
      AddFloats(out->mutable_morph_weights(), instance->deformation->morph_weights);
    }
  }

  // A client that knows no rectangles can take it for a spot that lights all before it.
  static void ListRectangle(const Light& light, v1::LightValues& out) {
    out.set_inner_cone_rad(0);
    out.set_outer_cone_rad(glm::half_pi<float>());
    out.set_width_m(light.width_m);
    out.set_height_m(light.height_m);
    Fill(out.mutable_up(), HeightAxisOf(light));
  }

  void AddLightsAndCameras() {
    for (const auto* lights : {&scene_.lights, &scene_.hidden_lights}) {
      for (const Light& light : *lights) {
        v1::SceneLight* out = state_.add_lights();
        out->set_id(light.id);
        out->set_name(light.name);
        Fill(out->mutable_values(), light);
        if (light.type == LightType::kRectangle) ListRectangle(light, *out->mutable_values());
        out->set_node(light.node);
        out->set_visible(lights == &scene_.lights);
      }
    }
    for (const Camera& camera : scene_.cameras) {
      v1::SceneCamera* out = state_.add_cameras();
      Fill(out, camera);
      out->set_saved(camera.saved);
    }
  }

  void AddSky(DaylightCache& daylights) {
    const Sky& sky = scene_.sky;
    v1::SceneSky* out = state_.mutable_sky();
    Fill(out->mutable_radiance_nits(), sky.radiance_nits);
    out->set_rotation_rad(sky.rotation_rad);
    out->set_extract_sun(sky.extract_sun);
    if (sky.panorama) out->set_panorama(List(sky.panorama));
    if (!sky.atmosphere) return;
    Fill(out->mutable_physical(), *sky.atmosphere);
    Fill(out->mutable_physical_factor(), sky.radiance_nits);
    const Light* sun = SunOf(scene_);
    const auto daylight = daylights.For(ConditionsOf(*sky.atmosphere, sun));
    Fill(out->mutable_radiance_nits(),
         sky.radiance_nits * daylight->skylight_lux() / std::numbers::pi_v<float>);
    FillDaylight(out->mutable_daylight(), *daylight, sun);
  }

 private:
  // Returns its id.
  template <typename T>
  std::string List(const std::shared_ptr<const T>& content) {
    const AssetIndex::Listing listing = index_.List(content);
    if (listed_.insert(listing.id).second) {
      v1::SceneAsset* asset = state_.add_assets();
      asset->set_id(listing.id);
      asset->set_weight(listing.weight);
    }
    return listing.id;
  }
  std::string List(const std::shared_ptr<const Mesh>& mesh, const Primitive& primitive) {
    return List(std::shared_ptr<const Primitive>(mesh, &primitive));
  }

  void FillTexture(v1::SceneTexture* out, const Texture& texture) {
    out->set_image(List(scene_.images[texture.image]));
    out->set_uv_set(texture.uv_set);
    for (int i = 0; i < 6; ++i) out->add_uv_transform(texture.uv_transform[i / 2][i % 2]);
    out->set_wrap_u(static_cast<v1::SceneTexture::Wrap>(texture.wrap_u));
    out->set_wrap_v(static_cast<v1::SceneTexture::Wrap>(texture.wrap_v));
  }

  const IndexedScene& edited_;
  const Scene& scene_;
  AssetIndex& index_;
  v1::SceneState& state_;
  absl::flat_hash_set<std::string> listed_;
  // In the state's lists, which have no blanks, by index.
  std::vector<uint32_t> material_places_;
  std::vector<uint32_t> mesh_places_;
};

}  // namespace

std::vector<v1::SceneChunk> ToChunks(std::string_view id, std::string_view frame) {
  std::vector<v1::SceneChunk> chunks;
  for (size_t at = 0; at < frame.size(); at += kSceneChunkBytes) {
    v1::SceneChunk& chunk = chunks.emplace_back();
    chunk.set_asset_id(std::string(id));
    chunk.set_size(frame.size());
    chunk.set_data(std::string(frame.substr(at, kSceneChunkBytes)));
  }
  return chunks;
}

SceneExporter::SceneExporter(const SceneEditor& editor)
    : index_(std::make_shared<AssetIndex>()), daylight_(std::make_shared<DaylightCache>()) {
  v1::SceneState state;
  StateWriter writer(editor.indexed(), *index_, state);
  writer.AddTextures();
  writer.AddMaterials();
  writer.AddMeshes();
  writer.AddSky(*daylight_);
}

v1::SceneState SceneExporter::State(const SceneEditor& editor, uint64_t revision) const {
  v1::SceneState state;
  state.set_revision(revision);
  state.set_fingerprint(editor.fingerprint());
  StateWriter writer(editor.indexed(), *index_, state);
  writer.AddTextures();
  writer.AddMaterials();
  writer.AddMeshes();
  writer.AddNodes();
  writer.AddLightsAndCameras();
  writer.AddSky(*daylight_);
  const SceneEditor lasting = editor.WithoutTransients();
  // A released library would save a camera's edit as an empty one, in a file that no server loads.
  state.mutable_edits()->Swap(WithoutCameraEdits(lasting.NetEdits()).mutable_edits());
  for (const AssetRef& asset : lasting.Assets()) state.add_edit_assets(asset->id);
  const Bounds bounds = editor.bounds();
  Fill(state.mutable_low_m(), bounds.low_m);
  Fill(state.mutable_high_m(), bounds.high_m);
  return state;
}

std::vector<v1::SceneChunk> SceneExporter::PackState(const SceneEditor& editor,
                                                     uint64_t revision) const {
  const std::lock_guard lock(*packing_);
  return ToChunks("", Compress(State(editor, revision).SerializeAsString()));
}

absl::StatusOr<std::vector<v1::SceneChunk>> SceneExporter::PackAsset(std::string_view id) const {
  const std::lock_guard lock(*packing_);
  v1::Asset asset;
  if (absl::Status status = index_->Fill(id, &asset); !status.ok()) return status;
  return ToChunks(id, Compress(asset.SerializeAsString()));
}

absl::StatusOr<v1::PackedScene> SceneExporter::PackAll(const SceneEditor& editor,
                                                       uint64_t revision) const {
  v1::PackedScene packed;
  const v1::SceneState state = State(editor, revision);
  for (v1::SceneChunk& chunk : ToChunks("", Compress(state.SerializeAsString()))) {
    *packed.add_chunks() = std::move(chunk);
  }
  for (const v1::SceneAsset& asset : state.assets()) {
    auto chunks = PackAsset(asset.id());
    if (!chunks.ok()) return chunks.status();
    for (v1::SceneChunk& chunk : *chunks) *packed.add_chunks() = std::move(chunk);
  }
  if (packed.ByteSizeLong() > std::numeric_limits<int32_t>::max()) {
    return absl::ResourceExhaustedError("the scene's meshes and images exceed 2 GiB");
  }
  return packed;
}

}  // namespace remora
