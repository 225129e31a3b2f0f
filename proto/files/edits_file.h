// Reads the edits file: an EditsFile of edit.proto, as JSON.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "remora/v1/edit.pb.h"

namespace remora {

inline constexpr uint32_t kEditsFileVersion = 1;

// An error is one line that names the place. A later version's file is UNIMPLEMENTED.
absl::StatusOr<v1::EditsFile> ParseEditsFile(std::string_view text);

}  // namespace remora
