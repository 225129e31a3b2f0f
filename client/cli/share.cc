// remora share
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "client/cli/commands.h"
#include "client/cli/remote_command.h"
#include "remora/v1/service.pb.h"

namespace remora::cli {
namespace {

class ShareCommand final : public RemoteCommand {
  void DeclareOwn(Flags& flags) override {
    flags.Add("--edit", &edit_, "Let whoever has the link edit the world, and not only view it");
    flags.Add("--seconds", &seconds_, "How long the link lasts, if not a day").Value("S");
  }

  absl::Status RunWith(Connection& connection) override {
    if (seconds_ && *seconds_ <= 0) return absl::InvalidArgumentError("--seconds must be above 0");
    v1::ShareRequest request;
    request.set_edit(edit_);
    request.set_seconds(seconds_.value_or(0));
    v1::SharedLink link;
    absl::Status status = connection.Request("Share", request, &link, kCallTimeout);
    if (!status.ok()) return status;
    PrintLine(link.url());
    PrintMessage(absl::StrCat(
        "whoever has this link can ", edit_ ? "view and edit" : "view", " the world until ",
        absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", absl::FromUnixSeconds(link.expires_unix_s()),
                         absl::UTCTimeZone())));
    return status;
  }

  bool edit_ = false;
  std::optional<double> seconds_;
};

}  // namespace

std::unique_ptr<Command> MakeShareCommand() { return std::make_unique<ShareCommand>(); }

}  // namespace remora::cli
