#include "client/godot/native/binding.h"

#include <deque>
#include <exception>

namespace remora::godot {
namespace {

constexpr const char* kBaseClass = "RefCounted";
constexpr uint32_t kPropertyUsageDefault = 6;
constexpr int kNotificationPostinitialize = 0;

Variant Invoke(const Method& method, void* self, Arguments arguments) {
  try {
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i].Expect(method.parameters[i].type);
    return method.call(self, arguments);
  } catch (const std::exception& error) {
    const std::string text = std::string("Remora: ") + method.name + ": " + error.what();
    api.print_error(text.c_str(), method.name, __FILE__, __LINE__, /*p_editor_notify=*/0);
    return Variant::Empty(method.result);
  }
}

// How an untyped script calls.
void CallWithVariants(void* bound, void* self, const GDExtensionConstVariantPtr* values,
                      GDExtensionInt count, GDExtensionVariantPtr result,
                      GDExtensionCallError* error) {
  const auto& method = *static_cast<const Method*>(bound);
  const auto expected = static_cast<int32_t>(method.parameters.size());
  if (count != expected) {
    error->error = count < expected ? GDEXTENSION_CALL_ERROR_TOO_FEW_ARGUMENTS
                                    : GDEXTENSION_CALL_ERROR_TOO_MANY_ARGUMENTS;
    error->expected = expected;
    return;
  }
  std::vector<Variant> arguments;
  for (const void* value : std::span(values, count)) {
    arguments.push_back(*static_cast<const Variant*>(value));
  }
  *static_cast<Variant*>(result) = Invoke(method, self, arguments);
}

// How a typed script calls. `result` holds a value already.
void CallWithValues(void* bound, void* self, const GDExtensionConstTypePtr* values,
                    GDExtensionTypePtr result) {
  const auto& method = *static_cast<const Method*>(bound);
  std::vector<Variant> arguments;
  for (const Parameter& parameter : method.parameters) {
    arguments.emplace_back(parameter.type, *values++);
  }
  Variant value = Invoke(method, self, arguments);
  if (method.result == kNil) return;
  if (const auto destroy = api.variant_get_ptr_destructor(method.result)) destroy(result);
  api.get_variant_to_type_constructor(method.result)(result, &value);
}

GDExtensionObjectPtr CreateObject(void* userdata, GDExtensionBool notify) {
  const auto& bound = *static_cast<const Class*>(userdata);
  GDExtensionObjectPtr object = api.classdb_construct_object2(Text(kStringName, kBaseClass).get());
  api.object_set_instance(object, Text(kStringName, bound.name).get(), bound.create());
  if (notify != 0) {
    // A Variant would take the first reference, and free the object with it.
    constexpr GDExtensionInt kNotificationHash = 4023243586;
    const int64_t what = kNotificationPostinitialize;
    const bool reversed = false;
    const GDExtensionConstTypePtr arguments[] = {&what, &reversed};
    api.object_method_bind_ptrcall(
        api.classdb_get_method_bind(Text(kStringName, "Object").get(),
                                    Text(kStringName, "notification").get(), kNotificationHash),
        object, arguments, nullptr);
  }
  return object;
}

void RegisterMethod(const Text& class_name, const Method& method) {
  std::deque<Text> texts;
  const auto describe = [&](const Parameter& parameter) {
    return GDExtensionPropertyInfo{.type = parameter.type,
                                   .name = texts.emplace_back(kStringName, parameter.name).get(),
                                   .class_name = texts.emplace_back(kStringName, "").get(),
                                   .hint_string = texts.emplace_back(kString, "").get(),
                                   .usage = kPropertyUsageDefault};
  };
  GDExtensionPropertyInfo result = describe({"", method.result});
  std::vector<GDExtensionPropertyInfo> parameters;
  for (const Parameter& parameter : method.parameters) parameters.push_back(describe(parameter));
  std::vector metadata(parameters.size(), GDEXTENSION_METHOD_ARGUMENT_METADATA_NONE);
  const GDExtensionClassMethodInfo info = {
      .name = texts.emplace_back(kStringName, method.name).get(),
      .method_userdata = const_cast<Method*>(&method),
      .call_func = CallWithVariants,
      .ptrcall_func = CallWithValues,
      .method_flags = GDEXTENSION_METHOD_FLAGS_DEFAULT,
      .has_return_value = method.result != kNil,
      .return_value_info = &result,
      .argument_count = static_cast<uint32_t>(parameters.size()),
      .arguments_info = parameters.data(),
      .arguments_metadata = metadata.data()};
  api.classdb_register_extension_class_method(api.library, class_name.get(), &info);
}

}  // namespace

void Register(const Class& bound) {
  const Text name(kStringName, bound.name);
  const GDExtensionClassCreationInfo4 info = {
      .is_exposed = 1,
      .create_instance_func = CreateObject,
      .free_instance_func = [](void* userdata,
                               void* self) { static_cast<const Class*>(userdata)->destroy(self); },
      .class_userdata = const_cast<Class*>(&bound)};
  api.classdb_register_extension_class4(api.library, name.get(),
                                        Text(kStringName, kBaseClass).get(), &info);
  for (const Method& method : bound.methods) RegisterMethod(name, method);
}

void Unregister(const Class& bound) {
  api.classdb_unregister_extension_class(api.library, Text(kStringName, bound.name).get());
}

}  // namespace remora::godot
