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
//
// Bricks are taken in the order in which they came, but while light waits, those that only withdraw
// cells get a small share. An edit withdraws a view's detail, and its light must not wait for that.
class ChangeQueue {
 public:
  // `cells` are of one brick. They replace any under the same keys that still wait.
  void Push(BrickId id, std::vector<KeyedCell> cells);

  // Forgets what waits, and has the mirror empty its table.
  void Restart(const Lattice& lattice);

  TakenChanges Take(std::span<KeyedCell> out);
  [[nodiscard]] size_t size() const;

 private:
  struct Waiting {
    std::vector<KeyedCell> cells;  // By ascending key.
    bool brings_light = false;
  };

  // Fills the start of `out`, and returns how far. Needs `mutex_`.
  size_t TakeFrom(std::deque<BrickId>& order, std::span<KeyedCell> out);

  mutable std::mutex mutex_;
  absl::flat_hash_map<BrickId, Waiting> waiting_;
  std::deque<BrickId> with_light_;
  std::deque<BrickId> withdrawing_;            // One that has gained light since is in both.
  std::vector<std::vector<KeyedCell>> spent_;  // For Push to free, which spares the render thread.
  size_t size_ = 0;
  bool clear_ = false;
  Lattice lattice_;
};

}  // namespace remora
