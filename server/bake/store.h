// The light that a bake has so far, over all its parts and runs.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/codec/brick.h"
#include "server/bake/plan.h"

namespace remora {

using BakedBricks = std::map<BrickId, Brick>;

// What a cell that has met a target is saved with. One that met a loose target must not pass for
// settled with a server or a stricter bake.
uint32_t SettledConfidence(float target_error);

class BakeStore {
 public:
  // `target_error` is the error at which the worlds call a cell settled.
  explicit BakeStore(float target_error) : target_error_(target_error) {}

  void AddSaved(Brick brick);

  // Begins a part, and returns the cells that its world should start from: the part's own, and up
  // to `coarse_quota` of the coarsest, for its paths to end in.
  std::vector<KeyedCell> BeginPart(BrickRange own, size_t coarse_quota);

  // Takes a tick's changes. A withdrawal only means that the table needed the room.
  void Apply(std::span<const KeyedCell> changes);

  // Roughly how much of the part's work is done, from the confidence of its cells.
  [[nodiscard]] double PartProgress(size_t sites) const;

  // How many cells in a range are known within about 6%, the present part left out.
  [[nodiscard]] size_t CountUsable(BrickRange range) const;

  [[nodiscard]] float target_error() const { return target_error_; }

  // The present part left out. Many threads may call it at once.
  [[nodiscard]] RemoraCell Find(Key key) const;

  // Everything, the present part included.
  const BakedBricks& Bricks();

 private:
  [[nodiscard]] double WorkIn(const RemoraCell& cell) const;

  float target_error_;
  BakedBricks bricks_;
  BrickRange own_;
  absl::flat_hash_map<Key, RemoraCell> part_;        // What the present part's world has said.
  absl::flat_hash_map<Key, RemoraCell> part_tints_;  // Each is kept if its air cell is.
  double part_work_ = 0;
};

}  // namespace remora
