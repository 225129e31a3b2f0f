// The cells that a GPU mirror has yet to take.
#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/stream/session.h"
#include "proto/codec/brick.h"

namespace remora {

// Thread-safe. Cells are ready to copy when they get here, so the render thread's share is small.
class ChangeQueue {
 public:
  // `cells` are of one brick. They replace any under the same keys that still wait.
  void Push(BrickId id, std::vector<KeyedCell> cells);

  // Forgets what waits, and has the mirror empty its table.
  void Restart(const Lattice& lattice);

  TakenChanges Take(std::span<KeyedCell> out);
  [[nodiscard]] size_t size() const;

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_map<BrickId, std::vector<KeyedCell>> waiting_;  // By ascending key.
  std::deque<BrickId> order_;
  std::vector<std::vector<KeyedCell>> spent_;  // For Push to free, which spares the render thread.
  size_t size_ = 0;
  bool clear_ = false;
  Lattice lattice_;
};

}  // namespace remora
