// Reads a baked file's bricks around the views: into the replica, or as offers to a server.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/stream/replica.h"

namespace remora {

// Not thread-safe. The file must outlive it, and lie on the lattice of the replica and the demands.
class Pager {
 public:
  explicit Pager(const BakedFile& file) : file_(file) {}

  // Adds the wanted bricks that the replica lacks, and removes the most remote to make room. A
  // damaged page is an error, and the others are still read.
  absl::Status Page(const Demand& demand, Replica& replica);

  // The bricks near the demand that this stream's server has not been offered.
  absl::Status Offer(const Demand& demand, v1::BrickHashes& offered);
  void OfferAgain(BrickId id);
  void OfferAllAgain();

 private:
  struct Listing {
    BrickId id;
    uint64_t hash;
    uint32_t cells;
  };
  struct Directory {
    std::vector<Listing> bricks;
    bool offered = false;
  };

  // Makes `directories_` those of the regions within a remoteness.
  absl::Status LoadDirectories(const Demand& demand, float remoteness);

  const BakedFile& file_;
  absl::flat_hash_map<RegionId, Directory> directories_;
};

}  // namespace remora
