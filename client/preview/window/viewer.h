// The preview window, from opening to closing.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "client/preview/appearance.h"
#include "remora/client.h"

namespace remora::preview {

struct ViewerOptions {
  std::string source;     // For the title.
  bool editable = false;  // The source is a server.
  ivec2 size{1440, 810};
  std::string camera;  // Empty for the scene's first.
  Appearance appearance;
  bool auto_exposure = true;
  bool auto_lux_scale = true;
  float resolution_scale = 1;
  std::string edits_path;  // What the dialogs offer.
  std::string lights_path;
  std::filesystem::path screenshot_folder;
};

// Returns when the window is closed.
absl::Status RunViewer(Client& client, const ViewerOptions& options);

}  // namespace remora::preview
