#include "server/scene/exporter.h"

#include <limits>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "proto/codec/compression.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/fingerprint.h"
#include "server/scene/images.h"
#include "server/scene/messages.h"

namespace remora {
namespace {

// Well under the 4 MiB that gRPC accepts by default. Smaller chunks only add messages.
constexpr size_t kSceneChunkBytes = 1 << 20;
// In texels. A narrower sky is blurred in the preview, and a wider one is slow to download.
constexpr int kPreviewPanoramaWidth = 2048;
// Protocol Buffers end at 2 GiB, and an index can take 5 bytes where the weight counts 2.
constexpr double kMaxAssetWeightBytes = std::numeric_limits<int32_t>::max() * 0.4;

template <typename T>
void AddFloats(google::protobuf::RepeatedField<float>* out, const std::vector<T>& values) {
  const auto* floats = reinterpret_cast<const float*>(values.data());
  out->Add(floats, floats + values.size() * (sizeof(T) / sizeof(float)));
}

void FillAsset(v1::Asset& asset, const Primitive& primitive) {
  v1::GeometryAsset* out = asset.mutable_geometry();
  AddFloats(out->mutable_positions(), primitive.positions);
  AddFloats(out->mutable_normals(), primitive.normals);
  AddFloats(out->mutable_uv0(), primitive.uvs[0]);
  AddFloats(out->mutable_uv1(), primitive.uvs[1]);
  AddFloats(out->mutable_colors(), primitive.colors);
  uint32_t last = 0;
  for (const uint32_t index : primitive.indices) {
    out->add_index_deltas(static_cast<int32_t>(index - last));
    last = index;
  }
}

void FillAsset(v1::Asset& asset, const Image& image) {
  v1::ImageAsset* out = asset.mutable_image();
  out->set_width(image.width);
  out->set_height(image.height);
  out->set_file(image.file.empty() ? EncodePng(image) : image.file);
}

void FillAsset(v1::Asset& asset, const Placements& placements) {
  AddFloats(asset.mutable_placements()->mutable_to_node(), placements);
}

// A larger panorama is averaged down, which keeps the energy of its sun.
void FillAsset(v1::Asset& asset, const Panorama& panorama) {
  const int step = (panorama.width + kPreviewPanoramaWidth - 1) / kPreviewPanoramaWidth;
  const size_t width = (panorama.width + step - 1) / step;
  const size_t height = (panorama.height + step - 1) / step;
  std::vector<glm::vec4> sums(width * height, glm::vec4(0));
  for (size_t i = 0; i < panorama.texels.size(); ++i) {
    sums[i / panorama.width / step * width + i % panorama.width / step] +=
        glm::vec4(panorama.texels[i], 1);
  }
  v1::PanoramaAsset* out = asset.mutable_panorama();
  out->set_width(width);
  out->set_height(height);
  for (const glm::vec4 sum : sums) {
    for (int c = 0; c < 3; ++c) out->add_texels(sum[c] / sum.w);
  }
}

uint64_t WeightOf(const Primitive& p) {
  return 12 * (p.positions.size() + p.normals.size()) + 8 * (p.uvs[0].size() + p.uvs[1].size()) +
         16 * p.colors.size() + 2 * p.indices.size();
}
uint64_t WeightOf(const Image& i) { return i.file.empty() ? i.rgba.size() / 2 : i.file.size(); }
uint64_t WeightOf(const Placements& placements) { return 48 * placements.size(); }
uint64_t WeightOf(const Panorama& panorama) {
  return 12 * std::min<uint64_t>(panorama.texels.size(),
                                 kPreviewPanoramaWidth * kPreviewPanoramaWidth / 2);
}

std::vector<v1::SceneChunk> ToChunks(std::string_view id,
                                     const google::protobuf::MessageLite& item) {
  const std::string frame = Compress(item.SerializeAsString());
  std::vector<v1::SceneChunk> chunks;
  for (size_t at = 0; at < frame.size(); at += kSceneChunkBytes) {
    v1::SceneChunk& chunk = chunks.emplace_back();
    chunk.set_asset_id(std::string(id));
    chunk.set_size(frame.size());
    chunk.set_data(frame.substr(at, kSceneChunkBytes));
  }
  return chunks;
}

}  // namespace

struct SceneExporter::Assets {
  struct Entry {
    std::variant<const Primitive*, const Image*, const Placements*, const Panorama*> content;
    uint64_t weight;
  };

  explicit Assets(const SceneEditor& editor) : owner(editor) {
    const Scene& scene = owner.loaded();
    for (const auto& mesh : scene.meshes) {
      for (const Primitive& primitive : mesh->primitives) Add(&primitive);
    }
    for (const auto& image : scene.images) Add(image.get());
    for (const Node& node : scene.nodes) Add(node.placements.get());
    Add(scene.sky.panorama.get());
  }

  template <typename T>
  void Add(const T* content) {
    if (content == nullptr) return;
    const std::string& id = ids[content] = ContentId(*content);
    if (entries.try_emplace(id, Entry{content, WeightOf(*content)}).second) order.push_back(id);
  }

  void FillTexture(v1::SceneTexture* out, const Texture& texture) const {
    out->set_image(ids.at(owner.loaded().images[texture.image].get()));
    out->set_uv_set(texture.uv_set);
    for (int i = 0; i < 6; ++i) out->add_uv_transform(texture.uv_transform[i / 2][i % 2]);
    out->set_wrap_u(static_cast<v1::SceneTexture::Wrap>(texture.wrap_u));
    out->set_wrap_v(static_cast<v1::SceneTexture::Wrap>(texture.wrap_v));
  }

  void AddMaterials(v1::SceneState& state, const Scene& scene) const {
    for (const Material& m : scene.materials) {
      v1::SceneMaterial* out = state.add_materials();
      out->set_id(state.materials_size());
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
    }
  }

  void AddMeshes(v1::SceneState& state, const Scene& scene) const {
    for (const auto& mesh : scene.meshes) {
      v1::SceneMesh* out = state.add_meshes();
      for (const Primitive& primitive : mesh->primitives) {
        v1::ScenePrimitive* part = out->add_primitives();
        part->set_geometry(ids.at(&primitive));
        part->set_material(primitive.material);
      }
    }
  }

  void AddNodes(v1::SceneState& state, const Scene& scene) const {
    const NodePoses poses(scene);
    state.mutable_nodes()->Reserve(static_cast<int>(scene.nodes.size()));
    for (const Node& node : scene.nodes) {
      v1::SceneNode* out = state.add_nodes();
      const Pose pose = poses.Of(node);
      out->set_id(node.id);
      out->set_name(node.name);
      out->set_parent(node.parent);
      Fill(out->mutable_values(), node);
      out->mutable_to_world()->Reserve(12);
      for (int i = 0; i < 12; ++i) out->add_to_world(pose.to_world[i / 3][i % 3]);
      out->set_visible(pose.visible);
      if (node.mesh >= 0) out->set_mesh(node.mesh);
      if (node.placements) out->set_placements(ids.at(node.placements.get()));
    }
  }

  SceneEditor owner;  // Keeps alive what the rest points to.
  absl::flat_hash_map<const void*, std::string> ids;
  absl::flat_hash_map<std::string, Entry> entries;
  std::vector<std::string> order;
};

SceneExporter::SceneExporter(const SceneEditor& editor)
    : assets_(std::make_shared<Assets>(editor)) {}

v1::SceneState SceneExporter::State(const SceneEditor& editor, uint64_t revision) const {
  const Scene& scene = editor.scene();
  v1::SceneState state;
  state.set_revision(revision);
  state.set_fingerprint(editor.fingerprint());
  for (const std::string& id : assets_->order) {
    v1::SceneAsset* asset = state.add_assets();
    asset->set_id(id);
    asset->set_weight(assets_->entries.at(id).weight);
  }
  assets_->AddMeshes(state, scene);
  assets_->AddMaterials(state, scene);
  assets_->AddNodes(state, scene);
  for (const auto* lights : {&scene.lights, &scene.hidden_lights}) {
    for (const Light& light : *lights) {
      v1::SceneLight* out = state.add_lights();
      out->set_id(light.id);
      out->set_name(light.name);
      Fill(out->mutable_values(), light);
      out->set_node(light.node);
      out->set_visible(lights == &scene.lights);
    }
  }
  for (const Camera& camera : scene.cameras) {
    v1::SceneCamera* out = state.add_cameras();
    out->set_name(camera.name);
    Fill(out->mutable_position_m(), camera.position_m);
    Fill(out->mutable_forward(), camera.forward);
    Fill(out->mutable_up(), camera.up);
    out->set_vertical_fov_rad(camera.vertical_fov_rad);
  }
  Fill(state.mutable_sky()->mutable_radiance_nits(), scene.sky.radiance_nits);
  if (scene.sky.panorama)
    state.mutable_sky()->set_panorama(assets_->ids.at(scene.sky.panorama.get()));
  state.mutable_edits()->Swap(editor.NetEdits().mutable_edits());
  const Bounds bounds = editor.bounds();
  Fill(state.mutable_low_m(), bounds.low_m);
  Fill(state.mutable_high_m(), bounds.high_m);
  return state;
}

std::vector<v1::SceneChunk> SceneExporter::PackState(const SceneEditor& editor,
                                                     uint64_t revision) const {
  return ToChunks("", State(editor, revision));
}

absl::StatusOr<std::vector<v1::SceneChunk>> SceneExporter::PackAsset(std::string_view id) const {
  const auto entry = assets_->entries.find(std::string(id));
  if (entry == assets_->entries.end()) {
    return absl::NotFoundError("the scene has no such asset; it may have been swapped");
  }
  if (entry->second.weight > kMaxAssetWeightBytes) {
    return absl::ResourceExhaustedError("a mesh is too large to preview; split it");
  }
  v1::Asset asset;
  std::visit([&](const auto* content) { FillAsset(asset, *content); }, entry->second.content);
  return ToChunks(id, asset);
}

absl::StatusOr<v1::PackedScene> SceneExporter::PackAll(const SceneEditor& editor,
                                                       uint64_t revision) const {
  v1::PackedScene packed;
  for (v1::SceneChunk& chunk : PackState(editor, revision)) *packed.add_chunks() = std::move(chunk);
  for (const std::string& id : assets_->order) {
    auto chunks = PackAsset(id);
    if (!chunks.ok()) return chunks.status();
    for (v1::SceneChunk& chunk : *chunks) *packed.add_chunks() = std::move(chunk);
  }
  if (packed.ByteSizeLong() > std::numeric_limits<int32_t>::max()) {
    return absl::ResourceExhaustedError("the scene's meshes and images exceed 2 GiB");
  }
  return packed;
}

}  // namespace remora
