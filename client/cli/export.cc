// remora export: a world's lights as glTF.
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/source.h"
#include "client/conversions.h"
#include "client/preview/graphics.h"
#include "client/preview/light_export.h"

namespace remora::cli {
namespace {

class ExportCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add("--out", &out_, "The .gltf or .glb to write").Value("FILE").Required();
    flags.Add("--replace", &replace_, "Replace an earlier export. No other file is ever replaced");
    flags.Add("--timeout", &timeout_s_, "Seconds to wait for the scene").Value("S").Within(0, 1e7);
    source_.Declare(flags);
  }

  absl::Status Run() override {
    const absl::StatusOr<Client> client = source_.Open({});
    REMORA_PREVIEW_TRY(client.status());
    REMORA_PREVIEW_TRY(source_.AwaitAnswer(*client, timeout_s_));
    std::shared_ptr<const RemoraScene> scene;
    REMORA_GET(scene, ToAbsl(client->WaitForScene(timeout_s_)));
    absl::Status status = preview::ExportLights(*scene, out_, replace_);
    if (absl::IsAlreadyExists(status)) {
      return absl::AlreadyExistsError(absl::StrCat(status.message(), "; --replace replaces it"));
    }
    if (status.ok()) PrintLine(absl::StrCat("wrote ", out_, ", lights: ", scene->light_count));
    return status;
  }

 private:
  SourceFlags source_;
  std::string out_;
  bool replace_ = false;
  double timeout_s_ = 30;
};

}  // namespace

std::unique_ptr<Command> MakeExportCommand() { return std::make_unique<ExportCommand>(); }

}  // namespace remora::cli
