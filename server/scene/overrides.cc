#include "server/scene/overrides.h"

#include <google/protobuf/text_format.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/scene/edit_targets.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/messages.h"
#include "server/scene/originals.h"
#include "server/scene/text.h"

namespace remora {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Exact, so two values are the same if their texts are.
std::string TextOf(const Message& message, const FieldDescriptor* field) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  printer.PrintFieldValueToString(message, field, -1, &text);
  absl::StripTrailingAsciiWhitespace(&text);
  return field->message_type() != nullptr ? absl::StrCat("{", text, "}") : text;
}

// Adds a note for each value that both have changed, and leaves in `loaded` only those to restore.
void Merge(const std::string& what, const std::set<std::string>& values, const Message& original,
           const Message& edited, Message& loaded, std::vector<std::string>& notes) {
  const auto& reflection = *loaded.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(loaded, &fields);
  for (const FieldDescriptor* field : fields) {
    const std::string name(field->name());
    if (name == "values") {
      Merge(what, values, reflection.GetMessage(original, field),
            reflection.GetMessage(edited, field), *reflection.MutableMessage(&loaded, field),
            notes);
      if (reflection.GetMessage(loaded, field).ByteSizeLong() > 0) continue;
    } else if (values.contains(name)) {
      const std::string was = TextOf(original, field);
      const std::string is = TextOf(loaded, field);
      const std::string saved = TextOf(edited, field);
      if (was != is && saved == was) continue;
      if (was != is && saved == is) {
        notes.push_back(absl::StrCat("a saved edit of ", name, " of ", what,
                                     " is dropped, as the scene now has its value, ", is));
      } else if (was != is) {
        notes.push_back(absl::StrCat("a saved edit overrides ", name, " of ", what, ": it stays ",
                                     saved, ", though the scene or a flag changed it from ", was,
                                     " to ", is));
      }
    }
    reflection.ClearField(&loaded, field);
  }
}

}  // namespace

void Reconciliation::AddThing(const SceneEditor& editor, const v1::Original& original, uint32_t id,
                              const std::set<std::string>& values) {
  const Thing thing{static_cast<ThingKind>(original.kind()), id};
  const std::string* name = editor.indexed().NameOf(thing);
  if (name == nullptr || *name != original.name()) return;
  v1::Original loaded = ValuesOf(editor.indexed_loaded(), thing);
  if (loaded.values_case() != original.values_case()) return;
  const v1::Original edited = ValuesOf(editor.indexed(), thing);
  v1::Target target;
  target.set_id(id);
  target.set_name(*name);
  const std::string what = DescribeTarget(thing.kind, target);

  const auto differs = [&](const Message& was, const Message& saved, Message* is) {
    if (was.SerializeAsString() == is->SerializeAsString()) return false;
    Merge(what, values, was, saved, *is, notes);
    return is->ByteSizeLong() > 0;
  };
  if (loaded.has_node() && differs(original.node(), edited.node(), loaded.mutable_node())) {
    v1::SetNode* edit = restoring.add_edits()->mutable_set_node();
    *edit->mutable_node() = target;
    *edit->mutable_values() = loaded.node();
  }
  if (loaded.has_light() && differs(original.light(), edited.light(), loaded.mutable_light())) {
    *loaded.mutable_light()->mutable_light() = target;
    *restoring.add_edits()->mutable_set_light() = loaded.light();
  }
  if (loaded.has_material() &&
      differs(original.material(), edited.material(), loaded.mutable_material())) {
    *loaded.mutable_material()->mutable_material() = target;
    *restoring.add_edits()->mutable_set_material() = loaded.material();
  }
  if (loaded.digest() != original.digest() && loaded.digest() != edited.digest()) {
    notes.push_back(
        absl::StrCat("a saved edit overrides ", what, ", which has changed in the scene"));
  }
}

void Reconciliation::AddSky(const SceneEditor& editor, const v1::Rgb& original_nits) {
  // Under another kind of sky, the radiance means something else.
  const Sky& sky = editor.scene().sky;
  if (sky.panorama != editor.loaded().sky.panorama || sky.atmosphere) return;
  v1::SetSky original;
  v1::SetSky edited;
  v1::SetSky loaded;
  *original.mutable_radiance_nits() = original_nits;
  Fill(edited.mutable_radiance_nits(), sky.radiance_nits);
  Fill(loaded.mutable_radiance_nits(), editor.loaded().sky.radiance_nits);
  Merge("the sky", {"radiance_nits"}, original, edited, loaded, notes);
  if (loaded.has_radiance_nits()) *restoring.add_edits()->mutable_set_sky() = loaded;
}

std::vector<std::string> OverriddenFlags(const SceneEditor& editor, const SceneOptions& flags) {
  std::vector<std::string> lines;
  const Sky& sky = editor.scene().sky;
  const Sky& loaded = editor.loaded().sky;
  if (flags.sky_nits && (sky.radiance_nits != loaded.radiance_nits || sky.atmosphere ||
                         sky.panorama != loaded.panorama)) {
    lines.emplace_back("a saved edit of the sky overrides --sky");
  }
  if (!flags.sky_panorama.empty() && sky.panorama != loaded.panorama) {
    lines.emplace_back("a saved edit of the sky overrides --sky-panorama");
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
