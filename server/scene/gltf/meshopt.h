// Buffer views of KHR_meshopt_compression and EXT_meshopt_compression.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "server/scene/gltf/json.h"

namespace remora::gltf {

// `extension` is the view's, and `packed` the bytes that it names. `charge` gets the size of the
// result before that is allocated. Safe on any bytes. Throws Error.
std::string DecodeMeshopt(const Json& extension, std::string_view packed,
                          absl::FunctionRef<void(uint64_t)> charge);

}  // namespace remora::gltf
