// Decides which edits a world starts with: its store's, a cache file's, or those of --edits.
#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "server/host/edit_store.h"
#include "server/host/world_spec.h"
#include "server/scene/replay.h"

namespace remora {

class CacheWriter;

struct RestoredEdits {
  SceneEditor editor;
  ReplayReport report;
  StoreOrigin origin;
  bool is_imported = false;  // They are the cache file's, and not yet in the store.
  bool is_blank = false;     // The store was never written, and there is nothing to put into it.
};

// The store that belongs to a cache file. An error may also say that the path can't hold a cache.
absl::StatusOr<std::unique_ptr<EditStore>> OpenStoreBeside(const std::filesystem::path& cache);

// `store` is null for a world without a cache. Stored edits that give way to others are first
// copied aside.
absl::StatusOr<RestoredEdits> RestoreEdits(const WorldSpec& spec, const SceneEditor& unedited,
                                           EditStore* store);

// Marks a cache file's edits as a copy of the store's.
void AttachOrigin(const StoreOrigin& origin, CacheWriter& file);

}  // namespace remora
