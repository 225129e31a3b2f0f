// A carrier takes a Connection's calls to the server: gRPC, or a WebSocket. A program links one of
// them. This is what a carrier defines, and what the two have in common.
#pragma once

#include <memory>
#include <string>

#include "client/stream/connection.h"

namespace remora {

// Each carrier defines it. The options have been checked.
absl::StatusOr<std::shared_ptr<Connection>> MakeConnection(const ConnectionOptions& options);

// The largest message is the first state of a very large scene.
inline constexpr int kMaxReceivedBytes = 64 << 20;

// For `remora-client`: 128 bits from the system, so that no other client can guess them.
std::string MakeClientId();

// A `route` is what DescribeRoute gives.
absl::Status Unreachable(const std::string& route, const std::string& cause);
absl::Status NoAnswerInTime(const std::string& route);
absl::Status UnreadableMessage(const std::string& address);

}  // namespace remora
