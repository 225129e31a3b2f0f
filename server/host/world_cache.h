// The file that a world starts warm from and saves to.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "proto/files/cache_file.h"
#include "server/host/world_spec.h"
#include "server/scene/editor.h"
#include "server/scene/exporter.h"

namespace remora {

class Publisher;

// One revision of a world's scene.
struct SceneSnapshot {
  SceneEditor editor;
  SceneExporter exporter;
  std::string name;  // Of the scene's file.
  uint64_t revision = 0;
};

// Not thread-safe.
class WorldCache {
 public:
  // `started` is the scene with the edits of the flags. A file that can't light it is set aside.
  // An error says that the path can't hold a cache at all.
  static absl::StatusOr<WorldCache> Open(const WorldSpec& spec, const SceneEditor& started);

  // What to start from, or null to start cold.
  [[nodiscard]] const CacheReader* file() const { return file_.get(); }

  // With a file: the scene as it was when the light was saved.
  [[nodiscard]] const SceneEditor& lit_scene() const { return *lit_scene_; }

  // With a file: --edits names other edits than it did then, so they replace the saved ones.
  [[nodiscard]] bool edits_superseded() const { return edits_superseded_; }

  // With a file: its light had not yet caught up with its edits.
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
  std::string started_edits_;

  std::unique_ptr<CacheReader> file_;
  std::optional<SceneEditor> lit_scene_;
  bool edits_superseded_ = false;
  bool outdated_ = false;
  bool has_preview_ = false;
};

}  // namespace remora
