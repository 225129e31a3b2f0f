// The assets that have been uploaded to a world.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "server/memory/budget.h"
#include "server/scene/assets/asset.h"
#include "server/scene/rights.h"

namespace remora {

// An asset stays while a scene uses it. The others wait for the edit that is to name them, or for
// an undo, and the least recently asked for make room. All count against the world's memory
// budget. Thread-safe.
class AssetStore {
 public:
  explicit AssetStore(uint64_t spare_bytes, const std::shared_ptr<MemoryBudget>& budget = nullptr)
      : spare_bytes_(spare_bytes), budget_(budget), claim_(budget, MemoryUse::kLasting) {}

  // An upload that the budget has no room for, even without the unused assets, is OUT_OF_RANGE: the
  // client library takes RESOURCE_EXHAUSTED there for a rate limit, and would try for ever.

  // A claim for a frame that is on its way. It must be held until the frame is decoded.
  absl::StatusOr<std::unique_ptr<MemoryClaim>> Expect(uint64_t frame_bytes);

  // DecodeAsset, within the budget.
  absl::StatusOr<AssetRef> Decode(const std::string& frame, uint64_t max_bytes);

  // Null if it is not held.
  AssetRef Find(std::string_view id);

  // Keeps it, with the parts of a model. A player's uploads may come to twice its quota, which lets
  // it replace all that it has. Past that they are OUT_OF_RANGE.
  absl::Status Add(const AssetRef& asset, const Actor& uploader);
  // The same for one that the scene has already, which is never refused.
  void Keep(const AssetRef& asset);

  // Drops all that nobody else holds. False if there were none.
  bool DropAllUnused();

 private:
  struct Entry {
    AssetRef asset;
    std::string player;
    uint64_t asked_at = 0;
  };

  void Insert(const std::vector<AssetRef>& assets, const std::string& player);
  // Does `work` again, with half of the unused assets each time, while the budget refuses it.
  absl::Status MakingRoom(absl::FunctionRef<absl::Status()> work);
  absl::Status TryAdd(const AssetRef& asset, const Actor& uploader);
  // Drops unused assets, of one player or with null of anyone, until `bytes` of them are left.
  // Returns how many bytes it kept.
  uint64_t DropUnused(const std::string* player, uint64_t bytes);

  const uint64_t spare_bytes_;
  const std::shared_ptr<MemoryBudget> budget_;
  std::mutex mutex_;
  MemoryClaim claim_;  // Of all entries.
  absl::flat_hash_map<std::string, Entry> entries_;
  std::map<std::string, uint64_t> player_bytes_;
  uint64_t added_bytes_ = 0;  // Since anyone's were last dropped.
  uint64_t clock_ = 0;
};

}  // namespace remora
