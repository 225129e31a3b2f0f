#include "server/host/asset_store.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/scene/assets/model.h"

namespace remora {
namespace {

// Room is made each time that one part in this many of the spare bytes has come. More looks through
// all assets more often; fewer overshoots further.
constexpr uint64_t kDropsPerSpare = 8;

}  // namespace

AssetRef AssetStore::Find(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(std::string(id));
  if (found == entries_.end()) return nullptr;
  found->second.asked_at = ++clock_;
  return found->second.asset;
}

absl::Status AssetStore::Add(const AssetRef& asset, const Actor& uploader) {
  std::vector<AssetRef> assets;
  if (const auto model = asset->As<Model>()) assets = model->Parts();
  assets.push_back(asset);
  uint64_t bytes = 0;
  for (const AssetRef& part : assets) bytes += part->bytes;

  const std::lock_guard lock(mutex_);
  if (entries_.contains(asset->id)) return absl::OkStatus();
  const std::string& player = uploader.player;
  const uint64_t allowed = 2 * uploader.quota.mib << 20;
  const auto fits = [&] { return player.empty() || player_bytes_[player] + bytes <= allowed; };
  for (uint64_t keep = allowed / 2; !fits(); keep /= 2) {
    DropUnused(&player, keep);
    if (keep > 0 || fits()) continue;
    return absl::OutOfRangeError(absl::StrCat(
        "the player's uploads would exceed twice its quota of ", uploader.quota.mib, " MiB"));
  }
  if (added_bytes_ > spare_bytes_ / kDropsPerSpare) {
    DropUnused(nullptr, spare_bytes_);
    added_bytes_ = 0;
  }
  for (const AssetRef& part : assets) {
    if (!entries_.try_emplace(part->id, Entry{part, player, ++clock_}).second) continue;
    player_bytes_[player] += part->bytes;
    added_bytes_ += part->bytes;
  }
  return absl::OkStatus();
}

void AssetStore::DropUnused(const std::string* player, uint64_t bytes) {
  // A model holds its parts, which are unused only once it has gone.
  for (bool dropped_model = true; std::exchange(dropped_model, false);) {
    std::vector<std::pair<uint64_t, std::string>> unused;
    for (const auto& [id, entry] : entries_) {
      if (entry.asset.use_count() == 1 && (player == nullptr || entry.player == *player)) {
        unused.emplace_back(entry.asked_at, id);
      }
    }
    std::ranges::sort(unused, std::greater());
    uint64_t kept = 0;
    for (const auto& [asked_at, id] : unused) {
      const Entry& entry = entries_.at(id);
      const auto model = entry.asset->As<Model>();
      kept += entry.asset->bytes;
      for (const AssetRef& part : model ? model->Parts() : std::vector<AssetRef>())
        kept += part->bytes;
      if (kept <= bytes) continue;
      dropped_model |= model != nullptr;
      if ((player_bytes_[entry.player] -= entry.asset->bytes) == 0)
        player_bytes_.erase(entry.player);
      entries_.erase(id);
    }
  }
}

}  // namespace remora
