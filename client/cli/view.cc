// remora view: the preview window.
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/picture_flags.h"
#include "client/cli/source.h"
#include "client/preview/graphics.h"
#include "client/preview/window/viewer.h"

namespace remora::cli {
namespace {

class ViewCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    picture_.Declare(flags);
    flags.Add("--save-edits", &edits_path_, "The file name that Save edits offers").Value("FILE");
    flags.Add("--export", &lights_path_, "The file name that Export offers").Value("FILE");
    flags.Add("--screenshots", &screenshots_, "Where screenshots go").Value("FOLDER");
    source_.Declare(flags);
  }

  absl::Status Run() override {
    preview::ViewerOptions options{
        .source = source_.source(),
        .editable = source_.is_server(),
        .camera = picture_.camera,
        .auto_exposure = !picture_.ev100,
        .auto_lux_scale = !picture_.lux_max,
        .resolution_scale = static_cast<float>(picture_.resolution_scale),
        .edits_path = edits_path_,
        .lights_path = lights_path_,
        .screenshot_folder = screenshots_};
    REMORA_GET(options.size, picture_.Size());
    REMORA_GET(options.appearance, picture_.MakeAppearance());
    if (std::error_code error; !std::filesystem::is_directory(screenshots_, error)) {
      return absl::NotFoundError(absl::StrCat("--screenshots: there is no folder ", screenshots_));
    }
    absl::StatusOr<Client> client = source_.Open(picture_.ClientOptions());
    REMORA_PREVIEW_TRY(client.status());
    return preview::RunViewer(*client, options);
  }

 private:
  SourceFlags source_;
  PictureFlags picture_{.size = "1440x810"};
  std::string edits_path_ = "edits.json";
  std::string lights_path_ = "lights.gltf";
  std::string screenshots_ = ".";
};

}  // namespace

std::unique_ptr<Command> MakeViewCommand() { return std::make_unique<ViewCommand>(); }

}  // namespace remora::cli
