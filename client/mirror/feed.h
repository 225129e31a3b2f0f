// What a mirror of either kind gets from its client: the views, and the cells that changed. It also
// has the client offer evicted cells again.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "client/client_impl.h"
#include "client/mirror/evicted_keys.h"
#include "client/mirror/table_header.h"

namespace remora {

class MirrorFeed {
 public:
  // Fails if the client has a mirror. An eviction is reported `frames_in_flight` frames late.
  static absl::StatusOr<std::unique_ptr<MirrorFeed>> Attach(Client& client,
                                                            uint32_t frames_in_flight);
  MirrorFeed(const MirrorFeed&) = delete;
  MirrorFeed& operator=(const MirrorFeed&) = delete;
  ~MirrorFeed() { client_->DetachMirror(); }

  // Reads the views, and has some evicted cells offered again, to suit a frame of so many changes.
  void StartFrame(size_t most_changes);

  struct Batch {
    bool clear = false;                  // Empty the table first.
    std::span<const KeyedCell> changes;  // No key twice. They last until the next Take.
  };
  Batch Take(size_t most);

  // The keys that lost or were refused a slot. With frames in flight, call it once a frame.
  void AddEvicted(std::span<const Key> keys);

  [[nodiscard]] Client::Impl& client() const { return *client_; }
  [[nodiscard]] std::span<const MirrorEye> eyes() const { return eyes_; }
  [[nodiscard]] const Lattice& lattice() const { return lattice_; }  // Of the last batch.
  [[nodiscard]] uint64_t evictions() const { return evictions_; }
  // The last batch left nothing waiting.
  [[nodiscard]] bool up_to_date() const { return !more_ && !evicted_.any_due(); }

 private:
  MirrorFeed(std::shared_ptr<Client::Impl> client, uint32_t frames_in_flight)
      : client_(std::move(client)), evicted_(frames_in_flight) {}

  const std::shared_ptr<Client::Impl> client_;
  EvictedKeys evicted_;
  ViewList last_retry_views_;  // Those for which the evicted keys were last reconsidered.
  std::vector<MirrorEye> eyes_;
  std::vector<KeyedCell> changes_;
  Lattice lattice_;
  uint64_t evictions_ = 0;
  bool more_ = true;
};

}  // namespace remora
