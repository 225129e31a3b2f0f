// Finds a host's addresses on a thread of its own, since nothing can interrupt the system's
// look-up.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"

namespace remora {

class NameLookup {
 public:
  using Addresses = absl::StatusOr<std::vector<std::string>>;  // Numeric, and the best first.

  // `notify` is called on that thread once there is a result, unless the object has gone by then.
  NameLookup(const std::string& host, std::function<void()> notify);
  NameLookup(const NameLookup&) = delete;
  NameLookup& operator=(const NameLookup&) = delete;
  // Does not wait for the answer.
  ~NameLookup();

  [[nodiscard]] std::optional<Addresses> result() const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace remora
