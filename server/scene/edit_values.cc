#include "server/scene/edit_values.h"

#include <algorithm>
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

std::vector<std::string> ValuesSetBy(v1::Edit edit) {
  std::vector<std::string> names;
  for (const Value& value : ValuesIn(edit)) names.emplace_back(value.field->name());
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

bool DropValuesSetBy(const v1::Edit& newer, v1::Edit& older) {
  const std::vector<std::string> names = ValuesSetBy(newer);
  for (const Value& value : ValuesIn(older)) {
    if (std::ranges::count(names, std::string(value.field->name())) > 0) value.Clear();
  }
  return !ValuesIn(older).empty();
}

}  // namespace remora
