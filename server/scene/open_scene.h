// A scene's file with the edits file that the flags name.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/scene/editor.h"
#include "server/scene/replay.h"

namespace remora {

// What --edits names. Errors name the file.
class EditsFlag {
 public:
  // An empty path has no edits.
  static absl::StatusOr<EditsFlag> Read(const std::filesystem::path& path);

  // It follows the edits, and not how their JSON is laid out. Empty without a file.
  [[nodiscard]] const std::string& digest() const { return digest_; }

  // A file that Remora saved gives each target an id, and an edit of it that no longer fits the
  // scene is skipped. In a file that someone typed, such an edit is a mistake, and so an error.
  absl::StatusOr<ReplayReport> ApplyTo(SceneEditor& editor) const;

 private:
  std::filesystem::path path_;
  SavedEdits edits_;
  std::string digest_;
};

struct OpenedScene {
  SceneEditor editor;
  std::vector<std::string> warnings;
};

// LoadScene, and then the edits file of `options` if it names one.
absl::StatusOr<OpenedScene> OpenScene(const std::filesystem::path& path,
                                      const SceneOptions& options = {});

}  // namespace remora
