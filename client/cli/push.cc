// remora push
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <thread>

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/remote_command.h"
#include "proto/digest/digest.h"
#include "remora/v1/service.pb.h"

namespace remora::cli {
namespace {

// Larger chunks near the server's limit of 4 MiB on a message; smaller ones cost more writes.
constexpr size_t kPushChunkBytes = 1 << 20;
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

absl::StatusOr<std::string> ReadSceneFile(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read " + path.string());
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path.string());
  std::string bytes(size, '\0');
  bytes.resize(file.read(bytes.data(), static_cast<std::streamsize>(size)).gcount());
  return bytes;
}

std::string WithoutUriEscapes(std::string_view uri) {
  std::string path;
  for (size_t i = 0; i < uri.size(); ++i) {
    const bool escape = uri[i] == '%' && i + 2 < uri.size() && absl::ascii_isxdigit(uri[i + 1]) &&
                        absl::ascii_isxdigit(uri[i + 2]);
    path += escape ? static_cast<char>(std::stoi(std::string(uri, i + 1, 2), nullptr, 16)) : uri[i];
    if (escape) i += 2;
  }
  return path;
}

// The files that a .gltf or .glb refers to. What is wrong with it is for the server to say.
std::set<std::string> ReferredFiles(std::string_view json) {
  constexpr size_t kGlbHeaderBytes = 20;
  if (json.starts_with("glTF") && json.size() >= kGlbHeaderBytes) {
    uint32_t length = 0;
    std::memcpy(&length, json.data() + 12, sizeof length);
    json = json.substr(kGlbHeaderBytes, length);
  }
  const nlohmann::json document = nlohmann::json::parse(json, nullptr, false);
  std::set<std::string> paths;
  for (const char* list : {"buffers", "images"}) {
    if (!document.contains(list)) continue;
    for (const nlohmann::json& item : document[list]) {
      if (!item.contains("uri") || !item["uri"].is_string()) continue;
      const auto& uri = item["uri"].get_ref<const std::string&>();
      if (absl::StartsWithIgnoreCase(uri, "data:")) continue;
      std::string path = WithoutUriEscapes(uri);
      std::replace(path.begin(), path.end(), '\\', '/');
      paths.insert(std::filesystem::path(path).lexically_normal());
      // Some exporters don't escape, so "a%20b.bin" may be the file's very name.
      paths.insert(std::filesystem::path(uri).lexically_normal());
    }
  }
  return paths;
}

bool IsInside(const std::filesystem::path& folder, const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path way = std::filesystem::relative(file, folder, error);
  return !error && !way.empty() && *way.begin() != "..";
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
  stamps = {{root, StampOf(root)}};
  absl::StatusOr<std::string> content = ReadSceneFile(root);
  if (!content.ok()) return content.status();
  const std::set<std::string> paths = ReferredFiles(*content);
  Export scene;
  scene.offer.set_root(root.filename());
  scene.Add(root.filename(), *std::move(content));
  const std::filesystem::path folder = std::filesystem::absolute(root).parent_path();
  for (const std::string& path : paths) {
    if (!IsInside(folder, folder / path)) {
      return absl::InvalidArgumentError(root.string() + " refers to " + path +
                                        ", outside its folder");
    }
    stamps[folder / path] = StampOf(folder / path);
    // Whether the scene can do without a missing file is for the server to say, too.
    content = ReadSceneFile(folder / path);
    if (content.ok()) scene.Add(path, *std::move(content));
  }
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
  for (const std::string& warning : result.warnings()) {
    absl::FPrintF(stderr, "remora: warning: %s\n", warning);
  }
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
        absl::FPrintF(stderr, "remora: %s; %s\n", status.message(),
                      away ? "trying again" : "the last good scene stays");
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
