#include "server/scene/gltf/accessor.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "absl/strings/str_cat.h"
#include "server/scene/text.h"

namespace remora::gltf {
namespace {

Component ReadComponent(const Json& type) {
  const uint64_t code = type.Count();
  if (code < 5120 || code > 5126 || code == 5124) type.Fail("is no component type of glTF");
  return static_cast<Component>(code);
}

size_t ComponentBytes(Component component) {
  return component <= Component::kUint8 ? 1 : (component <= Component::kUint16 ? 2 : 4);
}

int WidthOfType(std::string_view type) {
  if (type == "SCALAR") return 1;
  if (type == "VEC2" || type == "VEC3" || type == "VEC4") return type[3] - '0';
  return type == "MAT4" ? 16 : 0;
}

template <typename T>
T LoadComponent(const char* data, int index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
float LoadInteger(const char* data, int index, bool normalized) {
  const auto value = static_cast<float>(LoadComponent<T>(data, index));
  return normalized ? std::max(value / static_cast<float>(std::numeric_limits<T>::max()), -1.f)
                    : value;
}

float LoadFloat(Component component, const char* data, int index, bool normalized) {
  switch (component) {
    case Component::kInt8:
      return LoadInteger<int8_t>(data, index, normalized);
    case Component::kUint8:
      return LoadInteger<uint8_t>(data, index, normalized);
    case Component::kInt16:
      return LoadInteger<int16_t>(data, index, normalized);
    case Component::kUint16:
      return LoadInteger<uint16_t>(data, index, normalized);
    case Component::kUint32:
      return LoadInteger<uint32_t>(data, index, normalized);
    default:
      return LoadComponent<float>(data, index);
  }
}

}  // namespace

Accessor::Accessor(Document& document, const Json& index, int min_width, int max_width) {
  const Json accessor = document.Follow(index, "accessors");
  component_ = ReadComponent(accessor["componentType"]);
  width_ = WidthOfType(accessor["type"].String());
  if (width_ < min_width || width_ > max_width) {
    accessor["type"].Fail(
        absl::StrCat("is ", Quoted(accessor["type"].String()), ", wrong for ", index.place()));
  }
  normalized_ = accessor["normalized"].Bool(false);
  count_ = accessor["count"].Count();
  accessor.CheckLimit(count_, std::numeric_limits<uint32_t>::max(), "elements");
  if (accessor["bufferView"]) Bind(document, accessor);
  if (const Json sparse = accessor["sparse"]) BindSparse(document, sparse);
}

Accessor::Accessor(FileContent bytes, Component component, int width, bool normalized)
    : component_(component),
      width_(width),
      normalized_(normalized),
      stride_(ComponentBytes(component) * width),
      data_(bytes->data()),
      owned_(std::move(bytes)) {
  count_ = owned_->size() / stride_;
}

void Accessor::Bind(Document& document, const Json& owner) {
  const std::string_view bytes = document.View(owner["bufferView"]);
  const Json view = document.Follow(owner["bufferView"], "bufferViews");
  const uint64_t element_bytes = ComponentBytes(component_) * width_;
  const uint64_t offset = owner["byteOffset"].Count(0);
  stride_ = view["byteStride"].Count(0);
  if (stride_ == 0) stride_ = element_bytes;
  if (stride_ < element_bytes || stride_ > 256) {
    view["byteStride"].Fail("does not fit " + owner.place());
  }
  if (offset + (count_ == 0 ? 0 : (count_ - 1) * stride_ + element_bytes) > bytes.size()) {
    owner.Fail("runs past the end of " + view.place());
  }
  data_ = bytes.data() + offset;
}

void Accessor::BindSparse(Document& document, const Json& sparse) {
  Accessor indices;
  indices.count_ = sparse["count"].Count();
  if (indices.count_ > count_) sparse["count"].Fail("exceeds the accessor's");
  indices.component_ = ReadComponent(sparse["indices"]["componentType"]);
  if (!indices.holds_indices()) sparse["indices"].Fail("must be unsigned integers");
  indices.Bind(document, sparse["indices"]);

  Accessor values = *this;
  values.count_ = indices.count_;
  values.Bind(document, sparse["values"]);
  sparse_data_ = values.data_;

  document.Charge(4 * indices.count_);
  for (size_t i = 0; i < indices.count_; ++i) {
    const uint32_t element = indices.ReadIndex(i);
    if (element >= count_ || (i > 0 && element <= sparse_elements_.back())) {
      sparse["indices"].Fail(absl::StrCat("has ", element, ", out of range or out of order"));
    }
    sparse_elements_.push_back(element);
  }
}

bool Accessor::holds_indices() const {
  return component_ == Component::kUint8 || component_ == Component::kUint16 ||
         component_ == Component::kUint32;
}

const char* Accessor::Find(size_t element) const {
  const auto sparse = std::lower_bound(sparse_elements_.begin(), sparse_elements_.end(), element);
  if (sparse != sparse_elements_.end() && *sparse == element) {
    return sparse_data_ + (sparse - sparse_elements_.begin()) * ComponentBytes(component_) * width_;
  }
  static constexpr char kZeros[16 * sizeof(float)] = {};
  return data_ != nullptr ? data_ + element * stride_ : kZeros;
}

glm::vec4 Accessor::Read(size_t element, int first) const {
  const char* data = Find(element);
  glm::vec4 value(0, 0, 0, 1);
  for (int i = 0; i < std::min(width_ - first, 4); ++i) {
    value[i] = LoadFloat(component_, data, first + i, normalized_);
  }
  return value;
}

uint32_t Accessor::ReadIndex(size_t element) const {
  const char* data = Find(element);
  if (component_ == Component::kUint8) return LoadComponent<uint8_t>(data, 0);
  if (component_ == Component::kUint16) return LoadComponent<uint16_t>(data, 0);
  return LoadComponent<uint32_t>(data, 0);
}

}  // namespace remora::gltf
