// What a file holds, taken only once its writer has had time to finish.
#pragma once

#include <optional>

#include "proto/transport/stream_time.h"

namespace remora {

template <typename Content>
class Settling {
 public:
  // Give it each reading. True once for each change: when the content has stood for `wait_s`.
  bool Settles(const Content& content, StreamTime now, double wait_s) {
    if (seen_ != content) {
      seen_ = content;
      since_ = now;
    }
    if (taken_ == content || now < SecondsAfter(since_, wait_s)) return false;
    taken_ = content;
    return true;
  }

 private:
  std::optional<Content> seen_;
  std::optional<Content> taken_;
  StreamTime since_;
};

}  // namespace remora
