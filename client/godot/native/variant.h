// Godot's values, as a build with single precision lays them out. Whatever reads a value of the
// wrong type throws std::invalid_argument, which ends at the method that a script called.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/godot/native/interface.h"

namespace remora::godot {

using Type = GDExtensionVariantType;
inline constexpr Type kNil = GDEXTENSION_VARIANT_TYPE_NIL;
inline constexpr Type kBool = GDEXTENSION_VARIANT_TYPE_BOOL;
inline constexpr Type kInt = GDEXTENSION_VARIANT_TYPE_INT;
inline constexpr Type kFloat = GDEXTENSION_VARIANT_TYPE_FLOAT;
inline constexpr Type kString = GDEXTENSION_VARIANT_TYPE_STRING;
inline constexpr Type kStringName = GDEXTENSION_VARIANT_TYPE_STRING_NAME;
inline constexpr Type kVector3 = GDEXTENSION_VARIANT_TYPE_VECTOR3;
inline constexpr Type kDictionary = GDEXTENSION_VARIANT_TYPE_DICTIONARY;
inline constexpr Type kArray = GDEXTENSION_VARIANT_TYPE_ARRAY;
inline constexpr Type kBytes = GDEXTENSION_VARIANT_TYPE_PACKED_BYTE_ARRAY;
inline constexpr Type kInts = GDEXTENSION_VARIANT_TYPE_PACKED_INT32_ARRAY;
inline constexpr Type kFloats = GDEXTENSION_VARIANT_TYPE_PACKED_FLOAT32_ARRAY;
inline constexpr Type kVector2s = GDEXTENSION_VARIANT_TYPE_PACKED_VECTOR2_ARRAY;
inline constexpr Type kVector3s = GDEXTENSION_VARIANT_TYPE_PACKED_VECTOR3_ARRAY;
inline constexpr Type kColors = GDEXTENSION_VARIANT_TYPE_PACKED_COLOR_ARRAY;

struct Vector3 {
  static constexpr Type kType = kVector3;
  float x, y, z;
};

struct Color {
  static constexpr Type kType = GDEXTENSION_VARIANT_TYPE_COLOR;
  float r, g, b, a;
};

struct Quaternion {
  static constexpr Type kType = GDEXTENSION_VARIANT_TYPE_QUATERNION;
  float x, y, z, w;
};

struct Transform2D {
  static constexpr Type kType = GDEXTENSION_VARIANT_TYPE_TRANSFORM2D;
  std::array<float, 6> columns;
};

struct Basis {
  static constexpr Type kType = GDEXTENSION_VARIANT_TYPE_BASIS;
  float rows[3][3];
};

struct Transform3D {
  static constexpr Type kType = GDEXTENSION_VARIANT_TYPE_TRANSFORM3D;
  Basis basis;
  Vector3 origin;
};

// A String or a StringName, as the interface takes them.
class Text {
 public:
  Text(Type type, std::string_view utf8);
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;
  ~Text() { api.variant_get_ptr_destructor(type_)(&handle_); }

  [[nodiscard]] void* get() const { return &handle_; }

 private:
  Type type_;
  mutable void* handle_ = nullptr;
};

// Copies of an array or a dictionary share its contents, as in a script.
class Variant {
 public:
  using Entry = std::pair<std::string, Variant>;

  Variant() = default;
  Variant(const Variant& other) { api.variant_new_copy(this, &other); }
  Variant(Variant&& other) noexcept { std::swap(words_, other.words_); }
  Variant& operator=(Variant other) noexcept {
    std::swap(words_, other.words_);
    return *this;
  }
  ~Variant() { api.variant_destroy(this); }

  // NOLINTBEGIN(google-explicit-constructor): a Variant stands for any of these.
  Variant(bool value) : Variant(kBool, &value) {}
  Variant(double value) : Variant(kFloat, &value) {}
  Variant(int64_t value) : Variant(kInt, &value) {}
  Variant(std::integral auto value) : Variant(static_cast<int64_t>(value)) {}
  Variant(Vector3 value) : Variant(kVector3, &value) {}
  Variant(const char* text) : Variant(kString, Text(kString, text).get()) {}
  Variant(const std::string& text) : Variant(kString, Text(kString, text).get()) {}
  Variant(std::span<const uint8_t> bytes);
  Variant(std::span<const uint32_t> ints);
  // NOLINTEND(google-explicit-constructor)

  // From a value in Godot's own layout for that type.
  Variant(Type type, const void* value);

  static Variant Empty(Type type);
  static Variant Dictionary(std::initializer_list<Entry> entries);
  static Variant Singleton(const char* name);

  [[nodiscard]] Type type() const { return api.variant_get_type(this); }
  void Expect(Type expected) const;

  [[nodiscard]] bool ToBool() const { return Value<bool>(kBool); }
  [[nodiscard]] int64_t ToInt() const { return Value<int64_t>(kInt); }
  [[nodiscard]] uint32_t ToUnsigned() const;
  [[nodiscard]] float ToFloat() const;  // Takes an int too.
  [[nodiscard]] std::string ToString() const;
  template <typename Struct>
  [[nodiscard]] Struct To() const {
    return Value<Struct>(Struct::kType);
  }

  // A packed array's numbers, which last as long as the array stays as it is.
  [[nodiscard]] std::span<const uint8_t> Bytes() const;
  [[nodiscard]] std::span<const int32_t> Ints() const;
  [[nodiscard]] std::span<const float> Floats(Type packed) const;

  [[nodiscard]] std::vector<Variant> Items() const;  // Of an array.
  [[nodiscard]] std::vector<Entry> Entries() const;  // Of a dictionary whose keys are text.
  void Set(const Variant& key, const Variant& value);

  // NOLINTNEXTLINE(modernize-use-nodiscard): many methods return nothing.
  Variant Call(const char* method, std::initializer_list<Variant> arguments = {}) const;

 private:
  [[nodiscard]] void* Contents(Type expected) const;
  [[nodiscard]] size_t Size() const { return static_cast<size_t>(Call("size").ToInt()); }

  template <typename T>
  [[nodiscard]] T Value(Type expected) const {
    return *static_cast<const T*>(Contents(expected));
  }

  std::array<uint64_t, 3> words_{};  // Zeros are null.
};

}  // namespace remora::godot
