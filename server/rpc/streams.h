// The Subscribe calls: each carries bytes between its Wire and a Subscriber, and decides nothing.
#pragma once

#include "server/rpc/admission.h"
#include "server/rpc/server_call.h"

namespace remora {

class Streams {
 public:
  Streams(Gate& gate, LastingCalls& lasting, Deadlines& deadlines, double requests_per_s,
          const Patience& patience)
      : gate_(gate),
        lasting_(lasting),
        deadlines_(deadlines),
        requests_per_s_(requests_per_s),
        patience_(patience) {}

  std::unique_ptr<Wire::Handler> Open(Wire& wire, Admission admission);

 private:
  class Stream;

  Gate& gate_;
  LastingCalls& lasting_;
  Deadlines& deadlines_;
  const double requests_per_s_;
  const Patience patience_;
};

}  // namespace remora
