#include "client/stream/websocket/steps.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "client/stream/carrier.h"

namespace remora {
namespace {

// Of a text frame. The server's words may quote a client's message, but no more than one.
constexpr size_t kMaxEndStepBytes = 8 << 20;

}  // namespace

std::string CallStep(std::string_view method, const std::string& world, const std::string& token,
                     const std::string& client) {
  nlohmann::json step;
  step["call"] = {{"method", method}, {"world", world}, {"token", token}, {"client", client}};
  return step.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<absl::Status> ReadEndStep(const std::string& step, const std::string& address) {
  if (step.size() > kMaxEndStepBytes) return UnreadableMessage(address);
  try {
    const nlohmann::json parsed = nlohmann::json::parse(step);
    if (!parsed.is_object()) return UnreadableMessage(address);
    const auto end = parsed.find("end");
    if (end == parsed.end()) return std::nullopt;
    const auto number = end->value<uint64_t>("code", 0);
    const auto code = number <= static_cast<uint64_t>(absl::StatusCode::kUnauthenticated)
                          ? static_cast<absl::StatusCode>(number)
                          : absl::StatusCode::kUnknown;
    const std::string message = end->value("message", "");
    if (!message.empty()) return absl::Status(code, message);
    return absl::Status(
        code, absl::StrCat(address, " refused the call: ", absl::StatusCodeToString(code)));
  } catch (const nlohmann::json::exception&) {
    return UnreadableMessage(address);
  }
}

}  // namespace remora
