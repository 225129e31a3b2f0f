#include "tests/support/paths.h"

#include <cstdlib>

namespace remora::test {

std::filesystem::path ProgramPath(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

std::optional<std::filesystem::path> ReferenceScene(std::string_view name) {
  const char* folder = std::getenv("REMORA_SCENES");
  std::filesystem::path path = folder != nullptr ? folder : "../shared/scenes";
  path = (path / name / name).replace_extension(".gltf");
  if (!std::filesystem::exists(path)) return std::nullopt;
  return std::filesystem::absolute(path);
}

}  // namespace remora::test
