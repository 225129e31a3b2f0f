#include "server/scene/overrides.h"

#include <google/protobuf/text_format.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/scene/edit_targets.h"
#include "server/scene/edit_values.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/messages.h"
#include "server/scene/originals.h"
#include "server/scene/panorama_sun.h"
#include "server/scene/text.h"

namespace remora {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Exact, so two values are the same if their texts are.
std::string TextOf(const Message& message, const FieldDescriptor* field) {
  std::string text;
  if (field->message_type() == nullptr) {
    google::protobuf::TextFormat::PrintFieldValueToString(message, field, -1, &text);
    return text;
  }
  std::vector<std::string> parts(field->message_type()->field_count());
  for (int i = 0; i < std::ssize(parts); ++i) {
    parts[i] = TextOf(message.GetReflection()->GetMessage(message, field),
                      field->message_type()->field(i));
  }
  return absl::StrCat("(", absl::StrJoin(parts, ", "), ")");
}

// Of the values that the edits set and the export has changed.
struct Verdict {
  std::set<std::string> put_back;
  std::set<std::string> agreed;
  std::vector<std::string>& notes;

  void Compare(const std::string& what, const std::set<std::string>& values,
               const Message& original, const Message& edited, const Message& loaded) {
    const auto& reflection = *loaded.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    reflection.ListFields(loaded, &fields);
    for (const FieldDescriptor* field : fields) {
      const std::string name(field->name());
      if (name == "values") {
        Compare(what, values, reflection.GetMessage(original, field),
                reflection.GetMessage(edited, field), reflection.GetMessage(loaded, field));
      }
      if (!values.contains(name)) continue;
      const std::string was = TextOf(original, field);
      const std::string is = TextOf(loaded, field);
      if (was == is) continue;
      if (const std::string saved = TextOf(edited, field); saved == was) {
        put_back.insert(name);
      } else if (saved == is) {
        agreed.insert(name);
      } else {
        notes.push_back(absl::StrCat("a saved edit overrides ", name, " of ", what, ": it stays ",
                                     saved, ", though the scene or a flag changed it from ", was,
                                     " to ", is));
      }
    }
  }
};

const Message& ValuesMessageOf(const v1::Original& thing) {
  if (thing.has_node()) return thing.node();
  if (thing.has_light()) return thing.light();
  return thing.material();
}

// An edit that gives a node, a light or a material all these values.
v1::Edit SettingAll(const v1::Original& values, uint32_t id, const std::string& name) {
  v1::Edit edit;
  if (values.has_node()) *edit.mutable_set_node()->mutable_values() = values.node();
  if (values.has_light()) *edit.mutable_set_light() = values.light();
  if (values.has_material()) *edit.mutable_set_material() = values.material();
  ForEachTarget(edit, [&](ThingKind /*kind*/, TargetRole /*role*/, v1::Target& target) {
    target.set_id(id);
    target.set_name(name);
  });
  return edit;
}

}  // namespace

void Reconciliation::AddThing(const SceneEditor& editor, const v1::Original& original, uint32_t id,
                              const std::set<std::string>& values) {
  const Thing thing{static_cast<ThingKind>(original.kind()), id};
  const std::string* name = editor.indexed().NameOf(thing);
  if (name == nullptr || *name != original.name()) return;
  const v1::Original loaded = ValuesOf(editor.indexed_loaded(), thing);
  if (loaded.values_case() != original.values_case()) return;
  const v1::Original edited = ValuesOf(editor.indexed(), thing);
  v1::Target target;
  target.set_id(id);
  target.set_name(*name);
  const std::string what = DescribeTarget(thing.kind, target);
  if (loaded.digest() != original.digest() && loaded.digest() != edited.digest()) {
    notes.push_back(
        absl::StrCat("a saved edit overrides ", what, ", which has changed in the scene"));
  }

  Verdict verdict{{}, {}, notes};
  verdict.Compare(what, values, ValuesMessageOf(original), ValuesMessageOf(edited),
                  ValuesMessageOf(loaded));
  if (v1::Edit edit = SettingAll(loaded, id, *name); KeepValues(verdict.put_back, edit)) {
    *restoring.add_edits() = std::move(edit);
  }
  if (v1::Edit edit = SettingAll(loaded, original.id(), *name); KeepValues(verdict.agreed, edit)) {
    *agreed.add_edits() = std::move(edit);
    *agreed.add_originals() = original;
  }
}

void Reconciliation::AddSky(const SceneEditor& editor, const v1::Rgb& original_nits) {
  // Under another kind of sky, the radiance means something else.
  const Sky& sky = editor.scene().sky;
  if (WholePanoramaOf(sky) != WholePanoramaOf(editor.loaded().sky) || sky.atmosphere) return;
  v1::SetSky original;
  v1::SetSky edited;
  v1::SetSky loaded;
  *original.mutable_radiance_nits() = original_nits;
  Fill(edited.mutable_radiance_nits(), sky.radiance_nits);
  Fill(loaded.mutable_radiance_nits(), editor.loaded().sky.radiance_nits);
  Verdict verdict{{}, {}, notes};
  verdict.Compare("the sky", {"radiance_nits"}, original, edited, loaded);
  if (!verdict.put_back.empty()) *restoring.add_edits()->mutable_set_sky() = loaded;
  if (verdict.agreed.empty()) return;
  *agreed.add_edits()->mutable_set_sky() = loaded;
  *agreed.mutable_original_sky_nits() = original_nits;
}

std::vector<std::string> OverriddenFlags(const SceneEditor& editor, const SceneOptions& flags) {
  std::vector<std::string> lines;
  const Sky& sky = editor.scene().sky;
  const Sky& loaded = editor.loaded().sky;
  const bool has_other_panorama = WholePanoramaOf(sky) != WholePanoramaOf(loaded);
  if (flags.sky_nits &&
      (sky.radiance_nits != loaded.radiance_nits || sky.atmosphere || has_other_panorama)) {
    lines.emplace_back("a saved edit of the sky overrides --sky");
  }
  if (!flags.sky_panorama.empty() && has_other_panorama) {
    lines.emplace_back("a saved edit of the sky overrides --sky-panorama");
  }
  if (loaded.extract_sun && !sky.extract_sun) {
    lines.emplace_back("a saved edit of the sky overrides --extract-sun");
  }
  const Catalog<Light>& lights = editor.indexed().lights;
  for (const Light& light : editor.indexed_loaded().lights.items()) {
    if (light.baked && !flags.baked_lights.empty() && lights.SerialOf(light.id) != nullptr &&
        !lights.ById(light.id).baked) {
      lines.push_back("a saved edit overrides --baked-light for light " + Quoted(light.name));
    }
  }
  return lines;
}

}  // namespace remora
