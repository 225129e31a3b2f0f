// The client's bricks: the bases of the server's differences, and the source of the GPU's cells.
// They stay here whatever the GPU evicts.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/stream/baked_file.h"
#include "client/stream/change_queue.h"
#include "proto/codec/brick_codec.h"
#include "proto/codec/demand.h"
#include "remora/v1/stream.pb.h"

namespace remora {

// One thread at a time may call its methods, except that any may call Sample and use changes().
class Replica {
 public:
  struct Totals {
    uint64_t cells_received = 0;
    uint64_t bricks_checked = 0;
    uint64_t mismatches = 0;
  };

  // It asks for `newest_format`, and reads any up to that.
  explicit Replica(uint32_t table_cells, BrickFormat newest_format = kNewestBrickFormat)
      : table_cells_(table_cells), newest_format_(newest_format) {}

  // Another lattice than before forgets every brick.
  void SetLattice(const Lattice& lattice);
  void Put(Brick brick);
  void Remove(BrickId id);

  // Lists what is held, for a new stream. What doesn't fit the list is forgotten.
  void Describe(v1::Hello& hello);

  // Applies the welcome and the bricks. `file` is the one that was offered, if any. After an error
  // the stream must start again, and Describe then lets the server repair the damage.
  absl::Status Apply(const v1::ServerMessage& message, const BakedFile* file);

  // Changes are queued only once RedeliverAll has been called.
  [[nodiscard]] ChangeQueue& changes() const { return changes_; }
  void RedeliverAll();
  void RedeliverWanted(const Demand& demand);
  void Redeliver(std::span<const Key> keys);

  [[nodiscard]] CachedLight Sample(dvec3 position_m, vec3 geometric_normal, vec3 shading_normal,
                                   float footprint_m) const;

  [[nodiscard]] const std::optional<Lattice>& lattice() const { return lattice_; }
  [[nodiscard]] const absl::flat_hash_map<BrickId, Brick>& bricks() const { return bricks_; }
  [[nodiscard]] uint32_t table_cells() const { return table_cells_; }
  [[nodiscard]] uint64_t cell_count() const { return cell_count_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  [[nodiscard]] const Brick* Find(BrickId id) const;
  absl::Status ApplyBricks(const v1::ServerMessage& message, const BakedFile* file);
  void Clear();
  // Forgets the bricks that the stream's format can't keep up to date.
  void RemoveUncarried();
  // Queues what turns `before` into `after`, and returns how many cells that is.
  size_t QueueDifference(BrickId id, std::span<const QuantizedCell> before,
                         std::span<const QuantizedCell> after);
  void QueueLeastRemoteFirst(const Demand& demand, float max_remoteness);

  const uint32_t table_cells_;
  const BrickFormat newest_format_;
  BrickFormat format_ = BrickFormat::kPlanes;  // Of the present stream.
  uint64_t cell_count_ = 0;
  Totals totals_;
  bool mirrored_ = false;
  mutable ChangeQueue changes_;

  // Held by Sample, and for the moment that these change.
  mutable std::mutex mutex_;
  std::optional<Lattice> lattice_;
  absl::flat_hash_map<BrickId, Brick> bricks_;
};

}  // namespace remora
