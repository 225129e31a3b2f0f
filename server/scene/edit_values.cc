#include "server/scene/edit_values.h"

#include <utility>

namespace remora {
namespace {

// A field that is set, and the message within an edit that has it.
struct Value {
  google::protobuf::Message* holder;
  const google::protobuf::FieldDescriptor* field;

  void Clear() const { holder->GetReflection()->ClearField(holder, field); }
};

std::vector<Value> ValuesIn(v1::Edit& edit) {
  std::vector<Value> values;
  const auto add = [&](google::protobuf::Message* holder) {
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    holder->GetReflection()->ListFields(*holder, &fields);
    for (const auto* field : fields) {
      if (field->name() != "material") values.push_back({holder, field});  // That is a target.
    }
  };
  const auto add_light = [&](auto* light) {
    if (light->has_values()) add(light->mutable_values());
    if (light->has_on_node()) {
      values.push_back({light, light->GetDescriptor()->FindFieldByName("on_node")});
    }
  };
  if (edit.set_node().has_values()) add(edit.mutable_set_node()->mutable_values());
  if (edit.add_node().has_values()) add(edit.mutable_add_node()->mutable_values());
  if (edit.has_set_light()) add_light(edit.mutable_set_light());
  if (edit.has_add_light()) add_light(edit.mutable_add_light());
  if (edit.has_set_material()) add(edit.mutable_set_material());
  return values;
}

bool NamesAThing(const Value& value) {
  const auto* type = value.field->message_type();
  return type == v1::Target::descriptor() || type == v1::TextureUse::descriptor();
}

}  // namespace

std::set<std::string> ValuesSetBy(v1::Edit edit) {
  std::set<std::string> names;
  for (const Value& value : ValuesIn(edit)) names.emplace(value.field->name());
  return names;
}

std::vector<v1::Edit> SplitValues(v1::Edit edit) {
  std::vector<v1::Edit> parts;
  if (edit.has_set_node() || edit.has_set_material()) {
    const std::vector<Value> values = ValuesIn(edit);
    for (const Value& value : values) {
      if (!NamesAThing(value) || parts.size() + 1 == values.size()) continue;
      for (const Value& other : ValuesIn(parts.emplace_back(edit))) {
        if (other.field != value.field) other.Clear();
      }
      value.Clear();
    }
  }
  parts.push_back(std::move(edit));
  return parts;
}

bool DropValues(const std::set<std::string>& names, v1::Edit& edit) {
  for (const Value& value : ValuesIn(edit)) {
    if (names.contains(std::string(value.field->name()))) value.Clear();
  }
  return !ValuesIn(edit).empty();
}

bool KeepValues(const std::set<std::string>& names, v1::Edit& edit) {
  std::set<std::string> others = ValuesSetBy(edit);
  for (const std::string& name : names) others.erase(name);
  return DropValues(others, edit);
}

}  // namespace remora
