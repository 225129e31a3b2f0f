#include "client/stream/carrier.h"

#include <random>

#include "absl/strings/str_cat.h"

namespace remora {

std::string MakeClientId() {
  std::random_device random;
  std::string id;
  for (int word = 0; word < 4; ++word) absl::StrAppend(&id, absl::Hex(random(), absl::kZeroPad8));
  return id;
}

absl::Status Unreachable(const std::string& route, const std::string& cause) {
  return absl::UnavailableError(absl::StrCat("can't reach ", route, ": ", cause));
}

absl::Status NoAnswerInTime(const std::string& route) {
  return absl::DeadlineExceededError(route + " did not answer in time");
}

absl::Status UnreadableMessage(const std::string& address) {
  return absl::DataLossError(address + " sent a message that can't be read");
}

}  // namespace remora
