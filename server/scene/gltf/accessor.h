// glTF's typed arrays, whatever their component type, stride or sparseness.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/scene/gltf/document.h"

namespace remora::gltf {

enum class Component : uint16_t {
  kInt8 = 5120,
  kUint8 = 5121,
  kInt16 = 5122,
  kUint16 = 5123,
  kUint32 = 5125,
  kFloat = 5126,
};

// Reads in place, so many primitives can each take a little from one large array.
class Accessor {
 public:
  // The accessor that `index` refers to, which must have between `min_width` and `max_width`
  // components. Throws Error unless all of it lies within its buffer.
  Accessor(Document& document, const Json& index, int min_width, int max_width);

  // Tightly packed elements.
  Accessor(FileContent bytes, Component component, int width, bool normalized);

  [[nodiscard]] size_t size() const { return count_; }
  [[nodiscard]] bool holds_indices() const;

  // Four components of an element, from `first` on. Those that it lacks are (0, 0, 0, 1).
  [[nodiscard]] glm::vec4 Read(size_t element, int first = 0) const;
  [[nodiscard]] uint32_t ReadIndex(size_t element) const;

 private:
  Accessor() = default;
  void Bind(Document& document, const Json& owner);
  void BindSparse(Document& document, const Json& sparse);
  [[nodiscard]] const char* Find(size_t element) const;

  Component component_ = Component::kFloat;
  int width_ = 1;
  bool normalized_ = false;
  size_t count_ = 0;
  size_t stride_ = 0;
  const char* data_ = nullptr;  // Null for zeros.
  FileContent owned_;
  std::vector<uint32_t> sparse_elements_;  // Ascending.
  const char* sparse_data_ = nullptr;
};

}  // namespace remora::gltf
