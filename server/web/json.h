// Between a serialised message and its form in Protocol Buffers' JSON mapping.
#pragma once

#include <string>

#include <google/protobuf/descriptor.h>

#include "absl/status/statusor.h"

namespace remora {

// A field that the type lacks is an error, which names it.
absl::StatusOr<std::string> JsonToBinary(const google::protobuf::Descriptor& type,
                                         const std::string& json);

absl::StatusOr<std::string> BinaryToJson(const google::protobuf::Descriptor& type,
                                         const std::string& bytes);

}  // namespace remora
