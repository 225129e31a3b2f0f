// The text frames of web.proto.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace remora {

inline constexpr char kDoneStep[] = R"({"done":true})";
inline constexpr char kPingStep[] = R"({"ping":true})";

std::string CallStep(std::string_view method, const std::string& world, const std::string& token,
                     const std::string& client);

// The call's status, if this step from `address` ends it. One that can't be read does, too.
std::optional<absl::Status> ReadEndStep(const std::string& step, const std::string& address);

}  // namespace remora
