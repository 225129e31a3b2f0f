#include "client/godot/native/variant.h"

#include <algorithm>
#include <stdexcept>

namespace remora::godot {
namespace {

std::string Utf8Of(const void* string) {
  std::string utf8(static_cast<size_t>(api.string_to_utf8_chars(string, nullptr, 0)), '\0');
  api.string_to_utf8_chars(string, utf8.data(), std::ssize(utf8));
  return utf8;
}

std::string TypeName(Type type) {
  const Text name(kString, "");  // An empty one holds nothing, so it may be written over.
  api.variant_get_type_name(type, name.get());
  return Utf8Of(name.get());
}

}  // namespace

Text::Text(Type type, std::string_view utf8) : type_(type) {
  if (type == kStringName) {
    api.string_name_new_with_utf8_chars(&handle_, std::string(utf8).c_str());
  } else {
    api.string_new_with_utf8_chars_and_len2(&handle_, utf8.data(), std::ssize(utf8));
  }
}

Variant::Variant(Type type, const void* value) {
  api.get_variant_from_type_constructor(type)(this, const_cast<void*>(value));
}

Variant::Variant(std::span<const uint8_t> bytes) : Variant(Empty(kBytes)) {
  if (bytes.empty()) return;
  Call("resize", {bytes.size()});
  std::ranges::copy(bytes, api.packed_byte_array_operator_index(Contents(kBytes), 0));
}

Variant::Variant(std::span<const uint32_t> ints) : Variant(Empty(kInts)) {
  if (ints.empty()) return;
  Call("resize", {ints.size()});
  std::ranges::copy(ints, api.packed_int32_array_operator_index(Contents(kInts), 0));
}

Variant Variant::Empty(Type type) {
  Variant empty;
  GDExtensionCallError error;
  api.variant_construct(type, &empty, nullptr, 0, &error);
  return empty;
}

Variant Variant::Dictionary(std::initializer_list<Entry> entries) {
  Variant dictionary = Empty(kDictionary);
  for (const auto& [key, value] : entries) dictionary.Set(key, value);
  return dictionary;
}

Variant Variant::Singleton(const char* name) {
  GDExtensionObjectPtr object = api.global_get_singleton(Text(kStringName, name).get());
  return {GDEXTENSION_VARIANT_TYPE_OBJECT, &object};
}

void Variant::Expect(Type expected) const {
  if (type() == expected) return;
  throw std::invalid_argument("expected " + TypeName(expected) + ", but got " + TypeName(type()));
}

void* Variant::Contents(Type expected) const {
  Expect(expected);
  return api.variant_get_ptr_internal_getter(expected)(const_cast<Variant*>(this));
}

uint32_t Variant::ToUnsigned() const {
  const int64_t value = ToInt();
  if (std::in_range<uint32_t>(value)) return static_cast<uint32_t>(value);
  throw std::invalid_argument(std::to_string(value) + " is negative or too large");
}

float Variant::ToFloat() const {
  return type() == kInt ? static_cast<float>(ToInt()) : static_cast<float>(Value<double>(kFloat));
}

std::string Variant::ToString() const {
  return type() == kStringName ? Call("substr", {0}).ToString() : Utf8Of(Contents(kString));
}

std::span<const uint8_t> Variant::Bytes() const {
  const void* array = Contents(kBytes);
  const size_t size = Size();
  return {size > 0 ? api.packed_byte_array_operator_index_const(array, 0) : nullptr, size};
}

std::span<const int32_t> Variant::Ints() const {
  const void* array = Contents(kInts);
  const size_t size = Size();
  return {size > 0 ? api.packed_int32_array_operator_index_const(array, 0) : nullptr, size};
}

std::span<const float> Variant::Floats(Type packed) const {
  const void* array = Contents(packed);
  const size_t size = Size();
  if (size == 0) return {};
  const auto floats = [&](auto element, size_t width) {
    return std::span(static_cast<const float*>(element(array, 0)), width * size);
  };
  if (packed == kVector2s) return floats(api.packed_vector2_array_operator_index_const, 2);
  if (packed == kVector3s) return floats(api.packed_vector3_array_operator_index_const, 3);
  if (packed == kColors) return floats(api.packed_color_array_operator_index_const, 4);
  Expect(kFloats);
  return floats(api.packed_float32_array_operator_index_const, 1);
}

std::vector<Variant> Variant::Items() const {
  Expect(kArray);
  std::vector<Variant> items(Size());
  GDExtensionBool valid = 0;
  GDExtensionBool outside = 0;
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    api.variant_get_indexed(this, i, &items[i], &valid, &outside);
  }
  return items;
}

std::vector<Variant::Entry> Variant::Entries() const {
  Expect(kDictionary);
  const std::vector<Variant> keys = Call("keys").Items();
  std::vector<Variant> values = Call("values").Items();
  std::vector<Entry> entries;
  for (size_t i = 0; i < keys.size(); ++i) {
    entries.emplace_back(keys[i].ToString(), std::move(values[i]));
  }
  return entries;
}

void Variant::Set(const Variant& key, const Variant& value) {
  GDExtensionBool valid = 0;
  api.variant_set_keyed(this, &key, &value, &valid);
}

Variant Variant::Call(const char* method, std::initializer_list<Variant> arguments) const {
  std::vector<GDExtensionConstVariantPtr> pointers;
  for (const Variant& argument : arguments) pointers.push_back(&argument);
  Variant result;
  GDExtensionCallError error;
  api.variant_call(const_cast<Variant*>(this), Text(kStringName, method).get(), pointers.data(),
                   std::ssize(pointers), &result, &error);
  if (error.error == GDEXTENSION_CALL_OK) return result;
  throw std::invalid_argument("Godot refused to call " + TypeName(type()) + "." + method);
}

}  // namespace remora::godot
