// Asks for the name of a file to write, and asks again before replacing one.
#pragma once

#include <functional>
#include <string>

#include "client/preview/window/workspace.h"

namespace remora::preview {

class FileDialog {
 public:
  // Returns ALREADY_EXISTS for a file that it would replace only if told to.
  using Writer =
      std::function<absl::Status(const RemoraScene&, const std::string& path, bool replace)>;

  FileDialog(const char* title, const char* hint, std::string path, Writer writer);

  void Ask() { step_ = Step::kOpen; }
  // Writes the file that it wrote last, or asks if there is none.
  void WriteAgain();

  // Call it in every frame that has a scene. It writes once the scene has this window's edits.
  void Draw(const ViewerState& now, Workspace& workspace);

 private:
  enum class Step : uint8_t { kIdle, kOpen, kWrite, kReplace };

  // False if it failed.
  bool Write(const ViewerState& now, Workspace& workspace);

  const char* title_;
  const char* hint_;
  Writer writer_;
  Step step_ = Step::kIdle;
  std::string path_;
  std::string written_path_;
  absl::Status error_;  // Of writing to `path_`.
};

}  // namespace remora::preview
