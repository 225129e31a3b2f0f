// OpenEXR files, with any of the format's compressions.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/scene/scene.h"

namespace remora {

// The channels R, G and B of a file, or its only one as grey, with their values as they are.
// `check_size` may refuse the width and the height before any memory is taken for them. An error
// continues a sentence that starts with the file's name.
absl::StatusOr<Panorama> DecodeExr(std::string_view file,
                                   absl::FunctionRef<absl::Status(int64_t, int64_t)> check_size);

}  // namespace remora
