// remora edit
#include <utf8cpp/utf8.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/edit_flags.h"
#include "client/cli/gltf_files.h"
#include "client/conversions.h"
#include "client/edit/upload.h"
#include "proto/files/edits_file.h"
#include "proto/wording/wrong_kind.h"

namespace remora::cli {
namespace {

absl::Status AboutFile(const std::string& path, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(path, ": ", status.message())};
}

// A batch, and the assets that it names.
struct EditsToSend {
  v1::EditBatch batch;
  std::vector<OutgoingAsset> assets;

  absl::Status AddEditsFile(const std::string& path) {
    const absl::StatusOr<std::string> text = ReadTextFile(path);
    if (!text.ok()) return text.status();
    absl::StatusOr<v1::EditsFile> file = ParseEditsFile(*text);
    if (!file.ok()) return AboutFile(path, file.status());
    batch.mutable_edits()->MergeFrom(file->edits());
    for (v1::SavedAsset& saved : *file->mutable_assets()) {
      absl::StatusOr<OutgoingAsset> asset =
          OutgoingAsset::FromFrame(std::move(*saved.mutable_frame()));
      if (!asset.ok()) return AboutFile(path + ": an asset is damaged", asset.status());
      assets.push_back(*std::move(asset));
    }
    return absl::OkStatus();
  }

  // These two put the asset's id into `id`.
  absl::Status AddModel(const std::string& path, std::string* id) {
    absl::StatusOr<std::vector<GltfFile>> files = ReadGltfFiles(path);
    if (!files.ok()) return files.status();
    v1::Asset asset;
    for (GltfFile& file : *files) {
      if (!utf8::is_valid(file.path))
        return absl::InvalidArgumentError("a file's name is not UTF-8");
      v1::ModelAsset::File& added = *asset.mutable_model()->add_files();
      added.set_path(file.path);
      added.set_data(std::move(file.content));
    }
    return AboutFile(path, AddAsset(std::move(asset), id));
  }

  absl::Status AddPanorama(const std::string& path, std::string* id) {
    absl::StatusOr<std::string> content = ReadWholeFile(path);
    if (!content.ok()) return content.status();
    // The server would refuse it too, but after the upload and without its name.
    if (absl::Status status = NameWrongKind(path, *content, FileKind::kPanorama); !status.ok())
      return status;
    v1::Asset asset;
    asset.mutable_panorama()->set_file(*std::move(content));
    return AboutFile(path, AddAsset(std::move(asset), id));
  }

  absl::Status AddAsset(v1::Asset asset, std::string* id) {
    absl::Status status = assets.emplace_back(std::move(asset)).Name();
    *id = assets.back().id();
    return status;
  }

  absl::Status SendAssets(Connection& connection) {
    CallRunner runner(connection);
    const auto warnings = UploadAssets(runner, assets, std::nullopt);
    if (!warnings.ok()) return warnings.status();
    for (const std::string& warning : *warnings) PrintWarning(warning);
    return absl::OkStatus();
  }
};

class EditCommand final : public RemoteCommand {
  void DeclareOwn(Flags& flags) override {
    flags.Add("--light", &light_, "The light to change").Value("NAME");
    flags.Add("--add-light", &new_light_, "Add a light, by default a white point of no intensity")
        .Value("NAME");
    light_flags_.Declare(flags);
    flags.Add("--node", &node_, "The node to change").Value("NAME");
    node_flags_.Declare(flags);
    flags.Add("--shadow", &shadow_, "Light or node: whether it casts shadows").OneOf({"on", "off"});
    flags.Add("--copy", &copy_, "Node: copy it under this name, and change the copy").Value("NAME");
    flags.Add("--remove", &remove_, "Remove the light or the node");
    flags.Add("--with-content", &with_content_,
              "Node: remove the meshes that were added for it too");
    flags
        .Add("--add-model", &model_,
             "Add a .gltf or .glb under a new node, which takes node values")
        .Value("FILE");
    flags.Add("--name", &model_name_, "Model: the new node's name, if not the file's")
        .Value("NAME");
    flags.Add("--parent", &parent_, "Model: the node to put it under").Value("NAME");
    flags.Add("--material", &material_, "The material to change").Value("NAME");
    material_flags_.Declare(flags);
    flags.Add("--id", &id_, "Picks one of the lights, nodes or materials that share a name")
        .Value("N")
        .Within(1, std::numeric_limits<int>::max());
    flags.Add("--grant", &player_, "Give a player, or * for all, the light, node or material")
        .Value("PLAYER");
    flags.Add("--access", &access_, "Grant: what the player may do, if not change it")
        .OneOf({"none", "change", "remove", "own"});
    sky_flags_.Declare(flags);
    flags.Add("--file", &file_, "First apply the edits of this edits file").Value("FILE");
    flags.Add("--reset", &reset_, "Before all else, take back every edit of the world");
  }

  absl::Status RunWith(Connection& connection) override {
    if (light_ || new_light_) light_flags_.shadow = shadow_;
    if (node_ || model_) node_flags_.shadow = shadow_;
    if (const char* mistake = FindMistake()) return absl::InvalidArgumentError(mistake);
    EditsToSend edits;
    if (absl::Status status = Collect(edits); !status.ok()) return status;
    v1::EditResult result;
    const auto send = [&] {
      const absl::Status status = edits.SendAssets(connection);
      return status.ok() ? connection.Request("Edit", edits.batch, &result, kCallTimeout) : status;
    };
    absl::Status status = send();
    // The world may have dropped an asset since it was sent.
    if (absl::IsFailedPrecondition(status) && !edits.assets.empty()) status = send();
    if (!status.ok()) return status;
    absl::PrintF("revision %d\n", result.revision());
    if (result.save_error().empty()) return status;
    return absl::DataLossError(
        "the edit is applied, so don't send it again, but a restart would lose it until the server "
        "can save it: " +
        result.save_error());
  }

  absl::Status Collect(EditsToSend& edits) const {
    v1::EditBatch& batch = edits.batch;
    batch.set_brief(true);
    batch.set_wait_for_save(true);
    absl::Status status;
    if (reset_) batch.add_edits()->mutable_reset();
    if (file_) status.Update(edits.AddEditsFile(*file_));
    if (model_) {
      v1::AddModel& add = *batch.add_edits()->mutable_add_model();
      add.set_name(model_name_.value_or(""));
      if (parent_) add.mutable_parent()->set_name(*parent_);
      *add.mutable_values() = node_flags_.Values();
      status.Update(edits.AddModel(*model_, add.mutable_model()));
    }
    if (node_ && !player_) *batch.add_edits() = NodeEdit();
    if ((light_ && !player_) || new_light_) *batch.add_edits() = LightEdit();
    if (material_ && !player_) *batch.add_edits() = MaterialEdit();
    if (player_) *batch.add_edits() = AccessEdit();
    if (sky_flags_.any()) {
      v1::SetSky& sky = *batch.add_edits()->mutable_set_sky() = sky_flags_.Values();
      if (sky_flags_.panorama_file) {
        status.Update(edits.AddPanorama(*sky_flags_.panorama_file, sky.mutable_panorama_asset()));
      }
    }
    return status;
  }

  // No flag may go unused, as its user would think that it had been applied.
  [[nodiscard]] const char* FindMistake() const {
    const bool light_values = light_flags_.Values().ByteSizeLong() > 0;
    const bool node_values = node_flags_.Values().ByteSizeLong() > 0 || copy_;
    const bool material_values = material_flags_.Values().ByteSizeLong() > 0;
    const int targets = light_.has_value() + node_.has_value() + material_.has_value();
    if (light_ && new_light_) return "give --light or --add-light, not both";
    if (node_flags_.hide && node_flags_.show) return "give --hide or --show, not both";
    if (light_flags_.color && light_flags_.kelvin) return "give --color or --kelvin, not both";
    if (shadow_ && light_flags_.shadow.has_value() == node_flags_.shadow.has_value()) {
      return "--shadow needs either a light or a node";
    }
    if (light_values && !light_ && !new_light_)
      return "a light's values need --light or --add-light";
    if (model_ && (node_ || copy_)) return "give --add-model or --node, not both";
    if (node_values && !node_ && !model_) return "a node's values need --node or --add-model";
    if (!node_flags_.MorphWeights()) return "--morph-weights needs finite numbers with commas";
    if ((model_name_ || parent_) && !model_) return "--name and --parent need --add-model";
    if (with_content_ && !(remove_ && node_)) return "--with-content needs --node and --remove";
    if (access_ && !player_) return "--access needs --grant";
    if (material_values && !material_) return "a material's values need --material";
    if (id_ && targets != 1) return "--id needs just one of --light, --node and --material";
    if (player_) {
      const bool changes = (light_ && light_values) || (node_ && node_values) || material_values;
      if (targets == 1 && !changes && !remove_) return nullptr;
      return "--grant needs just one of --light, --node and --material, and no values for it";
    }
    if (remove_ &&
        (light_.has_value() == node_.has_value() || (light_ && light_values) || node_values)) {
      return "--remove needs either --light or --node, and no values for it";
    }
    if (light_ && !light_values && !remove_) return "--light needs a value, such as --intensity";
    if (node_ && !node_values && !remove_) return "--node needs a value, such as --translation";
    if (material_ && !material_values) return "--material needs a value, such as --base-color";
    if (targets == 0 && !new_light_ && !sky_flags_.any() && !file_ && !model_ && !reset_) {
      return "nothing to change; `remora edit --help` lists what can be";
    }
    return nullptr;
  }

  [[nodiscard]] v1::Target TargetNamed(const std::string& name) const {
    v1::Target target;
    target.set_name(name);
    target.set_id(static_cast<uint32_t>(id_.value_or(0)));
    return target;
  }

  [[nodiscard]] v1::Edit LightEdit() const {
    v1::Edit edit;
    if (new_light_) {
      edit.mutable_add_light()->set_name(*new_light_);
      *edit.mutable_add_light()->mutable_values() = light_flags_.Values();
    } else if (remove_) {
      *edit.mutable_remove_light()->mutable_light() = TargetNamed(*light_);
    } else {
      *edit.mutable_set_light()->mutable_light() = TargetNamed(*light_);
      *edit.mutable_set_light()->mutable_values() = light_flags_.Values();
    }
    return edit;
  }

  [[nodiscard]] v1::Edit NodeEdit() const {
    v1::Edit edit;
    if (copy_) {
      *edit.mutable_copy_node()->mutable_node() = TargetNamed(*node_);
      *edit.mutable_copy_node()->mutable_values() = node_flags_.Values();
      edit.mutable_copy_node()->set_name(*copy_);
    } else if (remove_) {
      *edit.mutable_remove_node()->mutable_node() = TargetNamed(*node_);
      edit.mutable_remove_node()->set_with_content(with_content_);
    } else {
      *edit.mutable_set_node()->mutable_node() = TargetNamed(*node_);
      *edit.mutable_set_node()->mutable_values() = node_flags_.Values();
    }
    return edit;
  }

  [[nodiscard]] v1::Edit MaterialEdit() const {
    v1::Edit edit;
    *edit.mutable_set_material() = material_flags_.Values();
    *edit.mutable_set_material()->mutable_material() = TargetNamed(*material_);
    return edit;
  }

  [[nodiscard]] v1::Edit AccessEdit() const {
    v1::Edit edit;
    v1::SetAccess& set = *edit.mutable_set_access();
    if (light_) set.set_kind(v1::THING_KIND_LIGHT);
    if (material_) set.set_kind(v1::THING_KIND_MATERIAL);
    *set.mutable_target() = TargetNamed(light_.value_or(material_.value_or(node_.value_or(""))));
    set.set_player(*player_);
    const std::string name = "ACCESS_" + absl::AsciiStrToUpper(access_.value_or("change"));
    if (v1::SetAccess::Access access{}; v1::SetAccess::Access_Parse(name, &access)) {
      set.set_access(access);
    }
    return edit;
  }

  OptionalText light_, new_light_, node_, copy_, material_, file_;
  OptionalText model_, model_name_, parent_, player_, access_, shadow_;
  std::optional<int> id_;
  bool remove_ = false;
  bool with_content_ = false;
  bool reset_ = false;
  LightFlags light_flags_;
  NodeFlags node_flags_;
  MaterialFlags material_flags_;
  SkyFlags sky_flags_;
};

}  // namespace

std::unique_ptr<Command> MakeEditCommand() { return std::make_unique<EditCommand>(); }

}  // namespace remora::cli
