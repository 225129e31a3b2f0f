// Where tests and benchmarks find the programs and the reference scenes.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace remora::test {

// A program built or bundled beside the running one.
std::filesystem::path ProgramPath(std::string_view name);

// The glTF file of a reference scene, under $REMORA_SCENES or else ../shared/scenes. Its
// reference.csv lies beside it. Empty where the scenes are not at hand.
std::optional<std::filesystem::path> ReferenceScene(std::string_view name);

}  // namespace remora::test
