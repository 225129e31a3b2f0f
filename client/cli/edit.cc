// remora edit
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/remote_command.h"
#include "proto/files/edits_file.h"
#include "remora/v1/edit.pb.h"

namespace remora::cli {
namespace {

using OptionalText = std::optional<std::string>;
using OptionalNumber = std::optional<double>;
using OptionalVector = std::optional<glm::dvec3>;

template <typename Message>
void SetXyz(const glm::dvec3& value, Message* message) {
  message->set_x(value.x);
  message->set_y(value.y);
  message->set_z(value.z);
}

struct LightFlags {
  OptionalText kind, baked;
  OptionalNumber intensity, range_m, inner_cone_deg, outer_cone_deg;
  OptionalVector color, position_m, direction;

  void Declare(Flags& flags) {
    flags.Add("--intensity", &intensity, "Light: lux if it is directional, else candela")
        .Value("I");
    flags.Add("--color", &color, "Light: its linear colour").Value("R,G,B");
    flags.Add("--position", &position_m, "Light: where it is, in metres").Value("X,Y,Z");
    flags.Add("--direction", &direction, "Light: the way that it shines").Value("X,Y,Z");
    flags.Add("--kind", &kind, "Light: its kind").OneOf({"point", "spot", "directional"});
    flags.Add("--range", &range_m, "Light: how far it reaches; 0 is unlimited").Value("M");
    flags.Add("--inner-cone", &inner_cone_deg, "Light: from a spot's axis to where it fades")
        .Value("DEGREES")
        .Within(0, 90);
    flags.Add("--outer-cone", &outer_cone_deg, "Light: from a spot's axis to where it ends")
        .Value("DEGREES")
        .Within(0, 90);
    flags.Add("--baked", &baked, "Light: put its direct light into the cache").OneOf({"on", "off"});
  }

  [[nodiscard]] v1::LightValues Values() const {
    v1::LightValues values;
    v1::LightKind parsed{};
    if (kind && v1::LightKind_Parse("LIGHT_KIND_" + absl::AsciiStrToUpper(*kind), &parsed)) {
      values.set_kind(parsed);
    }
    if (baked) values.set_baked(baked == "on");
    if (intensity) values.set_intensity(static_cast<float>(*intensity));
    if (range_m) values.set_range_m(static_cast<float>(*range_m));
    if (inner_cone_deg)
      values.set_inner_cone_rad(static_cast<float>(glm::radians(*inner_cone_deg)));
    if (outer_cone_deg)
      values.set_outer_cone_rad(static_cast<float>(glm::radians(*outer_cone_deg)));
    if (color) SetRgb(*color, values.mutable_color());
    if (position_m) SetXyz(*position_m, values.mutable_position_m());
    if (direction) SetXyz(*direction, values.mutable_direction());
    return values;
  }
};

struct NodeFlags {
  OptionalVector translation_m, scale;
  std::optional<glm::dvec4> rotation;
  bool hide = false;
  bool show = false;

  void Declare(Flags& flags) {
    flags.Add("--translation", &translation_m, "Node: its place in its parent, in metres")
        .Value("X,Y,Z");
    flags.Add("--rotation", &rotation, "Node: its rotation, as a quaternion").Value("X,Y,Z,W");
    flags.Add("--scale", &scale, "Node: its scale").Value("X,Y,Z");
    flags.Add("--hide", &hide, "Node: hide it, with all that is on it");
    flags.Add("--show", &show, "Node: show it again");
  }

  [[nodiscard]] v1::NodeValues Values() const {
    v1::NodeValues values;
    if (translation_m) SetXyz(*translation_m, values.mutable_translation_m());
    if (scale) SetXyz(*scale, values.mutable_scale());
    if (rotation) {
      SetXyz(*rotation, values.mutable_rotation());
      values.mutable_rotation()->set_w(rotation->w);
    }
    if (hide || show) values.set_hidden(hide);
    return values;
  }
};

absl::Status AddEditsOfFile(const std::string& path, v1::EditBatch& batch) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  const absl::StatusOr<v1::EditsFile> edits = ParseEditsFile(*text);
  if (!edits.ok()) {
    return {edits.status().code(), absl::StrCat(path, ": ", edits.status().message())};
  }
  batch.MergeFrom(*edits);
  return absl::OkStatus();
}

class EditCommand final : public RemoteCommand {
  void DeclareOwn(Flags& flags) override {
    flags.Add("--light", &light_, "The light to change").Value("NAME");
    flags.Add("--add-light", &new_light_, "Add a light, by default a white point of no intensity")
        .Value("NAME");
    light_flags_.Declare(flags);
    flags.Add("--node", &node_, "The node to change").Value("NAME");
    node_flags_.Declare(flags);
    flags.Add("--copy", &copy_, "Node: copy it under this name, and change the copy").Value("NAME");
    flags.Add("--remove", &remove_, "Remove the light or the node");
    flags.Add("--material", &material_, "The material to change").Value("NAME");
    flags.Add("--base-color", &base_color_, "Material: its linear colour, 0 to 1").Value("R,G,B");
    flags.Add("--emission", &emission_, "Material: what it emits, in cd/m2").Value("R,G,B");
    flags.Add("--id", &id_, "Picks one of the lights, nodes or materials that share a name")
        .Value("N")
        .Within(1, std::numeric_limits<int>::max());
    flags.Add("--sky", &sky_, "The sky's radiance in cd/m2, or its panorama's factor")
        .Value("R,G,B");
    flags.Add("--panorama", &panorama_, "Switch the sky's panorama").OneOf({"on", "off"});
    flags.Add("--file", &file_, "First apply the edits of this edits file").Value("FILE");
  }

  absl::Status RunWith(Connection& connection) override {
    if (const char* mistake = FindMistake()) return absl::InvalidArgumentError(mistake);
    v1::EditBatch batch;
    if (file_) {
      if (absl::Status status = AddEditsOfFile(*file_, batch); !status.ok()) return status;
    }
    if (node_) *batch.add_edits() = NodeEdit();
    if (light_ || new_light_) *batch.add_edits() = LightEdit();
    if (material_) *batch.add_edits() = MaterialEdit();
    if (sky_ || panorama_) *batch.add_edits() = SkyEdit();
    v1::EditResult result;
    absl::Status status = connection.Request("Edit", batch, &result, kCallTimeout);
    if (status.ok()) absl::PrintF("revision %d\n", result.revision());
    return status;
  }

  // No flag may go unused, as its user would think that it had been applied.
  [[nodiscard]] const char* FindMistake() const {
    const bool light_values = light_flags_.Values().ByteSizeLong() > 0;
    const bool node_values = node_flags_.Values().ByteSizeLong() > 0 || copy_;
    const bool material_values = base_color_ || emission_;
    const int targets = light_.has_value() + node_.has_value() + material_.has_value();
    if (light_ && new_light_) return "give --light or --add-light, not both";
    if (node_flags_.hide && node_flags_.show) return "give --hide or --show, not both";
    if (light_values && !light_ && !new_light_)
      return "a light's values need --light or --add-light";
    if (node_values && !node_) return "a node's values need --node";
    if (material_values && !material_) return "--base-color and --emission need --material";
    if (id_ && targets != 1) return "--id needs just one of --light, --node and --material";
    if (remove_ &&
        (light_.has_value() == node_.has_value() || (light_ && light_values) || node_values)) {
      return "--remove needs either --light or --node, and no values for it";
    }
    if (light_ && !light_values && !remove_) return "--light needs a value, such as --intensity";
    if (node_ && !node_values && !remove_) return "--node needs a value, such as --translation";
    if (material_ && !material_values) return "--material needs --base-color or --emission";
    if (targets == 0 && !new_light_ && !sky_ && !panorama_ && !file_) {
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
    } else {
      *edit.mutable_set_node()->mutable_node() = TargetNamed(*node_);
      *edit.mutable_set_node()->mutable_values() = node_flags_.Values();
    }
    return edit;
  }

  [[nodiscard]] v1::Edit MaterialEdit() const {
    v1::Edit edit;
    v1::SetMaterial& set = *edit.mutable_set_material();
    *set.mutable_material() = TargetNamed(*material_);
    if (base_color_) SetRgb(*base_color_, set.mutable_base_color());
    if (emission_) SetRgb(*emission_, set.mutable_emission_nits());
    return edit;
  }

  [[nodiscard]] v1::Edit SkyEdit() const {
    v1::Edit edit;
    if (sky_) SetRgb(*sky_, edit.mutable_set_sky()->mutable_radiance_nits());
    if (panorama_) edit.mutable_set_sky()->set_panorama(panorama_ == "on");
    return edit;
  }

  OptionalText light_, new_light_, node_, copy_, material_, panorama_, file_;
  OptionalVector base_color_, emission_, sky_;
  std::optional<int> id_;
  bool remove_ = false;
  LightFlags light_flags_;
  NodeFlags node_flags_;
};

}  // namespace

std::unique_ptr<Command> MakeEditCommand() { return std::make_unique<EditCommand>(); }

}  // namespace remora::cli
