#include "server/host/asset_store.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/memory/out_of_memory.h"
#include "server/scene/assets/model.h"

namespace remora {
namespace {

// Room is made each time that one part in this many of the spare bytes has come. More looks through
// all assets more often; fewer overshoots further.
constexpr uint64_t kDropsPerSpare = 8;

// Decoding holds this many copies of an asset at once: its frame, its message as bytes and parsed,
// and its content. Fewer let an upload outgrow its claim; more refuse what would fit.
constexpr uint64_t kCopiesToDecode = 4;
// What is set aside for a first try at decoding. Less decodes more assets twice; more leaves room
// for fewer uploads at one time.
constexpr uint64_t kFirstDecodingBytes = 16 << 20;

std::vector<AssetRef> WithParts(const AssetRef& asset) {
  std::vector<AssetRef> assets;
  if (const auto model = asset->As<Model>()) assets = model->Parts();
  assets.push_back(asset);
  return assets;
}

}  // namespace

AssetRef AssetStore::Find(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(std::string(id));
  if (found == entries_.end()) return nullptr;
  found->second.asked_at = ++clock_;
  return found->second.asset;
}

absl::StatusOr<std::unique_ptr<MemoryClaim>> AssetStore::Expect(uint64_t frame_bytes) {
  auto claim = std::make_unique<MemoryClaim>(budget_, MemoryUse::kPassing);
  const absl::Status status = MakingRoom([&] { return claim->Resize(frame_bytes, "the asset"); });
  if (!status.ok()) return status;
  return claim;
}

absl::StatusOr<AssetRef> AssetStore::Decode(const std::string& frame, uint64_t max_bytes) {
  absl::StatusOr<AssetRef> asset;
  const absl::Status status = MakingRoom([&] {
    MemoryClaim claim(budget_, MemoryUse::kPassing);
    return claim.Allow(kFirstDecodingBytes, kCopiesToDecode * max_bytes, "decoding the asset",
                       [&](uint64_t allowance_bytes) {
                         asset = DecodeAsset(frame, allowance_bytes / kCopiesToDecode);
                         return asset.status();
                       });
  });
  if (!status.ok()) return status;
  return asset;
}

absl::Status AssetStore::Add(const AssetRef& asset, const Actor& uploader) {
  return MakingRoom([&] { return TryAdd(asset, uploader); });
}

void AssetStore::Keep(const AssetRef& asset) {
  const std::lock_guard lock(mutex_);
  Insert(WithParts(asset), "");
}

bool AssetStore::DropAllUnused() {
  const std::lock_guard lock(mutex_);
  const size_t count = entries_.size();
  DropUnused(nullptr, 0);
  return entries_.size() < count;
}

absl::Status AssetStore::MakingRoom(absl::FunctionRef<absl::Status()> work) {
  for (;;) {
    absl::Status status = CatchOutOfMemory(work);
    if (!absl::IsResourceExhausted(status)) return status;
    const std::lock_guard lock(mutex_);
    const size_t count = entries_.size();
    DropUnused(nullptr, DropUnused(nullptr, UINT64_MAX) / 2);
    if (entries_.size() == count) return absl::OutOfRangeError(status.message());
  }
}

absl::Status AssetStore::TryAdd(const AssetRef& asset, const Actor& uploader) {
  const std::vector<AssetRef> assets = WithParts(asset);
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
  MemoryClaim room(budget_, MemoryUse::kLasting);
  absl::Status status = room.Resize(bytes, "the asset");
  if (status.ok()) Insert(assets, player);
  return status;
}

void AssetStore::Insert(const std::vector<AssetRef>& assets, const std::string& player) {
  for (const AssetRef& part : assets) {
    if (!entries_.try_emplace(part->id, Entry{part, player, ++clock_}).second) continue;
    player_bytes_[player] += part->bytes;
    added_bytes_ += part->bytes;
    claim_.Force(claim_.bytes() + part->bytes);
  }
}

uint64_t AssetStore::DropUnused(const std::string* player, uint64_t bytes) {
  uint64_t kept = 0;
  // A model holds its parts, which are unused only once it has gone.
  for (bool dropped_model = true; std::exchange(dropped_model, false);) {
    std::vector<std::pair<uint64_t, std::string>> unused;
    for (const auto& [id, entry] : entries_) {
      if (entry.asset.use_count() == 1 && (player == nullptr || entry.player == *player)) {
        unused.emplace_back(entry.asked_at, id);
      }
    }
    std::ranges::sort(unused, std::greater());
    kept = 0;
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
      claim_.Force(claim_.bytes() - entry.asset->bytes);
      entries_.erase(id);
    }
  }
  return std::min(kept, bytes);
}

}  // namespace remora
