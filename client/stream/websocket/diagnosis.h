// Why a WebSocket did not open, in words that tell a user what to change.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace remora {

// How far the client had come with TLS.
enum class TlsStage : uint8_t { kNone, kHandshake, kWithin };

// `failure` and `greeting` are a TcpLink's.
std::string ExplainFailure(const absl::Status& failure, TlsStage stage, std::string_view greeting);

// For an answer of HTTP that opens no WebSocket. `text` is its body, if that is plain text.
std::string ExplainRefusal(unsigned status, const std::string& text);

}  // namespace remora
