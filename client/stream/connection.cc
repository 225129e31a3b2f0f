#include "client/stream/connection.h"

#include <google/protobuf/message_lite.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/stream/carrier.h"

namespace remora {
namespace {

using google::protobuf::MessageLite;

bool IsVisibleAscii(const std::string& text) {
  return std::all_of(text.begin(), text.end(), absl::ascii_isgraph);
}

bool IsHostAndPort(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  return colon != std::string::npos && colon > 0 && IsVisibleAscii(address) &&
         address.find('/') == std::string::npos &&
         absl::SimpleAtoi(address.substr(colon + 1), &port) && port > 0 && port < 65536;
}

}  // namespace

absl::Status CheckToken(const std::string& token) {
  if (IsVisibleAscii(token)) return absl::OkStatus();
  return absl::InvalidArgumentError("the token has a space or a character that is not ASCII");
}

absl::Status Call::Exchange(const MessageLite& request, MessageLite* response) {
  if (Write(request)) CloseWrites();
  const bool answered = Read(response);
  absl::Status status = Finish();
  if (status.ok() && !answered) return absl::InternalError("the server sent no response");
  return status;
}

absl::StatusOr<std::shared_ptr<Connection>> Connection::Create(const ConnectionOptions& options) {
  if (!IsHostAndPort(options.address)) {
    return absl::InvalidArgumentError(absl::StrCat("\"", options.address, "\" is not HOST:PORT"));
  }
  if (!IsVisibleAscii(options.world)) {
    return absl::InvalidArgumentError("a world's name has only a-z, 0-9, \"-\" and \"_\"");
  }
  if (!IsVisibleAscii(options.server_name)) {
    return absl::InvalidArgumentError("server_name has a space or a character that is not ASCII");
  }
  if (absl::Status status = CheckToken(options.token); !status.ok()) return status;
  return MakeConnection(options);
}

absl::Status Connection::Request(std::string_view method, const MessageLite& request,
                                 MessageLite* response, Timeout timeout) {
  return Start(method, timeout)->Exchange(request, response);
}

}  // namespace remora
