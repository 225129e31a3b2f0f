// Reads a script's dictionary into one of the library's structs.
#pragma once

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "client/godot/native/variant.h"
#include "remora/scene_types.h"

namespace remora::godot {

// A key that a dictionary may have, and what takes its value.
struct Key {
  std::string_view name;
  std::function<void(const Variant&)> read;
};

inline void Read(const Variant& value, float& out) { out = value.ToFloat(); }
inline void Read(const Variant& value, std::string& out) { out = value.ToString(); }
inline void Read(const Variant& value, Variant& out) { out = value; }

// The library's switches are numbers.
inline void Read(const Variant& value, uint32_t& out) {
  out = value.type() == kBool ? static_cast<uint32_t>(value.ToBool()) : value.ToUnsigned();
}

inline void Read(const Variant& value, RemoraFloat3& out) {
  if (value.type() == Color::kType) {
    const auto [r, g, b, a] = value.To<Color>();
    out = {r, g, b};
  } else {
    const auto [x, y, z] = value.To<Vector3>();
    out = {x, y, z};
  }
}

inline void Read(const Variant& value, RemoraDouble3& out) {
  const auto [x, y, z] = value.To<Vector3>();
  out = {x, y, z};
}

inline void Read(const Variant& value, RemoraQuaternion& out) {
  const auto [x, y, z, w] = value.To<Quaternion>();
  out = {x, y, z, w};
}

template <typename T>
Key Into(std::string_view name, T& out) {
  return {name, [&out](const Variant& value) { Read(value, out); }};
}

// An unknown key is an error, and every error names its key.
inline void ReadKeys(const Variant& dictionary, std::initializer_list<Key> keys) {
  for (const auto& [name, value] : dictionary.Entries()) {
    const Key* key = std::ranges::find(keys, name, &Key::name);
    if (key == keys.end()) throw std::invalid_argument("the key \"" + name + "\" is unknown");
    try {
      key->read(value);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(name + ": " + error.what());
    }
  }
}

// The value that a word stands for.
template <typename T>
T Choose(const Variant& word, std::initializer_list<std::pair<std::string_view, T>> choices) {
  const std::string text = word.ToString();
  for (const auto& [name, value] : choices) {
    if (name == text) return value;
  }
  throw std::invalid_argument("\"" + text + "\" is unknown");
}

}  // namespace remora::godot
