// The assets that have been uploaded to a world.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "server/scene/assets/asset.h"
#include "server/scene/rights.h"

namespace remora {

// An asset stays while a scene uses it. The others wait for the edit that is to name them, or for
// an undo, and the least recently asked for make room. Thread-safe.
class AssetStore {
 public:
  explicit AssetStore(uint64_t spare_bytes) : spare_bytes_(spare_bytes) {}

  // Null if it is not held.
  AssetRef Find(std::string_view id);

  // Keeps it, with the parts of a model. A player's uploads may come to twice its quota, which lets
  // it replace all that it has. Past that they are OUT_OF_RANGE.
  absl::Status Add(const AssetRef& asset, const Actor& uploader);

 private:
  struct Entry {
    AssetRef asset;
    std::string player;
    uint64_t asked_at = 0;
  };

  // Drops unused assets, of one player or with null of anyone, until `bytes` of them are left.
  void DropUnused(const std::string* player, uint64_t bytes);

  const uint64_t spare_bytes_;
  std::mutex mutex_;
  absl::flat_hash_map<std::string, Entry> entries_;
  std::map<std::string, uint64_t> player_bytes_;
  uint64_t added_bytes_ = 0;  // Since anyone's were last dropped.
  uint64_t clock_ = 0;
};

}  // namespace remora
