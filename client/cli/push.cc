// remora push
#include <filesystem>
#include <map>
#include <thread>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/gltf_files.h"
#include "client/cli/remote_command.h"
#include "proto/digest/digest.h"
#include "remora/v1/service.pb.h"

namespace remora::cli {
namespace {

// The server takes a chunk that is long in coming for a stall, so larger ones fail on a slow link.
// Smaller ones cost more writes.
constexpr size_t kPushChunkBytes = 64 << 10;
// An export is done once its files have lain still this long. Shorter pushes half-written ones;
// longer keeps the artist waiting.
constexpr std::chrono::milliseconds kWatchInterval(200);
// While the server is away. Shorter reads and hashes the scene over and over; longer is slow to
// notice that it is back.
constexpr std::chrono::seconds kPushRetryInterval(2);

// Changes whenever a file does, also when it appears or goes.
using FileStamp = std::pair<std::filesystem::file_time_type, uintmax_t>;
using FileStamps = std::map<std::filesystem::path, FileStamp>;

FileStamp StampOf(const std::filesystem::path& path) {
  std::error_code ignored;
  return {std::filesystem::last_write_time(path, ignored),
          std::filesystem::file_size(path, ignored)};
}

FileStamps Restamp(FileStamps stamps) {
  for (auto& [path, stamp] : stamps) stamp = StampOf(path);
  return stamps;
}

struct Export {
  v1::SceneFiles offer;
  std::vector<std::string> contents;

  void Add(const std::string& path, std::string content) {
    v1::SceneFile& file = *offer.add_files();
    file.set_path(path);
    file.set_size(content.size());
    file.set_sha256(Sha256(content));
    contents.push_back(std::move(content));
  }
};

// Stamps each file before it is read, so that no later change can be missed.
absl::StatusOr<Export> ReadExport(const std::filesystem::path& root, FileStamps& stamps) {
  stamps.clear();
  absl::StatusOr<std::vector<GltfFile>> files =
      ReadGltfFiles(root, [&](const std::filesystem::path& path) { stamps[path] = StampOf(path); });
  if (!files.ok()) return files.status();
  Export scene;
  scene.offer.set_root(files->front().path);
  for (GltfFile& file : *files) scene.Add(file.path, std::move(file.content));
  return scene;
}

absl::Status SendExport(Connection& connection, const Export& scene) {
  const std::unique_ptr<Call> call = connection.Start("PushScene");
  v1::PushRequest request;
  v1::PushResponse response;
  *request.mutable_offer() = scene.offer;
  size_t sent_bytes = 0;
  bool open = call->Write(request) && call->Read(&response);
  const int sent_files = response.wanted().files_size();
  for (const uint32_t index : response.wanted().files()) {
    if (index >= scene.contents.size()) return absl::InternalError("the server wants no such file");
    const std::string& content = scene.contents[index];
    for (size_t at = 0; open && at < content.size(); at += kPushChunkBytes) {
      request.set_data(content.substr(at, kPushChunkBytes));
      open = call->Write(request);
    }
    sent_bytes += content.size();
  }
  call->CloseWrites();
  v1::PushResponse::Result result;
  while (call->Read(&response)) result = response.result();
  if (absl::Status status = call->Finish(); !status.ok()) return status;
  for (const std::string& warning : result.warnings()) PrintWarning(warning);
  absl::PrintF("revision %d: %d triangles; sent %d of %d files, %d bytes\n", result.revision(),
               result.triangles(), sent_files, scene.contents.size(), sent_bytes);
  std::fflush(stdout);
  return absl::OkStatus();
}

class PushCommand final : public RemoteCommand {
  void DeclareOwn(Flags& flags) override {
    flags.Add("SCENE", &scene_, "A .gltf or .glb, with its buffers and images in its folder")
        .Required();
    flags.Add("--watch", &watch_, "Go on, and upload what changes with each export");
  }

  absl::Status RunWith(Connection& connection) override {
    FileStamps stamps;
    absl::Status last_status;
    while (true) {
      const absl::StatusOr<Export> scene = ReadExport(scene_, stamps);
      absl::Status status = scene.ok() ? SendExport(connection, *scene) : scene.status();
      const bool hopeless =
          absl::IsUnauthenticated(status) || (scene.ok() && absl::IsPermissionDenied(status));
      if (!watch_ || hopeless) return status;
      const bool away = absl::IsUnavailable(status);
      if (!status.ok() && !(away && absl::IsUnavailable(last_status))) {
        PrintMessage(absl::StrFormat("%s; %s", status.message(),
                                     away ? "trying again" : "the last good scene stays"));
      }
      last_status = status;
      if (away) {
        std::this_thread::sleep_for(kPushRetryInterval);
      } else {
        WaitForExport(stamps);
      }
    }
  }

  // An exporter writes for a while: this returns once the files have changed and then lain still.
  static void WaitForExport(FileStamps stamps) {
    for (bool changed = false;;) {
      std::this_thread::sleep_for(kWatchInterval);
      FileStamps now = Restamp(stamps);
      if (changed && now == stamps) return;
      changed |= now != stamps;
      stamps = std::move(now);
    }
  }

  std::string scene_;
  bool watch_ = false;
};

}  // namespace

std::unique_ptr<Command> MakePushCommand() { return std::make_unique<PushCommand>(); }

}  // namespace remora::cli
