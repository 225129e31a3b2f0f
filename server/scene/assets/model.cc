#include "server/scene/assets/model.h"

#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/assets/geometry_asset.h"
#include "server/scene/load.h"
#include "server/scene/messages.h"
#include "server/scene/text.h"

namespace remora {
namespace {

// A node that is sheared by less is taken for one whose matrix was rounded.
constexpr double kLeastShear = 1e-4;

absl::Status AddPart(const v1::Asset& message, AssetRef& part) {
  const absl::StatusOr<AssetRef> asset = EncodeAsset(message);
  if (asset.ok()) part = *asset;
  return asset.status();
}

absl::Status SplitMeshes(Model& model) {
  for (size_t i = 0; i < model.scene.meshes.size(); ++i) {
    const Mesh& mesh = *model.scene.meshes[i];
    auto blank = std::make_shared<Mesh>(Mesh{{}, mesh.rest});
    std::vector<AssetRef>& parts = model.geometries.emplace_back();
    for (const Primitive& primitive : mesh.primitives) {
      v1::Asset message;
      WriteGeometryAsset(primitive, message.mutable_geometry());
      if (absl::Status status = AddPart(message, parts.emplace_back()); !status.ok()) return status;
      blank->primitives.emplace_back().material = primitive.material;
    }
    model.scene.meshes.Mutable(i) = std::move(blank);
  }
  return absl::OkStatus();
}

absl::Status SplitImages(Model& model) {
  for (const auto& image : std::exchange(model.scene.images, {})) {
    v1::Asset message;
    v1::ImageAsset* out = message.mutable_image();
    out->set_width(image->width);
    out->set_height(image->height);
    out->set_file(image->file);
    if (image->file.empty()) out->set_rgba(image->rgba.data(), image->rgba.size());
    if (absl::Status status = AddPart(message, model.images.emplace_back()); !status.ok()) {
      return status;
    }
  }
  return absl::OkStatus();
}

absl::Status SplitNodes(Model& model) {
  for (Node& node : model.scene.nodes) {
    if (glm::length(node.transform.shear) > kLeastShear) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the node ", Quoted(node.name), " has a matrix with a shear, which glTF does not allow"));
    }
    if (node.placements == nullptr) continue;
    if (node.placements->empty()) {
      node.mesh = -1;
      continue;
    }
    v1::Asset message;
    AddFloats(message.mutable_placements()->mutable_to_node(), *std::exchange(node.placements, {}));
    if (absl::Status status = AddPart(message, model.placements[node.id]); !status.ok()) {
      return status;
    }
  }
  return absl::OkStatus();
}

class Speller {
 public:
  Speller(const Model& model, uint32_t root, absl::FunctionRef<uint32_t()> new_id)
      : model_(model), scene_(model.scene), new_id_(new_id), nodes_{{0, root}} {}

  v1::EditBatch Run() && {
    for (const AssetRef& image : model_.images) {
      v1::AddTexture* edit = batch_.add_edits()->mutable_add_texture();
      edit->set_id(textures_.emplace_back(new_id_()));
      edit->set_image(image->id);
    }
    for (const Material& material : scene_.materials) AddMaterial(material);
    for (size_t mesh = 0; mesh < model_.geometries.size(); ++mesh) AddMesh(mesh);
    for (const Node& node : scene_.nodes) nodes_[node.id] = new_id_();
    for (const Node& node : scene_.nodes) AddNode(node);
    for (const Light& light : scene_.lights) AddLight(light);
    for (const Light& light : scene_.hidden_lights) AddLight(light);
    return std::move(batch_);
  }

 private:
  void AddMaterial(const Material& material) {
    v1::AddMaterial* edit = batch_.add_edits()->mutable_add_material();
    edit->set_id(materials_.emplace_back(new_id_()));
    edit->set_name(material.name);
    Fill(edit->mutable_values(), material, Material(),
         [&](v1::Target* target, int image) { target->set_id(textures_[image]); });
  }

  void AddMesh(size_t mesh) {
    v1::AddMesh* edit = batch_.add_edits()->mutable_add_mesh();
    edit->set_id(meshes_.emplace_back(new_id_()));
    for (size_t i = 0; i < model_.geometries[mesh].size(); ++i) {
      v1::MeshPart* part = edit->add_parts();
      part->set_geometry(model_.geometries[mesh][i]->id);
      part->mutable_material()->set_id(materials_[scene_.meshes[mesh]->primitives[i].material]);
    }
  }

  void AddNode(const Node& node) {
    v1::AddNode* edit = batch_.add_edits()->mutable_add_node();
    edit->set_id(nodes_.at(node.id));
    edit->set_name(node.name);
    edit->mutable_parent()->set_id(nodes_.at(node.parent));
    v1::NodeValues* values = edit->mutable_values();
    Fill(values, node);
    if (node.mesh < 0) return;
    values->mutable_mesh()->set_id(meshes_[node.mesh]);
    if (const auto& weights = scene_.meshes[node.mesh]->rest.morph_weights; !weights.empty()) {
      AddFloats(values->mutable_morph_weights()->mutable_values(), weights);
    }
    if (const auto found = model_.placements.find(node.id); found != model_.placements.end()) {
      edit->set_placements(found->second->id);
    }
    if (node.skin == nullptr) return;
    Skin skin = *node.skin;
    skin.root = nodes_.at(skin.root);
    for (uint32_t& joint : skin.joints) joint = nodes_.contains(joint) ? nodes_.at(joint) : 0;
    Fill(edit->mutable_skin(), skin);
  }

  void AddLight(const Light& light) {
    v1::AddLight* edit = batch_.add_edits()->mutable_add_light();
    edit->set_name(light.name);
    edit->mutable_node()->set_id(nodes_.at(light.node));
    Fill(edit->mutable_values(), light);
    Fill(edit->mutable_on_node(), light);
  }

  const Model& model_;
  const Scene& scene_;
  absl::FunctionRef<uint32_t()> new_id_;
  // The new ids, by the model's own indices and ids.
  std::vector<uint32_t> textures_;
  std::vector<uint32_t> materials_;
  std::vector<uint32_t> meshes_;
  absl::flat_hash_map<uint32_t, uint32_t> nodes_;
  v1::EditBatch batch_;
};

}  // namespace

std::vector<AssetRef> Model::Parts() const {
  std::vector<AssetRef> parts = images;
  for (const auto& mesh : geometries) parts.insert(parts.end(), mesh.begin(), mesh.end());
  for (const auto& [node, asset] : placements) parts.push_back(asset);
  return parts;
}

absl::StatusOr<Model> ReadModel(const v1::ModelAsset& message, uint64_t max_bytes) {
  if (message.files().empty()) return absl::InvalidArgumentError("the model has no files");
  UploadedFiles files;
  for (const v1::ModelAsset::File& file : message.files()) {
    files[file.path()] = std::make_shared<const std::string>(file.data());
  }
  SceneOptions options;
  options.sky_nits = glm::vec3(0);  // Or a model without lights would bring daylight.
  options.limits = WithinBytes({}, max_bytes);
  const std::string& root = message.files(0).path();
  absl::StatusOr<LoadedScene> loaded = LoadUploadedScene(root, files, options);
  if (!loaded.ok()) return loaded.status();

  Model model;
  model.name = std::filesystem::path(root).stem().string();
  model.scene = std::move(loaded->scene);
  model.scene.instances.clear();
  model.scene.cameras.clear();
  model.warnings = std::move(loaded->warnings);
  for (const auto split : {SplitMeshes, SplitImages, SplitNodes}) {
    if (absl::Status status = split(model); !status.ok()) return status;
  }
  return model;
}

v1::EditBatch SpellOut(const Model& model, uint32_t root, absl::FunctionRef<uint32_t()> new_id) {
  return Speller(model, root, new_id).Run();
}

}  // namespace remora
