// remora pull
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/remote_command.h"
#include "proto/codec/compression.h"
#include "proto/codec/wire.h"
#include "proto/files/cache_file.h"
#include "remora/v1/service.pb.h"

namespace remora::cli {
namespace {

absl::StatusOr<std::string> FetchFingerprint(Connection& connection) {
  const std::unique_ptr<Call> call = connection.Start("GetScene");
  call->Write(v1::SceneRequest());
  call->CloseWrites();
  std::string frame;
  for (v1::SceneChunk chunk; call->Read(&chunk);) frame += chunk.data();
  if (absl::Status status = call->Finish(); !status.ok()) return status;
  const absl::StatusOr<std::string> bytes = Decompress(frame, kMaxSceneStateBytes);
  v1::SceneState scene;
  if (bytes.ok() && scene.ParseFromString(*bytes)) return scene.fingerprint();
  return absl::DataLossError("the server's scene can't be read");
}

// As in remora-bake, only a sound file of the same scene is replaced.
absl::Status CheckReplaceable(const std::string& path, Connection& connection) {
  const absl::StatusOr<std::unique_ptr<CacheReader>> file = CacheReader::Open(path);
  if (absl::IsNotFound(file.status())) return absl::OkStatus();
  absl::Status status = file.ok() ? (*file)->Verify() : file.status();
  if (status.ok()) {
    const absl::StatusOr<std::string> fingerprint = FetchFingerprint(connection);
    if (!fingerprint.ok()) return fingerprint.status();
    status = (*file)->CheckScene(*fingerprint);
  }
  // A file of another kind may be someone's work.
  const char* remove = absl::IsInvalidArgument(status) ? "" : "remove it, or ";
  return {status.code(), absl::StrCat(status.message(), "; ", remove, "pick another --out")};
}

class PullCommand final : public RemoteCommand {
  void DeclareOwn(Flags& flags) override {
    flags.Add("--out", &out_, "The baked file to write; one of the same scene is replaced")
        .Value("FILE")
        .Required();
    flags.Add("--seconds", &seconds_, "Bake for no longer than this, if the light hasn't settled")
        .Value("S")
        .Within(0.1, 1e6);
    flags.Add("--no-meshes", &no_meshes_, "Leave out the scene, which `render` and `view` need");
  }

  absl::Status RunWith(Connection& connection) override {
    // Better to learn these before the bake than after it.
    if (access(std::filesystem::absolute(out_).parent_path().c_str(), W_OK) != 0) {
      return absl::ErrnoToStatus(errno, "cannot write " + out_);
    }
    if (absl::Status status = CheckReplaceable(out_, connection); !status.ok()) return status;
    const absl::StatusOr<std::string> file = Download(connection);
    if (!file.ok()) return file.status();
    absl::Status status = WriteFileAtomically(out_, *file);
    if (status.ok()) PrintLine(absl::StrCat("wrote ", out_, ", ", file->size(), " bytes"));
    return status;
  }

  absl::StatusOr<std::string> Download(Connection& connection) const {
    v1::PullRequest request;
    request.set_seconds(seconds_);
    request.set_meshes(!no_meshes_);
    const std::unique_ptr<Call> call = connection.Start("PullCache");
    call->Write(request);
    call->CloseWrites();

    const bool terminal = isatty(STDERR_FILENO) != 0;
    std::string file;
    uint64_t size = 0;
    for (v1::PullResponse response; call->Read(&response);) {
      if (response.has_progress() && terminal) {
        absl::FPrintF(stderr, "\rbaking %3.0f%%", 100 * response.progress());
      }
      if (response.has_size()) size = response.size();
      file += response.data();
    }
    if (terminal) absl::FPrintF(stderr, "\r           \r");
    if (absl::Status status = call->Finish(); !status.ok()) return status;
    if (size == 0 || file.size() != size) return absl::DataLossError("the download was cut short");
    return file;
  }

  std::string out_;
  double seconds_ = 30;
  bool no_meshes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakePullCommand() { return std::make_unique<PullCommand>(); }

}  // namespace remora::cli
