#include "client/stream/pager.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace remora {
namespace {

// Bricks are offered up to this remoteness, as the server may want one a little before this client
// would. Nearer to 1, the server sends bricks that the file has; further, the offers cost more.
constexpr float kOfferedRemoteness = 1.2f;

}  // namespace

absl::Status Pager::LoadDirectories(const Demand& demand, float remoteness) {
  absl::Status status;
  absl::flat_hash_map<RegionId, Directory> near;
  for (const RegionId region : demand.Regions(remoteness)) {
    if (auto known = directories_.extract(region)) {
      near.insert(std::move(known));
      continue;
    }
    const absl::StatusOr<std::vector<Brick>> bricks = file_.read(region);
    status.Update(bricks.status());
    if (!bricks.ok()) continue;
    for (const Brick& brick : *bricks) {
      near[region].bricks.push_back(
          {brick.id, brick.Hash(), static_cast<uint32_t>(brick.cells.size())});
    }
  }
  directories_ = std::move(near);
  return status;
}

absl::Status Pager::Page(const Demand& demand, Replica& replica) {
  absl::Status status = LoadDirectories(demand, 1);
  std::vector<RankedBrick> ranking;
  for (const auto& [id, brick] : replica.bricks()) {
    ranking.push_back({id, demand.Remoteness(id), static_cast<uint32_t>(brick.cells.size())});
  }
  for (const auto& [region, directory] : directories_) {
    for (const Listing& brick : directory.bricks) {
      if (replica.bricks().contains(brick.id)) continue;
      const float remoteness = demand.Remoteness(brick.id);
      if (remoteness <= 1) ranking.push_back({brick.id, remoteness, brick.cells});
    }
  }
  const size_t kept = SelectForTable(ranking, replica.table_cells());
  for (size_t i = kept; i < ranking.size(); ++i) replica.Remove(ranking[i].id);
  ranking.resize(kept);
  std::ranges::sort(ranking, IsKeptBefore);

  absl::flat_hash_set<BrickId> missing;
  for (const RankedBrick& brick : ranking) {
    if (!replica.bricks().contains(brick.id)) missing.insert(brick.id);
  }
  for (const RankedBrick& next : ranking) {
    if (!missing.contains(next.id)) continue;
    absl::StatusOr<std::vector<Brick>> bricks = file_.read(RegionOf(next.id));
    status.Update(bricks.status());
    if (!bricks.ok()) continue;
    for (Brick& brick : *bricks) {
      if (missing.erase(brick.id) != 0) replica.Put(std::move(brick));
    }
  }
  return status;
}

absl::Status Pager::Offer(const Demand& demand, v1::BrickHashes& offered) {
  absl::Status status = LoadDirectories(demand, kOfferedRemoteness);
  for (auto& [region, directory] : directories_) {
    if (directory.offered || offered.ids_size() + directory.bricks.size() > kMaxListedBricks)
      continue;
    directory.offered = true;
    std::for_each(directory.bricks.rbegin(), directory.bricks.rend(), [&](const Listing& brick) {
      offered.add_ids(ListedId(brick.id));
      offered.add_hashes(brick.hash);
    });
  }
  return status;
}

void Pager::OfferAgain(BrickId id) {
  const auto directory = directories_.find(RegionOf(id));
  if (directory != directories_.end()) directory->second.offered = false;
}

void Pager::OfferAllAgain() {
  for (auto& [region, directory] : directories_) directory.offered = false;
}

}  // namespace remora
