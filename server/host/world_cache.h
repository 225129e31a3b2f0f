// The file that a world's light starts warm from and is saved to.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "proto/files/cache_file.h"
#include "server/host/edit_store.h"
#include "server/host/scene_snapshot.h"
#include "server/host/world_spec.h"

namespace remora {

class Publisher;

// Not thread-safe.
class WorldCache {
 public:
  // `started` is the scene with the edits that the world starts with. A file that can't light it is
  // set aside.
  static absl::StatusOr<WorldCache> Open(const WorldSpec& spec, const SceneEditor& started,
                                         StoreOrigin origin);

  // What to start from, or null to start cold.
  [[nodiscard]] const CacheReader* file() const { return file_.get(); }

  // With a file: its light had not caught up with its edits, or those are not the world's.
  [[nodiscard]] bool outdated() const { return outdated_; }

  // Renames the file, so that it is never overwritten, and logs why.
  absl::Status SetAside(const absl::Status& reason);

  // `is_lit` is asked before and after the cells are taken: whether they all show `scene`.
  absl::Status Save(const SceneSnapshot& scene, const Lattice& lattice, Publisher& publisher,
                    const std::function<bool()>& is_lit);

 private:
  absl::Status Read(const WorldSpec& spec, const SceneEditor& started);
  absl::Status KeepWhatDidNotFit(CacheWriter& writer) const;

  std::string world_;
  std::filesystem::path path_;
  uint32_t table_cells_ = 0;
  std::optional<std::string> started_fingerprint_;  // Until a pushed scene's light is saved.
  StoreOrigin origin_;

  std::unique_ptr<CacheReader> file_;
  bool outdated_ = false;
  bool has_preview_ = false;
};

}  // namespace remora
