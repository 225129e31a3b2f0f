// A glTF file under construction, for tests of the forms that one scene can take.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "server/scene/scene.h"

namespace remora::test {

struct GltfFile {
  explicit GltfFile(const Scene& scene);

  // These append to buffer 0 and return the index of what they add.
  int AddView(std::string_view bytes);
  int AddAccessor(std::string_view bytes, size_t count, const char* type, int component_type);

  template <typename T>
  int AddAccessor(const std::vector<T>& values, const char* type, int component_type = 5126) {
    return AddAccessor({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)},
                       values.size(), type, component_type);
  }

  [[nodiscard]] std::string Glb() const;

  nlohmann::json json;
  std::string buffer;
};

}  // namespace remora::test
