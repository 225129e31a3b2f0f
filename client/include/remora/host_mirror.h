// A client's cells in host memory, for an engine on any graphics API. The bytes have the layout of
// the Vulkan mirror's buffers, and a full bucket gives up the same cells.
//
// Frames: call Update once a frame, and copy every range that it lists to the same offset of your
//   buffer or texture, before the passes that sample.
// Threads: one at a time. The Client may be used from others meanwhile.
// Lifetime: a client has one mirror at a time, of either kind.
#pragma once

#include <memory>

#include "remora/client.h"
#include "remora/host_types.h"

namespace remora {

class HostMirror {
 public:
  static Result<HostMirror> Create(Client& client, const RemoraHostMirrorOptions& options = {});

  HostMirror(HostMirror&&) noexcept;
  HostMirror& operator=(HostMirror&&) noexcept;
  ~HostMirror();

  // Takes in the frame's origin, the client's views and the cells that changed. It does not block.
  const RemoraHostUpdate& Update(const RemoraHostFrame& frame);

  // What Update last returned. Before the first, it has the buffers' sizes and no range.
  [[nodiscard]] const RemoraHostUpdate& latest() const;

 private:
  class Impl;
  explicit HostMirror(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace remora
